// The front of two metrics, the GPU's limits, and the changes that `autotune compare` has found.
const METRICS = {
  time_ms: { title: "Time", unit: "ms", of: (trial) => trial.time, text: timeText },
  sustained_ms: { title: "Time in a long run", unit: "ms", of: (trial) => trial.sustained_ms, text: timeText },
  energy_mj: { title: "Energy", unit: "mJ", of: (trial) => trial.energy_mj, text: (energy) => `${digits(energy)} mJ` },
  error: { title: "Error", unit: "relative", of: (trial) => trial.error, text: (error) => error.toPrecision(3) },
};

const percentText = (share) => `${(100 * share).toFixed(1)}%`;

/** Empty for the time of a cold launch, which is the default. */
const aimText = ({ meter, objective }) =>
  (String(objective).includes("=") ? `${meter},${objective}` : meter === "cold" ? "" : meter ?? "");

function limitsSection({ limits, best, meter }) {
  if (!limits || !best) return null;
  const rows = [["Memory bandwidth", limits.memory], ["Arithmetic", limits.arithmetic]].filter(([, share]) => share > 0);
  const cached = limits.memory > 1 && !limits.suspect && meter !== "cold" ? " The L2 cache serves some of its data." : "";
  return section("limits", "The GPU's limits", `The share of each peak rate that the winner reaches.${cached}`,
    limits.suspect ? html("p", { class: "warning" }, `This time is suspect, since this GPU needs ${timeText(limits.least_ms)} ` +
      "at least. Either the kernel skips work, or the spec's bytes or flops are too high.") : null,
    plainTable("The GPU's limits", [
      { title: "Limit", style: "text", key: (row) => row[0] },
      { title: "Reached", key: (row) => row[1], show: percentText },
      { title: "Time at the limit", key: (row) => row[1] * best.time, show: timeText },
    ], rows));
}

function frontSection(tuning) {
  const [first, second] = tuning.metrics.map((name) => METRICS[name]);
  const points = second ? tuning.timed.filter((trial) => first.of(trial) !== null && second.of(trial) !== null) : [];
  if (!points.length) return null;
  const winner = tuning.best?.trial;
  points.sort((a, b) => first.of(a) - first.of(b) || second.of(a) - second.of(b) || (b === winner) - (a === winner));
  const front = [];
  for (const trial of points) if (!front.length || second.of(trial) < second.of(front.at(-1))) front.push(trial);
  const axis = (metric) => {
    const [low, high] = [Math.min, Math.max].map((pick) => points.reduce((sofar, one) => pick(sofar, metric.of(one)), metric.of(points[0])));
    const title = `${metric.title} (${metric.unit})`;
    return low > 0 ? ratioAxis(low, high, title, 5) : linearAxis(1.05 * high || 1, title, 5);
  };
  const caption = `${countText(front.length)} of ${counted(points.length, "configuration")} that no other beats in both.`;
  const picture = chart(caption, CHART_HEIGHT, (width) => {
    const { x, y, parts } = frame({ width, height: CHART_HEIGHT, left: 72 }, axis(second), axis(first));
    const at = (trial) => `${x(second.of(trial))} ${y(first.of(trial))}`;
    return [...parts, svg("path", { class: "dots", d: points.map((trial) => `M${at(trial)}h0`).join("") }),
      svg("path", { class: "curve winner", d: `M${front.map(at).join("L")}h0` }),
      ...front.map((trial) => svg("circle", { class: trial === winner ? "winner" : null, fill: "currentColor", r: 4,
        cx: x(second.of(trial)), cy: y(first.of(trial)) }))];
  });
  const rows = winner && points.includes(winner) && !front.includes(winner) ? [winner, ...front] : front;
  return section("front", `${first.title} against ${second.title.toLowerCase()}`, caption, picture, plainTable("The front", [
    { title: "Role", style: "text", key: (trial) => (trial === winner ? "winner" : null) },
    ...[first, second].map((metric) => ({ title: metric.title, key: metric.of, show: metric.text })),
    ...parameterColumns(tuning),
  ], rows));
}

function changesSection() {
  const changes = tunings.map((tuning) => tuning.comparison).filter((change) => METRICS[change?.metric]);
  if (!changes.length) return null;
  const score = (value, { metric }) => METRICS[metric].text(value);
  const number = (key) => (change) => (Number.isFinite(change[key]) ? change[key] : null);
  const table = new SortedTable("Changes", [
    { title: "Kernel", style: "text", key: (change) => change.kernel },
    { title: "Problem", style: "text", key: (change) => problemText(change.problem) || null },
    { title: "Objective", style: "text", key: (change) => aimText(change) || null },
    { title: "Before", key: number("before"), show: score },
    { title: "After", key: number("after"), show: score },
    { title: "Change", key: number("change"), show: (share) => (share > 0 ? "+" : "") + percentText(share) },
    { title: "Uncertainty", key: number("uncertainty"), show: (share) => `±${percentText(share)}` },
    { title: "Verdict", style: "text", key: (change) => change.verdict, show: (verdict) =>
      html("span", { class: ["worse", "broken"].includes(verdict) ? "failed" : null }, verdict) },
  ], changes, 25, () => ({}));
  table.turnTo(0);
  return section("changes", "Changes", "Each winner after the change, beside the one before it.", table.element);
}

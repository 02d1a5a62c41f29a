// What each parameter's values cost, on one scale for all parameters.
const MOST_VALUES = 16;
const ROW_HEIGHT = 17;

function effectOf(tuning, name, index) {
  const groups = new Map(); // In order of their best times, as the trials are.
  for (const trial of tuning.timed) {
    if (!groups.has(trial.values[index])) groups.set(trial.values[index], []);
    groups.get(trial.values[index]).push(trial);
  }
  const fastest = tuning.timed[0].time;
  const all = [...groups].map(([value, trials]) =>
    ({ value, count: trials.length, best: trials[0].time / fastest, median: median(trials) / fastest }));
  const rows = all.slice(0, MOST_VALUES).sort((a, b) => compareKeys(sortKey(a.value), sortKey(b.value)));
  return { name, index, rows, values: all.length, cost: all.at(-1).best };
}

function effectChart(tuning, { name, index, rows, values, cost }, axis) {
  const height = rows.length * ROW_HEIGHT + 44;
  const words = (row) => `${name}=${row.value}: best ${ratioText(row.best)}, median ${ratioText(row.median)}, ` +
    counted(row.count, "trial");
  const draw = (width) => {
    const left = 12 + 7.5 * Math.min(10, Math.max(...rows.map((row) => row.value.length), 3));
    const { x, top, parts } = frame({ width, height, left, top: 4 }, axis);
    return parts.concat(rows.map((row, i) => {
      const y = top + (i + 0.5) * ROW_HEIGHT;
      return svg("g", { class: row.value === tuning.best?.values[index] ? "winner changed" : null },
        svg("title", {}, words(row)),
        svg("text", { x: left - 8, y: y + 4, "text-anchor": "end" },
          row.value.length > 10 ? `${row.value.slice(0, 9)}…` : row.value),
        svg("path", { class: "range", d: `M${x(row.best)} ${y}H${x(row.median)}m0 -4v8` }),
        svg("circle", { cx: x(row.best), cy: y, r: 3.5 }));
    }));
  };
  const part = values > rows.length ? `; the best ${rows.length} of ${values} values` : "";
  return html("div", {}, html("h3", {}, name, html("span", {}, ` up to ${ratioText(cost)}${part}`)),
    chart(rows.map(words).join("; "), height, draw));
}

function effectsSection(tuning) {
  const effects = tuning.names.map((name, index) => tuning.timed.length && effectOf(tuning, name, index))
    .filter((effect) => effect.values > 1).sort((a, b) => b.cost - a.cost);
  if (!effects.length) return null;
  const high = Math.max(...effects.flatMap((effect) => effect.rows.map((row) => row.median)));
  const axis = { ...ratioAxis(1, high, "Time / best time", 4), text: (tick) => `${tickText(tick)}×` };
  return section("effects", "Effect of each parameter",
    "For each value, the best (dot) and the median (tick) of the trials that have it. " +
    "The winner's value is bold. A heading says how much slower the worst value's best trial is.",
    html("div", { class: "multiples" }, effects.map((effect) => effectChart(tuning, effect, axis))));
}

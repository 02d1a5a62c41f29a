// The winner beside the default, the trials, and the same tuning on other GPUs.
const MOST_RIVALS = 24;

const parameterColumns = (tuning) => tuning.names.map((title, i) =>
  ({ title, key: (trial) => sortKey(trial.values[i]), show: (_, trial) => trial.values[i] }));

// A configuration that never compiled has no figures, and one that never fitted has no occupancy.
const RESOURCE_COLUMNS = [
  { title: "Registers", key: (trial) => trial.registers || null },
  { title: "Shared (B)", key: (trial) => (trial.registers ? trial.shared_bytes : null) },
  { title: "Spills (B)", key: (trial) => (trial.registers ? trial.spill_bytes : null) },
  { title: "Occupancy", key: (trial) => trial.occupancy || null, show: (share) => `${Math.round(share * 100)}%` },
];

function verdictText({ best, default: baseline, timed, trials }) {
  if (!trials.length && !best) return "There was nothing to tune.";
  if (!best) return timed.length ? "This tuning has no winner: it was cut short, or its results disagreed." : "No configuration worked.";
  if (best.energy_mj && baseline?.energy_mj)
    return `The winner takes ${digits(best.energy_mj)} mJ and ${timeText(best.sustained_ms)} in a long run, ` +
      `and the default ${digits(baseline.energy_mj)} mJ and ${timeText(baseline.sustained_ms)}.`;
  const start = `The winner takes ${timeText(best.time)}`;
  if (!baseline) return `${start}. The file names no default.`;
  if (!baseline.time) return `${start}. The default failed: ${baseline.status}.`;
  if (sameValues(best, baseline)) return `${start}, and is the default.`;
  return `${start}, ${ratioText(baseline.time / best.time)} as fast as the default.`;
}

function summarySection(tuning) {
  const rows = [["winner", tuning.best], ["default", tuning.default]]
    .filter(([, trial]) => trial).map(([role, trial]) => ({ ...trial, role }));
  const differs = (i) => rows.length > 1 && rows[0].values[i] !== rows[1].values[i];
  const columns = [
    { title: "Configuration", style: "text", key: (row) => row.role, show: (role) => html("b", { class: role }, role) },
    { title: "Time", key: (row) => (row.time ? timeText(row.time) : row.status) },
    ...parameterColumns(tuning).map((column, i) =>
      ({ ...column, show: (_, row) => html("span", { class: differs(i) ? "changed" : null }, row.values[i]) })),
    ...RESOURCE_COLUMNS,
  ];
  const warning = (applies, text) => (applies ? html("p", { class: "warning" }, text) : null);
  return html("section", { id: "summary" },
    html("p", { class: "verdict" }, verdictText(tuning)),
    warning(tuning.under_load, "Other work was using the GPU while the finalists were timed."),
    warning(tuning.throttled, "The GPU was throttled while the finalists were timed."),
    rows.length ? plainTable("The winner and the default", withData(columns, rows), rows) : null);
}

function reasonCell(reason) {
  const lines = reason.split("\n");
  const headline = lines.find((line) => line.includes("error")) ?? lines[0];
  if (lines.length === 1 && headline.length <= 120) return reason;
  return html("details", {}, html("summary", {}, headline.slice(0, 120)), html("pre", {}, reason));
}

function trialsSection(tuning) {
  const { trials, timed } = tuning;
  if (!trials.length) return null;
  const roleOf = (trial) => (trial === tuning.best?.trial ? "winner" : trial === tuning.default?.trial ? "default" : null);
  const unit = unitFor(timed.length ? median(timed) : 1);
  const time = { title: `Time (${unit.name})`, key: (trial) => trial.time, show: (ms) => digits(ms * unit.scale) };
  const table = new SortedTable("Trials", [
    { title: "Status", style: "text", key: (trial) => trial.status, show: (status, trial) =>
      html("span", { class: trial.time ? null : "failed" }, roleOf(trial) ? `${status}, ${roleOf(trial)}` : status) },
    time,
    { title: "Energy (mJ)", key: (trial) => trial.energy_mj, show: digits },
    { title: "Error", key: (trial) => trial.error, show: (error) => error.toPrecision(3) },
    ...parameterColumns(tuning),
    ...RESOURCE_COLUMNS,
    { title: "Compile (ms)", key: (trial) => trial.compile_ms || null, show: (ms) => ms.toFixed(0) },
    { title: "At (s)", key: (trial) => trial.at_seconds, show: (seconds) => seconds.toFixed(2) },
    { title: "Reason", style: "text wraps", key: (trial) => trial.reason || null, show: reasonCell },
  ], trials, 50, (trial) => ({ class: roleOf(trial) }));
  table.sort(time, false);

  const counts = new Map();
  for (const { status } of trials) counts.set(status, (counts.get(status) ?? 0) + 1);
  const choose = ({ target }) => table.setRows(trials.filter((trial) => ["", trial.status].includes(target.value)));
  const filter = html("label", { class: "controls" }, "Status", html("select", { change: choose },
    html("option", { value: "" }, "all"), [...counts.keys()].map((value) => html("option", { value }, value))));
  const caption = `${[...counts].map(([status, count]) => `${countText(count)} ${status}`).join(", ")}.` +
    (tuning.reference ? ` Checked against ${tuning.reference}.` : "");
  return section("trials", "Trials", caption, counts.size > 1 ? filter : null, table.element);
}

/** What became of the winner of `from` in the tuning `on`. */
function transferCell(from, on) {
  const wanted = { values: on.names.map((name) => from.best.values[from.names.indexOf(name)]) };
  const trial = on.best && sameValues(on.best, wanted) ? on.best : on.trials.find((other) => sameValues(other, wanted));
  if (!trial) return "not tried";
  if (!trial.time) return html("span", { class: "failed", title: trial.reason }, trial.status);
  return html("span", { class: trial === on.best ? "winner changed" : null },
    timeText(trial.time) + (on.best ? ` (${ratioText(trial.time / on.best.time)})` : ""));
}

function gpusSection(tuning) {
  const others = tunings.filter((other) => other.family === tuning.family && other !== tuning);
  if (!others.length) return null;
  const family = [tuning, ...others].slice(0, MOST_RIVALS);
  const label = (one) => [
    (other) => other.place,
    (other) => `${other.place}, driver ${other.driver ?? "unknown"}`,
    (other) => `${other.place} (${family.indexOf(other) + 1})`,
  ].find((name) => family.filter((other) => name(other) === name(one)).length === 1)(one);
  const columns = [
    { title: "Winner of", style: "text", key: label },
    ...family.map((on) => ({ title: `on ${label(on)}`, key: (from) => from.best, show: (_, from) => transferCell(from, on) })),
  ];
  const winners = [
    columns[0],
    ...tuning.names.map((title) => ({ title, key: (one) => one.best?.values[one.names.indexOf(title)] })),
  ];
  const caption = "Each winner's time on each GPU, and as a multiple of the best there." +
    (tuning.kernel ? "" : " The files are taken to be of one problem because they have the same parameters.") +
    (others.length < MOST_RIVALS ? "" : ` These are ${MOST_RIVALS} of ${others.length + 1}.`);
  return section("gpus", "GPUs side by side", caption,
    plainTable("Each winner on each GPU", columns, family), plainTable("Each GPU's winner", winners, family));
}

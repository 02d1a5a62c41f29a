// The list of tunings, and the one that is shown.
let current = tunings[0];

function gpuText({ device, cc, sm_count: multiprocessors, driver, file, kernel }) {
  return [device, cc && `sm_${cc}`, multiprocessors && `${multiprocessors} SMs`, driver && `driver ${driver}`,
    kernel && file].filter(Boolean).join(", ");
}

function show(tuning) {
  current = tuning;
  document.title = `${tuning.name}: autotune report`;
  const parts = [
    html("h1", { tabindex: -1 }, tuning.name, " ", html("span", {}, tuning.problem)),
    html("p", {}, gpuText(tuning)),
    aimText(tuning) ? html("p", {}, `Objective: ${aimText(tuning)}.`,
      Number.isFinite(tuning.loss) ? ` The winner is ${percentText(tuning.loss)} behind the best for this problem alone.` : null) : null,
    summarySection(tuning),
    limitsSection(tuning),
    frontSection(tuning),
    html("div", { class: "pair" }, progressSection(tuning), spreadSection(tuning)),
    effectsSection(tuning),
    gpusSection(tuning),
    trialsSection(tuning),
  ];
  document.getElementById("tuning").replaceChildren(...parts.filter(Boolean));
  drawCharts();
}

function showIndex() {
  const open = (tuning) => {
    show(tuning);
    table.turnTo(table.page);
    document.querySelector("h1").focus();
  };
  // An edit, or other constants, make another version of a kernel.
  const versioned = tunings.some((one) => tunings.some((other) => other.name === one.name && other.digest !== one.digest));
  const table = new SortedTable("Tunings", [
    { title: "Kernel", style: "text", key: (tuning) => tuning.name,
      show: (name, tuning) => html("button", { click: () => open(tuning) }, name) },
    { title: "Side", style: "text", key: (tuning) => tuning.side },
    { title: "Version", style: "text", key: ({ digest }) => (versioned && digest ? String(digest).slice(0, 6) : null) },
    { title: "Problem", style: "text", key: (tuning) => tuning.problem || null },
    { title: "Objective", style: "text", key: (tuning) => aimText(tuning) || null },
    { title: "GPU", style: "text", key: (tuning) => tuning.device },
    { title: "Driver", style: "text", key: (tuning) => tuning.driver },
    { title: "Winner", key: (tuning) => tuning.best?.time, show: timeText },
    { title: "Default", key: (tuning) => tuning.default?.time, show: timeText },
    { title: "Speed-up", key: speedUp, show: ratioText },
    { title: "Trials", key: (tuning) => tuning.trials.length, show: countText },
    { title: "Failed", key: (tuning) => tuning.trials.length - tuning.timed.length, show: countText },
  ], tunings, 15, (tuning) => ({ "aria-current": tuning === current ? "true" : null }));
  table.turnTo(0);
  document.getElementById("index").append(section("tunings", counted(tunings.length, "tuning"), null, table.element));
}

document.getElementById("index").append(changesSection() ?? "");
if (tunings.length > 1) showIndex();
show(current);
document.getElementById("footer").textContent = `Written by autotune ${data.version}.`;
addEventListener("resize", drawCharts);

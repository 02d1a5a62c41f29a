// Axes, and the two charts of a whole tuning. Charts are drawn in pixels, so that text keeps its size.
const tickText = (number) => String(Number(number.toPrecision(6)));

function evenTicks(low, high, most, least = 0) {
  const rough = Math.max((high - low) / most, least);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * decade >= rough) * decade;
  const first = Math.ceil(low / step);
  const count = Math.min(Math.floor(high / step) - first + 1, most + 1) || 0;
  return Array.from({ length: Math.max(count, 0) }, (_, i) => (first + i) * step);
}

function linearAxis(high, title, most, least) {
  return { title, ticks: evenTicks(0, high, most, least), place: (value) => value / high, text: tickText };
}

/** Logarithmic where the values span more than a factor of three. */
function ratioAxis(low, high, title, most, scale = 1) {
  const logarithmic = high > 3 * low;
  const spread = logarithmic ? Math.log : (value) => value;
  const margin = Math.max((spread(high) - spread(low)) * 0.04, logarithmic ? 0 : low * 0.002);
  const [from, to] = [spread(low) - margin, spread(high) + margin];
  const place = (value) => (spread(value) - from) / (to - from);
  let ticks = evenTicks(from * scale, to * scale, most).map((tick) => tick / scale);
  if (logarithmic) {
    const first = Math.floor(Math.log10(low)) - 1;
    const decades = Array.from({ length: Math.ceil(Math.log10(high)) - first + 1 }, (_, i) => 10 ** (first + i));
    const choices = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map((factors) =>
      decades.flatMap((decade) => factors.map((factor) => factor * decade))
        .filter((tick) => place(tick) >= 0 && place(tick) <= 1));
    ticks = choices.find((choice) => choice.length <= most + 1) ??
      choices[3].filter((_, i) => i % Math.ceil(choices[3].length / most) === 0);
  }
  return { title: title + (logarithmic ? ", log scale" : ""), ticks, place, text: (tick) => tickText(tick * scale) };
}

function timeAxis(tuning, most) {
  const times = [tuning.timed[0], tuning.timed.at(-1), tuning.best, tuning.default]
    .map((trial) => trial?.time).filter(Boolean);
  const unit = unitFor(median(tuning.timed));
  return ratioAxis(Math.min(...times), Math.max(...times), `Kernel time (${unit.name})`, most, unit.scale);
}

/** The frame of a chart. Without `yAxis`, the caller labels the rows. */
function frame({ width, height, left = 56, top = 20 }, xAxis, yAxis) {
  const [right, bottom] = [width - 8, height - 38];
  const x = (value) => left + xAxis.place(value) * (right - left);
  const y = (value) => bottom - yAxis.place(value) * (bottom - top);
  const centred = (attributes, text) => svg("text", { "text-anchor": "middle", ...attributes }, text);
  const parts = [
    svg("path", { class: "grid", d: `M${left} ${bottom}H${right}` }),
    centred({ x: (left + right) / 2, y: height - 4 }, xAxis.title),
    ...xAxis.ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${x(tick)} ${yAxis ? bottom : top}V${bottom + 4}` }),
      centred({ x: x(tick), y: bottom + 17 }, xAxis.text(tick))]),
  ];
  if (yAxis)
    parts.push(centred({ transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)` }, yAxis.title),
      ...yAxis.ticks.flatMap((tick) => [
        svg("path", { class: "grid", d: `M${left} ${y(tick)}H${right}` }),
        svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, yAxis.text(tick))]));
  return { x, y, left, right, top, bottom, parts };
}

/** `draw` takes the width, and gives the contents. `drawCharts` calls it once the page is laid out. */
const chart = (label, height, draw) =>
  Object.assign(svg("svg", { role: "img", "aria-label": label, height }), { draw });

function drawCharts() {
  const sized = [...document.querySelectorAll("svg")].map((node) => [node, node.clientWidth]);
  for (const [node, width] of sized)
    if (width !== node.drawnAt) node.replaceChildren(...node.draw((node.drawnAt = width)));
}

const CHART_HEIGHT = 250;

function progressSection(tuning) {
  const ordered = tuning.timed.filter((trial) => trial.at_seconds !== null).sort((a, b) => a.at_seconds - b.at_seconds);
  if (!ordered.length) return null;
  const end = tuning.trials.reduce((latest, trial) => Math.max(latest, trial.at_seconds ?? 0), 0.001);
  const near = ordered.find((trial) => trial.time <= 1.05 * tuning.timed[0].time) ?? ordered.at(-1);
  const caption = `Within 5% of the best after ${near.at_seconds.toFixed(1)} s of ${end.toFixed(1)} s. A dot is a trial.`;
  return section("progress", "Best time against tuning time", caption, chart(caption, CHART_HEIGHT, (width) => {
    const { x, y, left, right, parts } =
      frame({ width, height: CHART_HEIGHT }, linearAxis(end, "Tuning time (s)", 7), timeAxis(tuning, 6));
    const dots = new Set(); // One for each two pixels.
    let [curve, best] = ["", Infinity];
    for (const { at_seconds: at, time } of ordered) {
      dots.add(`M${Math.round(x(at) / 2) * 2} ${Math.round(y(time) / 2) * 2}h0`);
      if (time < best) curve += curve ? `H${x(at)}V${y(time)}` : `M${x(at)} ${y(time)}`;
      best = Math.min(best, time);
    }
    const note = (style, time, offset, text) =>
      svg("text", { class: `note ${style}`, x: right, y: y(time) + offset, "text-anchor": "end" }, text);
    parts.push(svg("path", { class: "dots", d: [...dots].join("") }),
      svg("path", { class: "curve winner", d: `${curve}H${right}` }));
    const baseline = tuning.default?.time;
    if (baseline) parts.push(svg("path", { class: "level default", d: `M${left} ${y(baseline)}H${right}` }));
    const crowded = baseline && y(best) - y(baseline) < 22;
    if (baseline) parts.push(note("default", crowded ? best : baseline, crowded ? -28 : -6, "default"));
    return [...parts, note("winner", best, -6, "best so far")];
  }));
}

function spreadSection(tuning) {
  const { timed } = tuning;
  if (!timed.length) return null;
  const near = timed.filter((trial) => trial.time <= 1.05 * timed[0].time).length;
  const caption = `${countText(near)} of ${countText(timed.length)} within 5% of the best. ` +
    `Median ${timeText(median(timed))}, slowest ${timeText(timed.at(-1).time)}.`;
  return section("spread", "Spread of times", caption, chart(caption, CHART_HEIGHT, (width) => {
    const axis = timeAxis(tuning, 6);
    const bins = new Array(timed.length < 200 ? 24 : 48).fill(0);
    for (const { time } of timed) ++bins[Math.floor(axis.place(time) * bins.length)];
    const { x, y, left, right, top, bottom, parts } = frame({ width, height: CHART_HEIGHT }, axis,
      linearAxis(Math.max(...bins) * 1.1, "Configurations", 5, 1));
    const step = (right - left) / bins.length;
    bins.forEach((count, i) => {
      const height = count && Math.max(1, bottom - y(count));
      parts.push(svg("rect", { class: "bar", x: left + i * step, y: bottom - height, width: step * 0.9, height }));
    });
    for (const [role, trial, line] of [["default", tuning.default, top + 8], ["winner", tuning.best, top - 7]]) {
      if (!trial?.time) continue;
      const side = axis.place(trial.time) > 0.8 ? -1 : 1;
      parts.push(svg("path", { class: `level ${role}`, d: `M${x(trial.time)} ${line - 10}V${bottom}` }),
        svg("text", { class: `note ${role}`, x: x(trial.time) + 5 * side, y: line,
          "text-anchor": side < 0 ? "end" : "start" }, role));
    }
    return parts;
  }));
}

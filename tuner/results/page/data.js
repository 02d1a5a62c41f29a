// The tunings, from the form that ../page.cpp writes, and how their figures are worded.
const data = JSON.parse(document.getElementById("data").textContent);

function trialOf(row) {
  const trial = { status: data.texts[row[0]], reason: data.texts[row[1]], time: row[2] > 0 ? row[2] : null };
  data.figures.forEach((name, i) => (trial[name] = row[3 + i]));
  trial.values = row.slice(3 + data.figures.length).map((index) => data.texts[index]);
  return trial;
}

const sameValues = (a, b) => a.values.every((value, i) => value === b.values[i]);

function problemText(problem) {
  if (problem === null || typeof problem !== "object") return String(problem ?? "");
  if (Array.isArray(problem)) return problem.join(" × ");
  return Object.entries(problem).map(([name, size]) => `${name}=${size}`).join(" ");
}

function tuningOf(stored) {
  const trials = stored.trials.map(trialOf);
  const timed = trials.filter((trial) => trial.time !== null).sort((a, b) => a.time - b.time);
  // The stored time is that of the finals.
  const chosen = (row) => {
    if (!row) return null;
    const named = trialOf(row);
    const trial = trials.find((other) => sameValues(other, named)) ?? named;
    return { ...trial, time: named.time, trial };
  };
  // Only autotune's own records tell a winner from the fastest trial.
  const best = chosen(stored.best) ?? (stored.file && timed.length ? { ...timed[0], trial: timed[0] } : null);
  const problem = problemText(stored.problem);
  return {
    ...stored, trials, timed, problem,
    best: best?.time ? best : null,
    default: chosen(stored.default),
    name: String(stored.kernel || stored.file || "unnamed"),
    place: String(stored.device || stored.file || "unnamed GPU"),
    // Tunings of one family differ only in where they ran.
    family: JSON.stringify([stored.kernel, stored.digest, stored.meter ?? "cold", stored.objective ?? "time", stored.side, problem,
      [...stored.names].sort()]),
  };
}

const tunings = data.tunings.map(tuningOf);

const speedUp = ({ best, default: baseline }) => (best && baseline?.time ? baseline.time / best.time : null);
const median = (sorted) => (sorted[(sorted.length - 1) >> 1].time + sorted[sorted.length >> 1].time) / 2;
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** A parameter's value as a number, if it is one. */
const sortKey = (text) => (text.trim() !== "" && Number.isFinite(Number(text)) ? Number(text) : text);

/** Numbers come before text. */
function compareKeys(a, b) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return typeof a === "number" ? a - b : a === b ? 0 : naturalOrder(a, b);
}

function unitFor(ms) {
  return ms < 1 ? { name: "µs", scale: 1e3 } : ms < 1e3 ? { name: "ms", scale: 1 } : { name: "s", scale: 1e-3 };
}

const countText = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
const digits = (number) => (number >= 1000 ? number.toFixed(0) : number.toPrecision(4));
const timeText = (ms) => `${digits(ms * unitFor(ms).scale)} ${unitFor(ms).name}`;
const ratioText = (ratio) => `${ratio.toFixed(2)}×`;

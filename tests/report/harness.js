// Runs in the page after its own script, uses it as a reader would, and leaves what it saw for results.py.
const all = (selector) => [...document.querySelectorAll(selector)];
const rows = (id) => all(`#${id} tbody tr`).map((row) => [...row.cells].map((cell) => cell.textContent));
const click = (selector, text) => all(selector).find((node) => node.textContent === text).click();
const titles = () => all("#trials th").map((cell) => cell.textContent);
const column = (title) => rows("trials").map((row) => row[titles().indexOf(title)]);

const seen = { tunings: rows("tunings"), views: [] };
for (let i = 0; i < Math.max(1, seen.tunings.length); ++i) {
  all("#tunings td button")[i]?.click();
  const view = {
    heading: document.querySelector("h1").textContent,
    verdict: document.querySelector(".verdict").textContent,
    sections: all("#tuning section").map((section) => section.id),
    titles: titles(),
    trials: rows("trials"),
    gpus: rows("gpus"),
    limits: document.getElementById("limits")?.textContent,
    front: rows("front"),
    changes: rows("changes"),
    overflows: document.documentElement.scrollWidth > innerWidth,
  };
  for (const direction of ["rising", "falling"]) {
    click("#trials th button", "MICROS");
    view[direction] = column("MICROS");
  }
  if (all("#trials .controls button").length) click("#trials button", "Next");
  view.next = column("MICROS");
  for (const select of all("#trials select")) {
    select.selectedIndex = select.length - 1;
    select.dispatchEvent(new Event("change"));
  }
  view.filtered = column("Status");
  seen.views.push(view);
}
seen.elements = all("script, img").length;
document.body.textContent = `SEEN ${encodeURIComponent(JSON.stringify(seen))} END`;

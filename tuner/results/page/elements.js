// Elements and tables. Strings become text nodes, and are never parsed as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const section = (id, title, caption, ...children) =>
  html("section", { id }, html("h2", {}, title), caption ? html("p", {}, caption) : null, ...children);

// A column has a `title`, and a `key` that gives a row's value or null. It may have `show`, which turns that
// value and the row into a cell's contents, and a `style`, which is "text" for all but numbers.
function tableRow(columns, row, attributes = {}) {
  return html("tr", attributes, columns.map((column) => {
    const key = column.key(row) ?? null;
    return html("td", { class: column.style }, key === null ? "" : (column.show ?? String)(key, row));
  }));
}

const scrolling = (label, head, body) =>
  html("div", { class: "scroll", role: "region", "aria-label": label, tabindex: 0 },
    html("table", {}, html("thead", {}, html("tr", {}, head)), body));

const withData = (columns, rows) =>
  columns.filter((column) => rows.some((row) => (column.key(row) ?? null) !== null));

function plainTable(label, columns, rows) {
  const head = columns.map((column) => html("th", { scope: "col", class: column.style }, column.title));
  return scrolling(label, head, html("tbody", {}, rows.map((row) => tableRow(columns, row))));
}

/** Only one page of rows is in the document, so a table of any length stays quick. */
class SortedTable {
  constructor(label, columns, rows, pageSize, attributesOf) {
    Object.assign(this, { columns: withData(columns, rows), rows, pageSize, attributesOf, page: 0 });
    this.head = this.columns.map((column) =>
      html("th", { scope: "col", class: column.style },
        html("button", { click: () => this.sort(column, this.column === column && !this.falling) }, column.title)));
    this.body = html("tbody");
    this.position = html("span", { role: "status" });
    this.turners = [["Previous", -1], ["Next", 1]].map(([title, step]) =>
      html("button", { click: () => this.turnTo(this.page + step) }, title));
    const pager = html("div", { class: "controls" }, this.turners, this.position);
    this.element = html("div", {}, scrolling(label, this.head, this.body), rows.length > pageSize ? pager : null);
  }

  /** Rows without a value come last in either direction. */
  sort(column, falling) {
    Object.assign(this, { column, falling });
    this.rows = this.rows
      .map((row) => ({ row, key: column.key(row) ?? null }))
      .sort((a, b) => a.key === null || b.key === null
        ? (a.key === null) - (b.key === null)
        : compareKeys(a.key, b.key) * (falling ? -1 : 1))
      .map((entry) => entry.row);
    this.head.forEach((cell) => cell.removeAttribute("aria-sort"));
    this.head[this.columns.indexOf(column)]?.setAttribute("aria-sort", falling ? "descending" : "ascending");
    this.turnTo(0);
  }

  setRows(rows) {
    this.rows = rows;
    this.sort(this.column, this.falling);
  }

  turnTo(page) {
    const pages = Math.max(1, Math.ceil(this.rows.length / this.pageSize));
    this.page = (page + pages) % pages;
    const first = this.page * this.pageSize;
    const shown = this.rows.slice(first, first + this.pageSize);
    this.body.replaceChildren(...shown.map((row) => tableRow(this.columns, row, this.attributesOf(row))));
    this.position.textContent =
      `${countText(first + 1)} to ${countText(first + shown.length)} of ${countText(this.rows.length)}`;
  }
}

// Sorting, the filter of the constructs, and the tooltips of the tables of waiting and traffic.
import { byId, hideTip, showTip } from "dom.js";
import { bindInput, onSelection, selection } from "selection.js";
import { duration, number, size } from "units.js";

/** The mark of an approximate line is no part of its name. */
const plain = (text) => text.replace(/:~(?=\d)/g, ":").toLowerCase();

/** Whether a text has all the words of what a user typed. */
export function matcher(typed = "") {
  const words = plain(typed).split(/\s+/);
  return (text) => words.every((word) => plain(text).includes(word) || text.includes(word));
}

/** Figures go from the largest down at the first click, and those that are not known always come last. */
function sortBy(header) {
  const isFigure = header.classList.contains("figure");
  const current = header.getAttribute("aria-sort");
  const ascending = current ? current === "descending" : !isFigure;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const table = header.closest("table");
  if ("ownOrder" in table.dataset) return table.dispatchEvent(new Event("sort"));
  const body = table.tBodies[0];
  const keyOf = (cell) => (isFigure ? cell.dataset.value : plain(cell.textContent));
  const compare = isFigure ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const rows = [...body.rows].map((row) => [keyOf(row.cells[header.cellIndex]), row]);
  rows.sort(([a], [b]) => (a === "") - (b === "") || (ascending ? compare(a, b) : compare(b, a)));
  body.append(...rows.map(([, row]) => row));
}

/** For a table that has its own order, because it shows only some of its rows. */
export function sortOrder(table) {
  const header = table.querySelector("[aria-sort]");
  return header ? { title: header.textContent, ascending: header.getAttribute("aria-sort") === "ascending" } : {};
}

function filterConstructs() {
  const matches = matcher(selection.filter);
  const rows = [...document.querySelectorAll("#constructs tbody tr")];
  for (const row of rows) {
    const names = [...row.cells].filter((cell) => !cell.matches(".figure")).map((cell) => cell.textContent);
    row.hidden = !matches(names.join(" "));
  }
  byId("no-match").hidden = rows.some((row) => !row.hidden);
}

function explainCells(table) {
  const lanes = JSON.parse(table.dataset.lanes);
  table.addEventListener("pointerleave", hideTip);
  table.addEventListener("pointermove", (event) => {
    const { wait, time } = event.target.dataset;
    if (!wait) return hideTip();
    const cells = event.target.parentElement.cells;
    const lane = lanes.at(event.target.cellIndex - cells.length);
    showTip(event, [lane, cells[0].textContent, `waits ${duration(+wait)} of ${duration(+time)}`]);
  });
}

function explainTraffic(table) {
  const ranks = JSON.parse(table.dataset.ranks);
  table.addEventListener("pointerleave", hideTip);
  table.addEventListener("pointermove", (event) => {
    const { messages, bytes } = event.target.dataset;
    if (!messages) return hideTip();
    const row = event.target.parentElement;
    const [from, to] = [ranks[row.sectionRowIndex], ranks.at(event.target.cellIndex - row.cells.length)];
    const each = size(Math.floor(bytes / messages));
    showTip(event, [`rank ${from} to rank ${to}`, size(+bytes), `messages: ${number(+messages)}, of ${each} on average`]);
  });
}

export function animateTables() {
  for (const header of document.querySelectorAll(".sortable thead th:has(button)")) {
    header.addEventListener("click", () => sortBy(header));
  }
  document.querySelectorAll("[data-lanes]").forEach(explainCells);
  document.querySelectorAll("[data-ranks]").forEach(explainTraffic);
  if (!byId("filter")) return;
  bindInput(byId("filter"), "filter");
  onSelection(["filter"], filterConstructs);
}

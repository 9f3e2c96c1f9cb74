// The table of hotspots, and that of the selected function's callers.
import { byId, element } from "dom.js";
import { describe } from "hotspots/flame.js";
import { callsOf, costliestPlace, groupsOf, sumBy } from "hotspots/profile.js";
import { markCurrentLinks } from "links.js";
import { linkTo, selection } from "selection.js";
import { matcher, sortOrder } from "tables.js";
import { duration, number, percent } from "units.js";

const MOST_ROWS = 200;
const byText = new Intl.Collator("en", { numeric: true }).compare;
const ORDERS = {
  function: (a, b) => byText(a.function.name, b.function.name),
  location: (a, b) => byText(a.place, b.place),
  self: (a, b) => a.self - b.self || a.idle - b.idle || a.total - b.total,
  share: (a, b) => ORDERS.self(a, b),
  total: (a, b) => a.total - b.total,
  idle: (a, b) => a.idle - b.idle,
  kernel: (a, b) => a.kernel - b.kernel,
};

const timeCell = (ns) => element("td", { className: "figure" }, duration(ns));
const shareCell = (share) => element("td", { className: "figure share", style: `--share: ${share}` }, percent(share));

function link({ name, isLibrary }, place, text) {
  const href = linkTo({ ...(place && { line: place }), function: name });
  return element("a", { className: isLibrary ? "place library" : "place", href, title: text }, text);
}

function fill(table, rows) {
  // The link that was followed is replaced too, and the focus goes to its successor.
  const focused = table.contains(document.activeElement) && document.activeElement.matches("a");
  table.tBodies[0].replaceChildren(...rows.slice(0, MOST_ROWS).map((cells) => element("tr", {}, ...cells)));
  markCurrentLinks(table);
  if (focused) table.querySelector("a")?.focus({ preventScroll: true });
}

export function listHotspots(profile, whole) {
  const matches = matcher(selection.search);
  const { title = "self", ascending = false } = sortOrder(byId("hot"));
  const rows = sumBy(profile, selection.by === "line" ? "line" : "function")
    .filter((row) => !selection.search || matches(describe(row.function, row.nodes)))
    .map((row) => Object.assign(row, { place: costliestPlace(row.nodes) }))
    .sort((a, b) => ORDERS[title](a, b) * (ascending ? 1 : -1));
  const cellsOf = (row) => [
    element("td", {}, link(row.function, row.place, row.function.name)),
    element("td", { className: "dim" }, row.place ? link(row.function, row.place, row.place) : row.function.module),
    timeCell(row.self),
    shareCell(row.self / (whole || 1)),
    timeCell(row.total),
    timeCell(row.idle),
    timeCell(row.kernel),
  ];
  fill(byId("hot"), rows.slice(0, MOST_ROWS).map(cellsOf));
  byId("more-hotspots").textContent =
    rows.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${number(rows.length)}.` : "";
  const textContent =
    whole && selection.search ? "Nothing matches the search." : "No sample of the program's own code lies here.";
  Object.assign(byId("no-hotspot"), { hidden: rows.length > 0, textContent });
}

export function listCallers(profile) {
  const calls = callsOf(profile, selection.function);
  byId("callers").hidden = !calls.length;
  const sumOf = (nodes) => nodes.reduce((sum, node) => sum + node.total, 0);
  const callers = groupsOf(calls, (node) => node.parent?.line).map(([line, own]) => [line, sumOf(own)]);
  const whole = sumOf(calls);
  const rows = callers
    .sort((a, b) => b[1] - a[1])
    .map(([line, total]) => {
      const caller = line ? link(line.function, line.place, `${line.place} ${line.function.name}`.trim()) : "none";
      return [element("td", {}, caller), timeCell(total), shareCell(total / whole)];
    });
  byId("callers").querySelector("th").textContent = `callers of ${selection.function}`;
  fill(byId("callers").firstElementChild, rows);
}

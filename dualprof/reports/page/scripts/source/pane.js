// The source view: the selected line, in its file.
import { byId, element, isPlainKey } from "dom.js";
import { markCurrentLinks, onFollow } from "links.js";
import { unpack } from "packing.js";
import { onSelection, select, selection } from "selection.js";
import { Listing } from "source/listing.js";

const LINES_ABOVE = 6;
const NO_LINE = "No source line is known here. Compile with -g to get one; the notes say if something else is wrong.";

let files = new Map();
let listing = null;
let lineTimes = null;

/** The file's name and the line of a place. */
export function partsOf(place = "") {
  const [, name, line] = place.match(/^(.*):(\d+)$/s) ?? [];
  return [name, Number(line)];
}

const timesIn = (file) => lineTimes?.byFile.get(file.name) ?? new Map();

/** `byFile` maps names to lines to their `self` and `total` CPU time, `hottest` is the largest `self`, and `scope` says of what. */
export function setLineTimes(times) {
  const isFirst = !lineTimes;
  lineTimes = times;
  byId("times-of").textContent = times.scope && `CPU time ${times.scope}`;
  if (!listing) return;
  if (isFirst || listing.file.text === null) show(true);
  else listing.showTimes(timesIn(listing.file), times.hottest);
}

function scrollToChosen() {
  const [code, row] = [byId("code"), listing?.chosen];
  if (!row) return;
  row.parentElement.style.contentVisibility = "visible";
  row.parentElement.previousSibling.style.contentVisibility = "visible";
  const below = row.getBoundingClientRect().top - code.getBoundingClientRect().top;
  const above = Math.min(LINES_ABOVE * row.offsetHeight, code.clientHeight / 4) + row.offsetHeight;
  if (below < row.offsetHeight || below > code.clientHeight * 0.7) code.scrollTop += below - above;
}

function show(anew = false) {
  byId("source").hidden = !selection.line;
  if (!selection.line) return;
  const [name, line] = partsOf(selection.line);
  const file = files.get(name);
  if (anew || listing?.file !== file || !listing?.rows.has(line)) {
    listing = file ? new Listing(file, Boolean(lineTimes), [line, ...timesIn(file).keys()]) : null;
    byId("code").replaceChildren(listing?.element ?? "");
    byId("code").scrollTo(0, 0);
    if (lineTimes) listing?.showTimes(timesIn(file), lineTimes.hottest);
  }
  byId("files").value = name ?? "";
  byId("path").textContent = file?.path ?? selection.line;
  const isPastEnd = file?.text && line > listing.length && `The file ends before line ${line}.`;
  const remarks = file ? [...file.remarks, isPastEnd] : [name ? "This page has no such file." : NO_LINE];
  byId("remarks").replaceChildren(...remarks.filter(Boolean).map((remark) => element("p", {}, remark)));
  listing?.choose(line);
  for (const marks of byId("code").querySelectorAll(".marks")) markCurrentLinks(marks);
  scrollToChosen();
}

/** Opens a file at its first finding, or else where most time goes. */
function open(file) {
  const weightOf = (marks) => Math.max(...marks.map((mark) => (mark.finding ? 1e6 * mark.saving : (mark.time ?? 0))));
  const marked = Object.entries(file.marks).map(([line, marks]) => [line, weightOf(marks)]);
  const timed = [...timesIn(file)].map(([line, { self }]) => [line, self]);
  const [line] = [...marked, ...timed].reduce((best, next) => (next[1] > best[1] ? next : best), [1, -1]);
  select({ line: `${file.name}:${line}` });
}

export async function showSource() {
  files = new Map((await unpack("sources")).files.map((file) => [file.name, file]));
  byId("files").append(...[...files.keys()].sort().map((name) => element("option", { value: name }, name)));
  byId("files").addEventListener("change", (event) => open(files.get(event.target.value)));
  byId("open-source").hidden = !files.size;
  byId("open-source").addEventListener("click", () => {
    if (!selection.line) open(files.values().next().value);
    byId("code").focus();
  });
  let opener = byId("open-source");
  const close = () => {
    const hadFocus = byId("source").contains(document.activeElement);
    select({ line: "" });
    if (hadFocus) opener.focus({ preventScroll: true });
  };
  byId("close-source").addEventListener("click", close);
  addEventListener("keydown", (event) => {
    if (!isPlainKey(event)) return;
    if (event.key === "Escape" && selection.line) close();
    else if (event.key === "Escape") select({ place: "", kind: "", name: "" });
    else if (event.key === "s" && selection.line) byId("code").focus();
  });
  onFollow(({ link, changes }) => {
    if (!changes.line || link.closest("#source")) return;
    opener = link;
    scrollToChosen();
  });
  onSelection(["line"], () => show());
}

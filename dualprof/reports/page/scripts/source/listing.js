// One file's lines, with the figures beside them and the marks under them.
import { element, setCurrent } from "dom.js";
import { linkTo } from "selection.js";
import { colouredLines } from "source/colours.js";
import { duration, number, size } from "units.js";

const LINES_A_BLOCK = 100; // The browser lays out only the blocks that are in sight.
const WIDEST_LINE = 400;

/** A region's wait includes that of the loop on its line, so a line has that of its largest kind. */
function waitOf(marks) {
  const byKind = new Map();
  for (const { kind, wait } of marks) byKind.set(kind, (byKind.get(kind) ?? 0) + (wait ?? 0));
  return Math.max(0, ...byKind.values());
}

const bytesOf = (marks) => marks.reduce((sum, mark) => sum + (mark.bytes ?? 0), 0);

const FIGURES = [
  { name: "wait", title: "Waiting in the line's constructs, added up over threads", of: waitOf, text: duration },
  { name: "bytes", title: "What the line's constructs copied or sent", of: bytesOf, text: size },
];
const TIMES = [
  { name: "CPU", className: "cpu", title: "CPU time in the line itself" },
  { name: "with calls", className: "total", title: "CPU time in the line and in all that it calls" },
];

const prose = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

function markElement(mark) {
  if (mark.finding) {
    const others = mark.others ? `, with ${number(mark.others)} more like it` : "";
    const title = element("summary", {}, `${mark.finding}: ${mark.verb ?? "saves"} ${duration(mark.saving)}${others}`);
    return element("details", {}, title, ...prose(mark.fix));
  }
  const figures = [
    mark.count !== undefined && `${number(mark.count)}×`,
    Number.isFinite(mark.time) && duration(mark.time),
    mark.change,
    mark.approximate && "near this line",
  ];
  return element("a", { href: mark.link }, [mark.construct, ...figures].filter(Boolean).join(" · "));
}

export class Listing {
  /** A file without text has only the lines that something is known of, and `others`. */
  constructor(file, hasTimes, others) {
    this.file = file;
    this.rows = new Map();
    this.timed = [];
    this.times = hasTimes ? TIMES : [];
    this.figures = FIGURES.filter((figure) => Object.values(file.marks).some(figure.of));
    const texts = file.text === null ? [] : colouredLines(file.text, file.language);
    const named = [...Object.keys(file.marks).map(Number), ...others];
    const lines = [...new Set([...texts.map((_, index) => index + 1), ...named])].sort((a, b) => a - b);
    this.length = texts.length;
    this.element = element("div", { className: "listing" }, this.titles());
    const widest = texts.reduce((most, text) => Math.max(most, text.textContent.replaceAll("\t", "    ").length), 0);
    const gutter = 60 + 58 * (this.times.length + this.figures.length);
    this.element.style.width = `calc(${Math.min(widest, WIDEST_LINE)}ch + ${gutter}px)`;
    for (let first = 0; first < lines.length; first += LINES_A_BLOCK) {
      const own = lines.slice(first, first + LINES_A_BLOCK);
      const block = element("div", { className: "block" }, ...own.flatMap((line) => this.row(line, texts[line - 1])));
      block.style.setProperty("--lines", own.length);
      this.element.append(block);
    }
  }

  titles() {
    const cells = [...this.times, ...this.figures].map(({ name, title }) => element("span", { title }, name));
    const gutter = element("span", { className: "gutter" }, ...cells, element("span", { className: "number" }, "line"));
    return element("div", { className: "row titles" }, gutter);
  }

  row(line, text) {
    const marks = this.file.marks[line] ?? [];
    const href = linkTo({ line: `${this.file.name}:${line}` });
    const cells = [
      ...this.times.map(({ className }) => element("span", { className })),
      ...this.figures.map(({ name, of, text }) => element("span", { className: name }, of(marks) && text(of(marks)))),
      element("a", { className: "number", href, tabIndex: -1 }, `${line}`),
    ];
    const row = element("div", { className: "row" }, element("span", { className: "gutter" }, ...cells), text);
    this.rows.set(line, row);
    return [row, marks.length && element("div", { className: "marks" }, ...marks.map(markElement))];
  }

  /** `times` maps lines to their `self` and `total`, and `hottest` gets the strongest colour. */
  showTimes(times, hottest) {
    const write = (line, { self, total }) => {
      const [own, withCalls] = this.rows.get(line)?.firstChild.children ?? [];
      own?.replaceChildren(self ? duration(self) : "");
      own?.style.setProperty("--share", self ? 0.1 + (0.8 * self) / hottest : 0);
      withCalls?.replaceChildren(total > self ? duration(total) : "");
    };
    for (const line of this.timed) write(line, {});
    for (const [line, own] of times) write(line, own);
    this.timed = [...times.keys()];
  }

  choose(line) {
    if (this.chosen) setCurrent(this.chosen, false);
    this.chosen = this.rows.get(line);
    if (!this.chosen) return;
    setCurrent(this.chosen, true);
    for (const finding of this.chosen.nextSibling?.querySelectorAll("details") ?? []) finding.open = true;
  }
}

// What the timeline shows: its stretch of time, its open lanes, and what is lit.
import { byId, clamp, hideTip, showTip } from "dom.js";
import { select } from "selection.js";
import { readTheme } from "timeline/colours.js";
import { barAt, endOf } from "timeline/data.js";
import { describeBar, describePoint } from "timeline/describe.js";
import { AXIS, ROW, depthAt, layOut, topOf } from "timeline/layout.js";
import { paint } from "timeline/paint.js";
import { duration, stretch } from "units.js";

const NARROWEST_NS = 100;
const MOST_OPEN_ROWS = 40;

export class View {
  canvas = byId("canvas");
  lit = null; // by label, whether it is selected
  cursor = null; // the row and the bar that the keys are on
  pointer = null; // its last event, while it hovers
  dragged = null; // the pixels from and to which it is marking a stretch
  remark = "";
  arrows = []; // those that are drawn

  constructor(data) {
    Object.assign(this, { data, start: data.start, end: data.end });
    this.open(data.lanes, data.rows.length <= MOST_OPEN_ROWS);
  }

  xOf(time) {
    return this.gutter + ((time - this.start) / (this.end - this.start)) * this.plot;
  }

  timeOf(x) {
    return this.start + ((x - this.gutter) / this.plot) * (this.end - this.start);
  }

  pointOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** The lane at a point; and if that is on a row, the row and the bar there or -1. */
  find({ x, y }) {
    const down = y + this.scroll;
    const lane = y >= AXIS && this.data.lanes.find((each) => down >= each.top && down < each.top + each.height);
    if (!lane || x < this.gutter || down < lane.top + lane.band) return { lane };
    const row = lane.rows[Math.max(depthAt(lane, down), 0)];
    const reach = (2 * (this.end - this.start)) / this.plot;
    return { lane, row, bar: row ? barAt(this.data.bars, row, this.timeOf(x), reach) : -1 };
  }

  get hasOpenLanes() {
    return this.data.lanes.some((lane) => lane.open);
  }

  open(lanes, isOpen) {
    for (const lane of lanes) lane.open = isOpen && lane.rows.length > 0;
    if (!this.cursor?.row.lane.open) this.cursor = null;
    byId("expand").setAttribute("aria-pressed", this.hasOpenLanes);
    this.resize();
  }

  resize() {
    const { canvas, data } = this;
    this.theme = readTheme();
    const context = canvas.getContext("2d");
    context.font = `11px ${this.theme.sans}`;
    const widest = (key) => Math.ceil(Math.max(...data.lanes.map((lane) => context.measureText(lane[key]).width)));
    this.indent = widest("tag") && widest("tag") + 8;
    this.gutter = this.indent + widest("name") + 22;
    byId("extent").style.height = `${layOut(data.lanes)}px`;
    canvas.style.height = "0";
    [this.width, this.height, this.ratio] = [byId("lanes").clientWidth, byId("lanes").clientHeight, devicePixelRatio];
    this.plot = Math.max(this.width - this.gutter, 1);
    canvas.style.height = `${this.height}px`;
    this.redraw();
  }

  draw() {
    cancelAnimationFrame(this.frame);
    const { canvas, start, end, cursor, pointer } = this;
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * this.ratio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.scroll = byId("lanes").scrollTop;
    paint(this);
    byId("view").textContent = `${stretch(start, end)} (${duration(end - start)})`;
    Object.assign(byId("view").dataset, { start, end });
    const parts = cursor ? [cursor.row.lane.title, ...describeBar(this, cursor.bar)] : [this.remark];
    const readout = parts.filter(Boolean).join(" · ");
    if (byId("readout").textContent !== readout) byId("readout").textContent = readout;
    if (pointer) this.hover(pointer);
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  hover(event) {
    this.pointer = event;
    if (event) showTip(event, describePoint(this, this.pointOf(event)));
    else hideTip();
  }

  show(start, end) {
    const { data } = this;
    const span = Math.min(Math.max(Math.round(end - start), NARROWEST_NS), data.end - data.start);
    this.start = clamp(Math.round((start + end - span) / 2), data.start, data.end - span);
    this.end = this.start + span;
    this.redraw();
  }

  /** Makes the stretch part of the selection. */
  commit(gesture = null) {
    const isWhole = this.end - this.start === this.data.end - this.data.start;
    select(isWhole ? { from: "", to: "" } : { from: this.start, to: this.end }, gesture);
  }

  zoom(factor, time = (this.start + this.end) / 2) {
    factor = Math.max(factor, NARROWEST_NS / (this.end - this.start));
    this.show(time - (time - this.start) * factor, time + (this.end - time) * factor);
  }

  move(pixels) {
    const shift = (pixels / this.plot) * (this.end - this.start);
    this.show(this.start + shift, this.end + shift);
  }

  fit() {
    this.show(this.data.start, this.data.end);
  }

  zoomTo(bar) {
    const { start, length } = this.data.bars;
    this.show(start[bar] - length[bar] / 20, start[bar] + length[bar] * 1.05);
  }

  /** Opens, scrolls and moves no more than it takes to see a bar. */
  reveal(row, bar) {
    const { bars } = this.data;
    if (!row.lane.open) this.open([row.lane], true);
    const lanes = byId("lanes");
    const highest = row.depth < 4 ? row.lane.top : topOf(row);
    lanes.scrollTop = Math.max(Math.min(lanes.scrollTop, highest - AXIS), topOf(row) + ROW + 2 - this.height);
    if (bars.start[bar] > this.end || endOf(bars, bar) < this.start) {
      const [middle, span] = [bars.start[bar] + bars.length[bar] / 2, this.end - this.start];
      if (bars.length[bar] > span) this.zoomTo(bar);
      else this.show(middle - span / 2, middle + span / 2);
    }
    this.redraw();
  }

  /** Opens a bar's line, and selects its construct. */
  choose(bar) {
    const { place, kind, name } = this.data.labels[this.data.bars.label[bar]];
    if (kind) select({ line: place, place, kind, name });
  }
}

// Draws the timeline. Only what is scrolled into sight is drawn.
import { clamp } from "dom.js";
import { activity } from "timeline/activity.js";
import { paintArrows } from "timeline/arrows.js";
import { paintCursor, paintRow } from "timeline/bars.js";
import { STATES, omits } from "timeline/data.js";
import { AXIS, HATCH, ROW, depthAt } from "timeline/layout.js";
import { moment } from "units.js";

const STACKING = [1, 4, 5, 0, 7, 6, 3, 2]; // from the bottom up, so that waiting eats into work from above

export function paint(view) {
  const { canvas, data, theme, scroll } = view;
  const context = canvas.getContext("2d");
  context.setTransform(view.ratio, 0, 0, view.ratio, 0, 0);
  context.fillStyle = theme.card;
  context.fillRect(0, 0, view.width, view.height);
  context.font = `11px ${theme.sans}`;
  context.textBaseline = "middle";
  for (const lane of data.lanes) {
    const top = lane.top - scroll;
    if (top + lane.height < AXIS || top > view.height) continue;
    paintName(context, view, lane, top);
    context.fillStyle = theme.sunk;
    if (lane.band) paintBand(context, view, lane, top);
    else context.fillRect(view.gutter, top, view.plot, lane.height + 1);
    if (!lane.open) continue;
    const inSight = lane.rows.slice(Math.max(depthAt(lane, scroll), 0), depthAt(lane, scroll + view.height) + 1);
    for (const row of inSight) paintRow(context, view, row);
    if (lane.thinned) paintOmitted(context, view, lane, top + lane.height - HATCH + 1);
  }
  paintArrows(context, view);
  if (view.cursor) paintCursor(context, view);
  if (data.cut !== null && data.cut < view.end) paintCut(context, view);
  if (view.dragged) {
    context.globalAlpha = 0.25;
    context.fillStyle = theme.accent;
    context.fillRect(view.dragged[0], 0, view.dragged[1] - view.dragged[0], view.height);
    context.globalAlpha = 1;
  }
  paintAxis(context, view);
}

function paintAxis(context, view) {
  const rough = ((view.end - view.start) / view.plot) * 120;
  const decade = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
  const step = [1, 2, 5, 10].find((factor) => factor * decade >= rough) * decade;
  context.fillStyle = view.theme.card;
  context.fillRect(0, 0, view.width, AXIS - 1);
  for (let tick = Math.ceil(view.start / step) * step; tick <= view.end; tick += step) {
    const [x, text] = [Math.round(view.xOf(tick)), moment(tick, step)];
    context.fillStyle = view.theme.line;
    context.fillRect(x, 4, 1, AXIS - 6);
    context.fillStyle = view.theme.dim;
    if (x + 5 + context.measureText(text).width < view.width) context.fillText(text, x + 5, 11);
  }
}

function paintCut(context, view) {
  const x = Math.max(view.xOf(view.data.cut), view.gutter);
  context.fillStyle = view.theme.locked;
  context.fillRect(x, AXIS, 1, view.height);
  context.fillStyle = view.theme.dim;
  context.fillText("the timeline was cut here", x + 6, AXIS + 7);
}

/** A deep lane's name stays in sight while the lane is. */
function paintName(context, view, lane, top) {
  const first = lane.band || ROW;
  const y = clamp(AXIS, top, top + lane.height - first) + first / 2 + 1;
  context.fillStyle = lane.slowest ? view.theme.locked : view.theme.text;
  if (lane.leads) context.fillText(lane.tag, 0, y);
  context.fillStyle = view.theme.dim;
  context.fillText(lane.name, view.indent + 12, y);
  if (lane.rows.length) context.fillText(lane.open ? "▾" : "▸", view.indent, y);
}

function pixelOf(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
}

/** The states' shares of each column of pixels, stacked. */
function paintBand(context, view, lane, top) {
  const [width, height] = [view.plot, lane.band].map((size) => Math.max(Math.round(size * view.ratio), 1));
  const shares = activity(view.data, lane, view.start, view.end, width);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(pixelOf(view.theme.sunk));
  const below = new Float32Array(width);
  for (const state of STACKING) {
    const pixel = pixelOf(view.theme[STATES[state].tone]);
    for (let x = 0; x < width; x++) {
      const from = Math.round(below[x] * height);
      below[x] += shares[state][x];
      const to = Math.min(Math.round(below[x] * height), height);
      for (let y = to; y > from; y--) pixels[(height - y) * width + x] = pixel;
    }
  }
  context.putImageData(image, Math.round(view.gutter * view.ratio), Math.round(top * view.ratio));
}

function paintOmitted(context, view, lane, top) {
  context.beginPath();
  for (let x = view.gutter; x < view.width; x += 4) {
    if (!omits(view.data, lane, view.timeOf(x), view.timeOf(x + 4))) continue;
    context.moveTo(x, top + HATCH - 1);
    context.lineTo(x + 4, top + 1);
  }
  context.strokeStyle = view.theme.serial;
  context.stroke();
}

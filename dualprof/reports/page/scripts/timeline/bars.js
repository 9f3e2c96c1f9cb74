// Draws spans.
import { clamp } from "dom.js";
import { inkOn, toneOf } from "timeline/colours.js";
import { endOf, firstFrom, ownOf } from "timeline/data.js";
import { ROW, topOf } from "timeline/layout.js";

const FAINTEST = 0.35;
const DIMMED = 0.15;
const NARROWEST_WITH_TEXT = 36;

/** Bars that are narrower than a pixel share it: the longest gives the colour, and all together the strength. */
export function paintRow(context, view, row) {
  const { bars } = view.data;
  const top = topOf(row) - view.scroll;
  const isLit = (i) => view.lit?.[bars.label[i]] ?? false;
  const draw = (i, left, width, strength) => {
    context.globalAlpha = view.lit ? (isLit(i) ? 1 : DIMMED) : strength;
    paintBar(context, view, i, left, width, top);
    if (!isLit(i)) return;
    context.fillStyle = view.theme.accent; // Pale colours would not stand out by themselves.
    context.fillRect(left, top + ROW - 4, Math.max(width, 2), 3);
  };
  let pixel = null;
  const flush = () => pixel && draw(pixel.bar, pixel.x, 1, clamp(pixel.covered, FAINTEST, 1));
  for (let i = firstFrom(bars, row, view.start); i < row.last && bars.start[i] <= view.end; i++) {
    const from = view.xOf(bars.start[i]);
    const to = view.xOf(endOf(bars, i));
    const left = Math.max(Math.floor(from), view.gutter);
    if (to - from >= 1) {
      const width = Math.min(Math.floor(to), view.width) - left;
      draw(i, left, width > 5 ? width - 1 : width, 1);
    } else if (pixel?.x === left) {
      pixel.covered += to - from;
      if ((isLit(i) - isLit(pixel.bar) || bars.length[i] - bars.length[pixel.bar]) > 0) pixel.bar = i;
    } else {
      flush();
      pixel = { x: left, bar: i, covered: to - from };
    }
  }
  flush();
  context.globalAlpha = 1;
}

function paintBar(context, view, i, left, width, top) {
  const { bars, labels } = view.data;
  let tone = toneOf(view.data, i);
  context.fillStyle = view.theme[tone];
  context.fillRect(left, top, width, ROW - 1);
  if (tone === "held") {
    const [from, to] = [bars.start[i], endOf(bars, i)].map((time) => clamp(time, view.start, view.end));
    const waited = clamp((bars.start[i] + ownOf(bars, i) - from) / (to - from || 1), 0, 1);
    context.fillStyle = view.theme.locked;
    context.fillRect(left, top, waited * width, ROW - 1);
    if (waited > 0.95 || waited * width > 300) tone = "locked";
  }
  if (width < NARROWEST_WITH_TEXT) return;
  const { span, title, name, location } = labels[bars.label[i]];
  const what = ["range", "data", "mpi"].includes(span) && name ? name : `${title} ${name}`.trim();
  context.save();
  context.beginPath();
  context.rect(left, top, width - 3, ROW);
  context.clip();
  const isDimmed = context.globalAlpha === DIMMED;
  context.globalAlpha = isDimmed ? 0.6 : 1;
  context.fillStyle = isDimmed ? view.theme.dim : inkOn(view.theme, tone);
  context.fillText(`${what}  ${location === "unknown" ? "" : location}`, left + 4, top + ROW / 2);
  context.restore();
}

export function paintCursor(context, view) {
  const { row, bar } = view.cursor;
  const { bars } = view.data;
  if (!row.lane.open || bars.start[bar] > view.end || endOf(bars, bar) < view.start) return;
  const [from, to] = [bars.start[bar], endOf(bars, bar)].map((time) => clamp(view.xOf(time), view.gutter, view.width));
  context.strokeStyle = view.theme.text;
  context.lineWidth = 2;
  context.strokeRect(from - 1, topOf(row) - view.scroll - 1, Math.max(to - from, 1) + 1, ROW + 1);
  context.lineWidth = 1;
}

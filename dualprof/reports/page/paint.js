// Draws the timeline. Only the lanes that are scrolled into sight are drawn.

const AXIS = 22;
const ROW = 17;
const HATCH = 8;
const MOST_ROWS = 24;
const FAINTEST = 0.35;
const DIMMED = 0.12;
const STACKING = [1, 4, 5, 0, 6, 3, 2]; // from the bottom up, so that waiting eats into work from above
const FRAME_TONES = {
  parallel: "region",
  teams: "region",
  "thread's part": "region",
  range: "range",
  compute: "offload",
  data: "offload",
  implicit_data: "offload",
  arguments: "offload",
};
const PALE_TONES = ["region", "range", "offload", "held"];

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const names = [
    "card",
    "sunk",
    "line",
    "text",
    "dim",
    "accent",
    "sans",
    ...PALE_TONES,
    ...STATES.map((state) => state.tone),
  ];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
}

/** Sets each lane's `top`, `band` and `height`, and gives the whole height. */
function layOut(lanes) {
  const band = lanes.length <= 8 ? 26 : lanes.length <= 40 ? 16 : 12;
  let top = AXIS;
  lanes.forEach((lane, index) => {
    lane.leads = lane.group !== lanes[index - 1]?.group;
    lane.top = top += lane.leads && index && lanes[index + 1]?.group === lane.group ? 5 : 0;
    // The one row of a device's bars says all that its band would.
    lane.band = lane.open && lane.device && lane.exact && lane.rows ? 0 : band;
    lane.height = lane.band + (lane.open ? Math.min(lane.rows, MOST_ROWS) * ROW + lane.thinned * HATCH : 0);
    top += lane.height + (lane.open ? 8 : 2);
  });
  return top;
}

function paint(view) {
  const { canvas, trace, theme, scroll } = view;
  const context = canvas.getContext("2d");
  context.setTransform(view.ratio, 0, 0, view.ratio, 0, 0);
  context.fillStyle = theme.card;
  context.fillRect(0, 0, view.width, view.height);
  context.font = `11px ${theme.sans}`;
  context.textBaseline = "middle";
  for (const lane of trace.lanes) {
    const top = lane.top - scroll;
    if (top + lane.height < AXIS || top > view.height) continue;
    paintName(context, view, lane, top);
    if (lane.band) paintBand(context, view, lane, top);
    if (lane.open) paintBars(context, view, lane, top + lane.band + 1);
    if (lane.open && lane.thinned) paintOmitted(context, view, lane, top + lane.height - HATCH + 1);
  }
  if (trace.cut !== null && trace.cut < view.end) paintCut(context, view);
  if (view.selection) {
    context.globalAlpha = 0.25;
    context.fillStyle = theme.accent;
    context.fillRect(view.selection[0], 0, view.selection[1] - view.selection[0], view.height);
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
    const x = Math.round(view.xOf(tick));
    const text = tick ? duration(tick, step) : "0";
    context.fillStyle = view.theme.line;
    context.fillRect(x, 4, 1, AXIS - 6);
    context.fillStyle = view.theme.dim;
    if (x + 5 + context.measureText(text).width < view.width) context.fillText(text, x + 5, 11);
  }
}

function paintCut(context, view) {
  const x = Math.max(view.xOf(view.trace.cut), view.gutter);
  context.fillStyle = view.theme.locked;
  context.fillRect(x, AXIS, 1, view.height);
  context.fillStyle = view.theme.dim;
  context.fillText("the timeline was cut here", x + 6, AXIS + 7);
}

function paintName(context, view, lane, top) {
  const y = top + (lane.band || ROW) / 2 + 1;
  context.fillStyle = view.theme.text;
  if (lane.leads) context.fillText(lane.group, 0, y);
  context.fillStyle = view.theme.dim;
  context.fillText(lane.name, view.indent + 12, y);
  if (lane.rows) context.fillText(lane.open ? "▾" : "▸", view.indent, y);
}

function pixelOf(color) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
}

/** The states' shares of each column of pixels, stacked. */
function paintBand(context, view, lane, top) {
  const [width, height] = [view.plot, lane.band].map((size) => Math.max(Math.round(size * view.ratio), 1));
  const shares = activity(view.trace, lane, view.start, view.end, width);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(pixelOf(view.theme.sunk));
  const below = new Float32Array(width);
  for (const state of STACKING) {
    const pixel = pixelOf(view.theme[STATES[state].tone]);
    for (let x = 0; x < width; x++) {
      const from = Math.round(below[x] * height);
      below[x] += shares[state][x];
      for (let y = Math.min(Math.round(below[x] * height), height); y > from; y--)
        pixels[(height - y) * width + x] = pixel;
    }
  }
  context.putImageData(image, Math.round(view.gutter * view.ratio), Math.round(top * view.ratio));
}

function paintOmitted(context, view, lane, top) {
  context.beginPath();
  for (let x = view.gutter; x < view.width; x += 4) {
    if (!omits(view.trace, lane, view.timeOf(x), view.timeOf(x + 4))) continue;
    context.moveTo(x, top + HATCH - 1);
    context.lineTo(x + 4, top + 1);
  }
  context.strokeStyle = view.theme.serial;
  context.stroke();
}

/** Bars that are narrower than a pixel share it: the longest gives the colour, and all together the strength. */
function paintBars(context, view, lane, top) {
  const { bars, labels } = view.trace;
  const isChosen = (i) => view.highlight === null || labels[bars.label[i]].place === view.highlight;
  const draw = (i, left, width, strength) => {
    context.globalAlpha = isChosen(i) ? strength : DIMMED;
    paintBar(context, view, i, left, width, top + bars.depth[i] * ROW);
  };
  let pixel = null;
  const flush = () => pixel && draw(pixel.bar, pixel.x, 1, clamp(pixel.covered, FAINTEST, 1));
  for (let i = lane.first; i < lane.last && bars.depth[i] < MOST_ROWS; i++) {
    const [from, to] = [view.xOf(bars.start[i]), view.xOf(bars.start[i] + bars.length[i])];
    if (from > view.width || to < view.gutter) continue;
    const left = Math.max(Math.floor(from), view.gutter);
    if (to - from >= 1) {
      const width = Math.min(Math.floor(to), view.width) - left;
      draw(i, left, width > 5 ? width - 1 : width, 1);
    } else if (pixel?.x === left && bars.depth[pixel.bar] === bars.depth[i]) {
      pixel.covered += to - from;
      if ((isChosen(i) - isChosen(pixel.bar) || bars.length[i] - bars.length[pixel.bar]) > 0) pixel.bar = i;
    } else {
      flush();
      pixel = { x: left, bar: i, covered: to - from };
    }
  }
  flush();
  context.globalAlpha = 1;
}

function paintBar(context, view, i, left, width, top) {
  const { bars, labels } = view.trace;
  const label = labels[bars.label[i]];
  const isMutex = bars.state[i] === LOCKED_OUT;
  let tone = isMutex ? "held" : (FRAME_TONES[label.kind] ?? STATES[bars.state[i]].tone);
  context.fillStyle = view.theme[tone];
  context.fillRect(left, top, width, ROW - 1);
  if (isMutex) {
    const [from, to] = [bars.start[i], bars.start[i] + bars.length[i]].map((time) => clamp(time, view.start, view.end));
    const waited = clamp((bars.start[i] + bars.wait[i] - from) / (to - from || 1), 0, 1);
    context.fillStyle = view.theme.locked;
    context.fillRect(left, top, waited * width, ROW - 1);
    if (waited > 0.95 || waited * width > 300) tone = "locked";
  }
  if (width < 36) return;
  context.save();
  context.beginPath();
  context.rect(left, top, width - 3, ROW);
  context.clip();
  context.fillStyle = PALE_TONES.includes(tone) ? view.theme.text : tone === "waiting" ? "#1b2230" : "#fff";
  const name =
    (label.kind === "range" || label.kind === "data") && label.name ? label.name : `${label.kind} ${label.name}`.trim();
  context.fillText(`${name}  ${label.place === "unknown" ? "" : label.place}`, left + 4, top + ROW / 2);
  context.restore();
}

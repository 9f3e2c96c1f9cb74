// Messages, as arrows from the call that sent each to the call that received it.
import { byId, clamp } from "dom.js";
import { barAt } from "timeline/data.js";
import { AXIS } from "timeline/layout.js";
import { duration, number, size } from "units.js";

const PIXELS_AN_ARROW = 5; // more arrows would hide the lanes
const REACH = 3;
const HEAD = 7;

/** The lane of the thread that is in an MPI call then; or else its process's first. */
function laneOf(data, process, time) {
  data.lanesOf ??= new Map();
  if (!data.lanesOf.has(process)) {
    const isOwn = ({ processes: [first, last], device }) => first <= process && process < last && !device;
    data.lanesOf.set(process, data.lanes.filter(isOwn));
  }
  const calls = (row) => data.labels[data.bars.label[barAt(data.bars, row, time, 2)]]?.span === "mpi";
  const lanes = data.lanesOf.get(process);
  return lanes.find((lane) => lane.rows.some(calls)) ?? lanes[0];
}

/** Those in the view, with their ends in pixels; none if they are too many. */
function layOutArrows(view) {
  const { sent, flight, sender, receiver } = view.data.arrows;
  const inView = [];
  for (let i = 0; i < sent.length && sent[i] <= view.end; i++) if (sent[i] + flight[i] >= view.start) inView.push(i);
  const areTooMany = inView.length > view.plot / PIXELS_AN_ARROW;
  const count = `${number(inView.length)} message${inView.length === 1 ? "" : "s"}`;
  byId("arrows").textContent = `↘ ${count}${areTooMany ? "; zoom in for their arrows" : ""}`;
  const pointOf = (process, time) => {
    const lane = laneOf(view.data, process, time);
    return lane && { x: view.xOf(time), y: lane.top + lane.band / 2 - view.scroll };
  };
  const arrowOf = (i) => ({ i, from: pointOf(sender[i], sent[i]), to: pointOf(receiver[i], sent[i] + flight[i]) });
  return areTooMany ? [] : inView.map(arrowOf).filter(({ from, to }) => from && to);
}

/** Far ends lie millions of pixels away, where a canvas draws wrongly. */
function within(view, point, other) {
  const x = clamp(point.x, -HEAD, view.width + 2 * HEAD);
  return x === point.x ? point : { x, y: point.y + ((other.y - point.y) * (x - point.x)) / (other.x - point.x || 1) };
}

export function paintArrows(context, view) {
  if (!view.data.arrows.sent.length) return;
  view.arrows = layOutArrows(view);
  context.save();
  context.beginPath();
  context.rect(view.gutter, AXIS, view.plot, view.height);
  context.clip();
  context.strokeStyle = context.fillStyle = view.theme.text;
  context.globalAlpha = 0.8;
  for (const arrow of view.arrows) {
    const [from, to] = [within(view, arrow.from, arrow.to), within(view, arrow.to, arrow.from)];
    const angle = Math.atan2(to.y - from.y, to.x - from.x);
    context.beginPath();
    context.moveTo(from.x, from.y);
    context.lineTo(to.x, to.y);
    context.stroke();
    context.beginPath();
    context.moveTo(to.x, to.y);
    for (const turn of [-0.4, 0.4]) context.lineTo(to.x - HEAD * Math.cos(angle + turn), to.y - HEAD * Math.sin(angle + turn));
    context.fill();
  }
  context.restore();
}

function distance({ from, to }, { x, y }) {
  const [across, down] = [to.x - from.x, to.y - from.y];
  const part = clamp(((x - from.x) * across + (y - from.y) * down) / (across ** 2 + down ** 2 || 1), 0, 1);
  return Math.hypot(from.x + part * across - x, from.y + part * down - y);
}

/** The arrow at a point, in words; null if there is none. */
export function describeArrow(view, point) {
  const near = view.arrows.filter((arrow) => distance(arrow, point) <= REACH);
  const [nearest] = near.sort((a, b) => distance(a, point) - distance(b, point));
  if (!nearest) return null;
  const { arrows, ranks } = view.data;
  return [
    `message from rank ${ranks[arrows.sender[nearest.i]]} to rank ${ranks[arrows.receiver[nearest.i]]}`,
    size(arrows.size[nearest.i]),
    `received ${duration(arrows.flight[nearest.i])} after its send began`,
  ];
}

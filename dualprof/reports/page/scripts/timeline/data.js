// The timeline's data, as timeline.py packs it. A row's bars lie in order of time, and do not overlap.
import { unpack } from "packing.js";

// In the order of the model's State.
export const STATES = [
  { tone: "serial", name: "serial" },
  { tone: "work", name: "parallel work" },
  { tone: "waiting", name: "waiting" },
  { tone: "locked", name: "waiting for a lock" },
  { tone: "device", name: "kernel or device call" },
  { tone: "copy", name: "transfer" },
  { tone: "team", name: "starting or stopping a team" },
  { tone: "mpi", name: "in an MPI call" },
];
export const SERIAL = 0;
export const LOCKED_OUT = 3;
const TITLES = { implicit_task: "thread's part", join: "closing barrier" };

export async function readTimeline() {
  const data = await unpack("timeline");
  const { shares, omitted, sent, flight, sender, receiver, size, ...bars } = data.columns;
  const arrows = { sent, flight, sender, receiver, size };
  for (let i = 1; i < sent.length; i++) sent[i] += sent[i - 1];
  for (let i = 1; i < bars.start.length; i++) bars.start[i] += bars.start[i - 1];
  const part = (column, index) => column.subarray(index * data.bins, (index + 1) * data.bins);
  let count = 0;
  data.lanes.forEach((lane, index) => {
    lane.rows = lane.rows.map((length, depth) => ({ lane, depth, first: count, last: (count += length) }));
    lane.shares = STATES.map((_, state) => part(shares, index * STATES.length + state));
    lane.omitted = part(omitted, index);
    lane.thinned = lane.omitted.includes(1);
    lane.tag = lane.group + (lane.slowest ? " (slowest)" : "");
    lane.title = [lane.group, lane.name].filter(Boolean).join(", ");
  });
  // `span` is what a bar is, and `kind` the construct that it is part of.
  const labels = data.labels.map(([span, kind, name, place, location]) => {
    return { span, title: TITLES[span] ?? span, kind, name, place, location };
  });
  const end = Math.max(data.end, data.start + 1);
  const rows = data.lanes.flatMap((lane) => lane.rows).filter((row) => row.last > row.first);
  return { ...data, bars, arrows, labels, rows, end, step: (end - data.start) / data.bins };
}

export const endOf = (bars, i) => bars.start[i] + bars.length[i];
export const ownOf = (bars, i) => Math.max(bars.length[i] - bars.notOwn[i], 0);

/** The first bar of a row that ends at a time or later; `row.last` if there is none. */
export function firstFrom(bars, row, time) {
  let [low, high] = [row.first, row.last];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (endOf(bars, middle) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const distanceOf = (bars, i, time) => Math.max(bars.start[i] - time, time - endOf(bars, i), 0);

/** The bar of a row that is nearest to a time; -1 if none is within `reach`. */
export function barAt(bars, row, time, reach = Infinity) {
  const next = firstFrom(bars, row, time);
  const near = [next, next - 1].filter((i) => i >= row.first && i < row.last && distanceOf(bars, i, time) <= reach);
  return near.sort((a, b) => distanceOf(bars, a, time) - distanceOf(bars, b, time))[0] ?? -1;
}

/** Whether spans that were too short to keep start in a stretch. */
export function omits(data, lane, start, end) {
  const [from, to] = [start, end].map((time) => Math.max(Math.floor((time - data.start) / data.step), 0));
  return lane.omitted.subarray(from, to + 1).includes(1);
}

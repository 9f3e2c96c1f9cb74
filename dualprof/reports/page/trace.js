// The timeline's data, as payload.py packs it.

// In the order of the model's State.
const STATES = [
  { tone: "serial", name: "serial" },
  { tone: "work", name: "parallel work" },
  { tone: "waiting", name: "waiting" },
  { tone: "locked", name: "waiting for a lock" },
  { tone: "device", name: "kernel or device call" },
  { tone: "copy", name: "transfer" },
  { tone: "team", name: "starting or stopping a team" },
  { tone: "waiting", name: "in an MPI call" },
];
const KIND_NAMES = { implicit_task: "thread's part", join: "closing barrier" };
const SERIAL = 0;
const LOCKED_OUT = 3;
const FULL = 255;
const SAMPLES_A_PIXEL = 4;

async function readTrace() {
  const text = atob(byId("payload").textContent);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const buffer = await new Response(
    new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).arrayBuffer();
  let offset = 0;
  const take = (Type, count) =>
    new Type(buffer, (offset += count * Type.BYTES_PER_ELEMENT) - count * Type.BYTES_PER_ELEMENT, count);
  const trace = JSON.parse(new TextDecoder().decode(take(Uint8Array, take(Uint32Array, 2)[0])));
  const count = trace.lanes.reduce((sum, lane) => sum + lane.bars, 0);
  const types = {
    start: Float64Array,
    length: Float64Array,
    wait: Float32Array,
    label: Uint16Array,
    depth: Uint8Array,
    state: Uint8Array,
  };
  const bars = (trace.bars = Object.fromEntries(
    Object.entries(types).map(([name, Type]) => [name, take(Type, count)]),
  ));
  for (let i = 1; i < count; i++) bars.start[i] += bars.start[i - 1];
  let first = 0;
  for (const lane of trace.lanes) {
    lane.first = first;
    lane.last = first += lane.bars;
    lane.rows = lane.bars ? bars.depth[lane.last - 1] + 1 : 0;
    lane.shares = STATES.map(() => take(Uint8Array, trace.bins));
    lane.omitted = take(Uint8Array, trace.bins);
    lane.thinned = lane.omitted.includes(1);
  }
  trace.labels = trace.labels.map(([kind, name, place]) => ({ kind: KIND_NAMES[kind] ?? kind, name, place }));
  trace.end = Math.max(trace.end, trace.start + 1);
  trace.step = (trace.end - trace.start) / trace.bins;
  return trace;
}

/** For each state, its share of each of `width` equal parts of a stretch. */
function activity(trace, lane, start, end, width) {
  const finerThanBins = (end - start) / width < trace.step;
  const isWhole = lane.exact || (lane.thinned && !omits(trace, lane, start - trace.step, end));
  return (isWhole && finerThanBins ? activityOfBars : activityOfBins)(trace, lane, start, end, width);
}

/** Whether spans that were too short to keep start in a stretch. */
function omits(trace, lane, start, end) {
  const [from, to] = [start, end].map((time) => Math.max(Math.floor((time - trace.start) / trace.step), 0));
  return lane.omitted.subarray(from, to + 1).includes(1);
}

function activityOfBins(trace, lane, start, end, width) {
  const origin = (start - trace.start) / trace.step;
  const across = (end - start) / trace.step / width;
  return lane.shares.map((bins) => {
    const shares = new Float32Array(width);
    for (let x = 0; x < width; x++) {
      const from = origin + x * across;
      const to = Math.min(from + across, trace.bins);
      let sum = 0;
      for (let bin = Math.floor(from); bin < to; bin++)
        sum += bins[bin] * (Math.min(to, bin + 1) - Math.max(from, bin));
      shares[x] = sum / across / FULL;
    }
    return shares;
  });
}

/** Bars come outermost first, so the innermost state is the one that stays. */
function activityOfBars(trace, lane, start, end, width) {
  const { bars } = trace;
  const samples = new Int8Array(width * SAMPLES_A_PIXEL);
  const scale = samples.length / (end - start);
  for (let x = 0; x < samples.length; x++) {
    samples[x] = lane.shares[SERIAL][Math.floor((start + x / scale - trace.start) / trace.step)] ? SERIAL : -1;
  }
  for (let i = lane.first; i < lane.last; i++) {
    const from = bars.start[i] - start;
    const to = from + (bars.state[i] === LOCKED_OUT ? bars.wait[i] : bars.length[i]);
    if (to > 0) samples.fill(bars.state[i], Math.max(Math.round(from * scale), 0), Math.round(to * scale));
  }
  const shares = STATES.map(() => new Float32Array(width));
  samples.forEach((state, x) => {
    if (state >= 0) shares[state][Math.floor(x / SAMPLES_A_PIXEL)] += 1 / SAMPLES_A_PIXEL;
  });
  return shares;
}

/** The bar of a row that is nearest to a time, if one is within `reach`; else -1. */
function barAt(trace, lane, row, time, reach) {
  const { bars } = trace;
  let found = -1;
  for (let i = lane.first; i < lane.last; i++) {
    if (bars.depth[i] !== row) continue;
    const distance = Math.max(bars.start[i] - time, time - bars.start[i] - bars.length[i], 0);
    if (distance <= reach) [found, reach] = [i, distance];
  }
  return found;
}

// What a lane did, as its band shows it.
import { LOCKED_OUT, SERIAL, STATES, firstFrom, omits, ownOf } from "timeline/data.js";

const FULL = 255;
const SAMPLES_A_PIXEL = 4;

/** For each state, its share of each of `width` equal parts of a stretch. */
export function activity(data, lane, start, end, width) {
  const finerThanBins = (end - start) / width < data.step;
  const isWhole = lane.exact || (lane.thinned && !omits(data, lane, start - data.step, end));
  return (isWhole && finerThanBins ? activityOfBars : activityOfBins)(data, lane, start, end, width);
}

function activityOfBins(data, lane, start, end, width) {
  const origin = (start - data.start) / data.step;
  const across = (end - start) / data.step / width;
  return lane.shares.map((bins) => {
    const shares = new Float32Array(width);
    for (let x = 0; x < width; x++) {
      const from = origin + x * across;
      const to = Math.min(from + across, data.bins);
      let sum = 0;
      for (let bin = Math.floor(from); bin < to; bin++)
        sum += bins[bin] * (Math.min(to, bin + 1) - Math.max(from, bin));
      shares[x] = sum / across / FULL;
    }
    return shares;
  });
}

/** Rows come outermost first, so the innermost state is the one that stays. */
function activityOfBars(data, lane, start, end, width) {
  const { bars } = data;
  const samples = new Int8Array(width * SAMPLES_A_PIXEL);
  const scale = samples.length / (end - start);
  for (let x = 0; x < samples.length; x++) {
    samples[x] = lane.shares[SERIAL][Math.floor((start + x / scale - data.start) / data.step)] ? SERIAL : -1;
  }
  for (const row of lane.rows) {
    for (let i = firstFrom(bars, row, start); i < row.last && bars.start[i] <= end; i++) {
      const from = bars.start[i] - start;
      const to = from + (bars.state[i] === LOCKED_OUT ? ownOf(bars, i) : bars.length[i]);
      if (to > 0) samples.fill(bars.state[i], Math.max(Math.round(from * scale), 0), Math.round(to * scale));
    }
  }
  const shares = STATES.map(() => new Float32Array(width));
  samples.forEach((state, x) => {
    if (state >= 0) shares[state][Math.floor(x / SAMPLES_A_PIXEL)] += 1 / SAMPLES_A_PIXEL;
  });
  return shares;
}

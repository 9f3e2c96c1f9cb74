// Figures as dualprof/units.py writes them.
import { clamp } from "dom.js";

const TIMES = ["ns", "us", "ms", "s"];

/** As Python does, this rounds an exact tie to the even digit. */
function fixed(value, digits) {
  const isTie = Math.abs((value * 2 ** (digits + 1)) % 2) === 1;
  const even = () => (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits;
  return (isTie ? even() : value).toFixed(digits);
}

function scaled(value, units, step) {
  let index = 0;
  for (; value >= 999.5 && index < units.length - 1; index++) value /= step;
  return `${fixed(value, index === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[index]}`;
}

export const duration = (ns) => scaled(ns, TIMES, 1000);
export const size = (bytes) => scaled(bytes, ["B", "KiB", "MiB", "GiB", "TiB"], 1024);
export const percent = (share) => `${fixed(100 * share, 1)}%`;
export const number = (count) => count.toLocaleString("en");

/** With the digits that tell apart two moments that are `step` from each other. */
export function moment(ns, step) {
  if (!ns) return "0";
  const power = clamp(Math.floor(Math.log10(Math.max(ns, step)) / 3), 0, 3);
  const digits = Math.ceil(Math.log10(1000 ** power / step) - 1e-9);
  return `${(ns / 1000 ** power).toFixed(clamp(digits, 0, 3 * power))} ${TIMES[power]}`;
}

export const stretch = (start, end) => [start, end].map((ns) => moment(ns, (end - start) / 100)).join(" to ");

// The timeline's colours, and their legend.
import { byId, element } from "dom.js";
import { LOCKED_OUT, STATES } from "timeline/data.js";

const TONES_OF_SPANS = {
  parallel: "region",
  teams: "region",
  implicit_task: "region",
  range: "range",
  compute: "offload",
  data: "offload",
  implicit_data: "offload",
  arguments: "offload",
  upload: "upload",
  download: "download",
};
const PALE_TONES = ["region", "range", "offload", "held"];
const OTHER_KEYS = [
  { tone: "upload", name: "to the device" },
  { tone: "download", name: "to the host" },
  { tone: "held", name: "holding a lock" },
];

export function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const tones = [...PALE_TONES, ...[...STATES, ...OTHER_KEYS].map((key) => key.tone)];
  const names = ["card", "sunk", "line", "text", "dim", "accent", "sans", ...tones];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
}

export function toneOf({ bars, labels }, i) {
  if (bars.state[i] === LOCKED_OUT) return "held";
  return TONES_OF_SPANS[labels[bars.label[i]].span] ?? STATES[bars.state[i]].tone;
}

export const inkOn = (theme, tone) =>
  PALE_TONES.includes(tone) ? theme.text : tone === "waiting" ? "#1b2230" : "#fff";

export function showLegend(data) {
  const { label, state } = data.bars;
  const examples = new Map();
  for (let i = 0; i < label.length; i++) examples.set(label[i] * STATES.length + state[i], i);
  const tones = new Set([...examples.values()].map((i) => toneOf(data, i)));
  const occurs = ({ tone }, state) => tones.has(tone) || data.lanes.some((lane) => lane.shares[state]?.some(Boolean));
  for (const { tone, name } of [...STATES, ...OTHER_KEYS].filter(occurs)) {
    const key = element("i", { className: "key", style: `background: var(--${tone})` });
    byId("legend").append(element("span", {}, key, name));
  }
}

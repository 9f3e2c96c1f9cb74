// The page's one selection. It lives in the address, so that Back and a pasted link work.
//
//   line               `file:line`, open in the source view
//   place, kind, name  the constructs that the timeline lights, and that the hotspots lie inside
//   from, to           the timeline's stretch, in nanoseconds
//   filter             of the table of constructs
//   function           whose callers are listed
//   search, by, upwards  what the hotspots show

const SAME_GESTURE_MS = 700;
const isFramed = window !== top; // as in a notebook, whose history is not ours
const listeners = [];
let lastGesture = null;

const parse = (hash) => Object.fromEntries(hash.includes("=") ? new URLSearchParams(hash.slice(1)) : []);
const withoutEmpty = (values) => Object.entries(values).filter(([, value]) => value !== "" && value !== undefined);

export let selection = parse(location.hash);
export const changesOf = (link) => parse(link.getAttribute("href"));
export const linkTo = (values) => `#${new URLSearchParams(values)}`.replace(/%3A|%2F/g, decodeURIComponent);
export const hasConstruct = () => Boolean(selection.place || selection.kind);
export const constructTitle = () => [selection.kind, selection.name, selection.place].filter(Boolean).join(" ");

/** Whether a site is among the selected constructs. */
export const isSelected = (site) =>
  ["place", "kind", "name"].every((key) => !selection[key] || selection[key] === site[key]);

/** Null unless the address has a stretch that makes sense. */
export function selectedStretch() {
  const [from, to] = [Number(selection.from), Number(selection.to)];
  return Number.isFinite(to - from) && from < to ? [from, to] : null;
}

/** Calls the listener whenever one of these keys changes, and by default also now. */
export function onSelection(keys, listener, now = true) {
  listeners.push({ keys, listener });
  if (now) listener();
}

function become(next) {
  const before = selection;
  selection = next;
  for (const { keys, listener } of listeners) if (keys.some((key) => before[key] !== next[key])) listener();
}

/** An empty value drops its key. Quick changes by one `gesture`, such as typing, are one step back. */
export function select(changes, gesture = null) {
  const address = linkTo(withoutEmpty({ ...selection, ...changes }));
  if (address === linkTo(selection)) return;
  const goesOn =
    gesture !== null && gesture === lastGesture?.gesture && Date.now() - lastGesture.time < SAME_GESTURE_MS;
  lastGesture = { gesture, time: Date.now() };
  if (!isFramed) history[goesOn ? "replaceState" : "pushState"](null, "", address);
  become(parse(address));
}

/** Keeps a box for text and a key equal. */
export function bindInput(input, key) {
  input.addEventListener("input", () => select({ [key]: input.value }, key));
  onSelection([key], () => (input.value = selection[key] ?? ""));
}

/** The button is pressed while the key has this value. */
export function bindToggle(button, key, value) {
  button.addEventListener("click", () => select({ [key]: selection[key] === value ? "" : value }));
  onSelection([key], () => button.setAttribute("aria-pressed", selection[key] === value));
}

addEventListener("popstate", () => {
  lastGesture = null;
  become(parse(location.hash));
});

// Elements and the tooltip. Names from a trace only ever become text nodes, or go onto the canvas.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** Children are nodes or strings; those that are false or missing are left out. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function setCurrent(node, isCurrent) {
  if (isCurrent) node.setAttribute("aria-current", "true");
  else node.removeAttribute("aria-current");
}

export function isOnScreen(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return top > -1 && bottom < innerHeight - (parseFloat(getComputedStyle(document.body).paddingBottom) || 0) + 1;
}

/** Whether a key press is the page's, and not that of the browser or of a box for text. */
export const isPlainKey = (event) =>
  !event.ctrlKey &&
  !event.metaKey &&
  !event.altKey &&
  !event.defaultPrevented &&
  !event.target.matches("input, select");

export function hideTip() {
  byId("tip").hidden = true;
}

export function showTip({ clientX, clientY }, lines) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
  tip.style.left = "0";
  const fitsBelow = clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.top = `${fitsBelow ? clientY + 16 : clientY - 8 - tip.offsetHeight}px`;
  tip.style.left = `${clamp(clientX + 12, 0, innerWidth - tip.offsetWidth - 24)}px`;
}

addEventListener("scroll", hideTip, { capture: true });

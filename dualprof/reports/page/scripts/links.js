// A link either leads to a part of the page, or changes the selection and keeps the rest of it.
import { byId, setCurrent } from "dom.js";
import { changesOf, onSelection, select, selection } from "selection.js";

const KEYS = ["line", "place", "kind", "name", "function"];
const followers = [];

/** The listener is told of each link that was followed, and of the gesture under which it may select more. */
export const onFollow = (listener) => followers.push(listener);

export function markCurrentLinks(root = document) {
  for (const link of root.querySelectorAll("a[href^='#line='], a[href^='#function=']")) {
    const isCurrent = Object.entries(changesOf(link)).every(([key, value]) => (selection[key] ?? "") === value);
    setCurrent(link, isCurrent);
  }
}

function follow(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const part = byId(link.getAttribute("href").slice(1));
  if (part) {
    part.tabIndex = -1;
    part.focus({ preventScroll: true });
    part.scrollIntoView();
    return;
  }
  const [changes, gesture, top] = [changesOf(link), Symbol(), link.getBoundingClientRect().top];
  select(changes, gesture);
  // The source view takes room, and what was clicked should stay under the pointer.
  const keepStill = () => link.checkVisibility() && scrollBy(0, link.getBoundingClientRect().top - top);
  keepStill();
  for (const listener of followers) listener({ link, changes, gesture, keepStill });
}

export function followLinks() {
  document.addEventListener("click", follow);
  onSelection(KEYS, () => markCurrentLinks());
}

// Starts the timeline, and makes it follow the selection.
import { byId, isOnScreen } from "dom.js";
import { onFollow } from "links.js";
import { constructTitle, hasConstruct, isSelected, onSelection, selectedStretch } from "selection.js";
import { showLegend } from "timeline/colours.js";
import { distanceOf, readTimeline } from "timeline/data.js";
import { bringOnScreen, listenToKeys } from "timeline/keys.js";
import { listenToPointer } from "timeline/pointer.js";
import { View } from "timeline/view.js";

/** Of the lit bars, the first that is in the view, or else the nearest; and all the lanes that have any. */
function findLit({ data, lit, start, end }) {
  const lanes = new Set();
  let [nearest, least] = [null, Infinity];
  for (const row of lit ? data.rows : []) {
    for (let bar = row.first; bar < row.last; bar++) {
      if (!lit[data.bars.label[bar]]) continue;
      lanes.add(row.lane);
      const distance = Math.max(distanceOf(data.bars, bar, (start + end) / 2) - (end - start) / 2, 0);
      if (distance < least) [nearest, least] = [{ row, bar }, distance];
    }
  }
  return { nearest, lanes };
}

function light(view) {
  const { labels, bars } = view.data;
  const lit = labels.map(isSelected);
  view.lit = hasConstruct() && lit.includes(true) ? lit : null;
  view.remark = hasConstruct() && !view.lit ? `This timeline draws no span of ${constructTitle()}.` : "";
  if (view.cursor && !view.lit?.[bars.label[view.cursor.bar]]) view.cursor = null;
  Object.assign(byId("highlight"), { hidden: !hasConstruct(), textContent: `✕ ${constructTitle()}` });
  const { nearest, lanes } = findLit(view);
  view.nearestLit = nearest;
  if (nearest && ![...lanes].some((lane) => lane.open)) view.open(lanes, true);
  if (!hasConstruct()) pin(view, false);
  view.redraw();
}

function pin(view, isPinned) {
  const timeline = byId("timeline");
  if (timeline.classList.contains("pinned") === isPinned) return;
  timeline.classList.toggle("pinned", isPinned);
  byId("pin").setAttribute("aria-pressed", isPinned);
  view.resize();
}

/** What gets the focus, or is led to, must not lie under a pinned timeline. */
function keepClear() {
  const timeline = byId("timeline");
  const isStuck = getComputedStyle(timeline).position === "sticky";
  document.documentElement.style.setProperty("--pinned", `${isStuck ? timeline.offsetHeight + 8 : 0}px`);
}

function bringSpansIntoView(view, { link, changes, gesture, keepStill }) {
  if (!("place" in changes) || !view.lit) return;
  view.resize();
  const isInPane = link.closest("#source");
  if (!isOnScreen(byId("highlight")) || !isOnScreen(byId("lanes"))) {
    if (byId("pin").checkVisibility()) {
      pin(view, true);
      keepClear();
      keepStill();
      if (!isInPane) link.scrollIntoView({ block: "nearest" });
    } else {
      bringOnScreen(view);
    }
  }
  const { row, bar } = (view.nearestLit = findLit(view).nearest);
  view.reveal(row, bar);
  view.commit(gesture);
}

export async function showTimeline() {
  const data = await readTimeline();
  showLegend(data);
  byId("expand").hidden = !data.rows.length;
  const view = new View(data);
  listenToPointer(view);
  listenToKeys(view);
  onSelection(["from", "to"], () => view.show(...(selectedStretch() ?? [data.start, data.end])));
  onSelection(["place", "kind", "name"], () => light(view));
  onFollow((followed) => bringSpansIntoView(view, followed));
  byId("pin").addEventListener("click", () => pin(view, !byId("timeline").classList.contains("pinned")));
  byId("lanes").addEventListener("scroll", () => view.redraw());
  addEventListener("scroll", () => (view.pointer = null));
  const fit = () => {
    const { clientWidth, clientHeight } = byId("lanes");
    if (clientWidth !== view.width || clientHeight !== view.height) view.resize();
    keepClear();
  };
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(byId("timeline"));
  addEventListener("resize", () => view.resize());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => view.resize());
  view.draw();
}

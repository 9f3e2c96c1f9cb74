// What the keys and the buttons do to the timeline.
import { byId, clamp, isOnScreen, isPlainKey } from "dom.js";
import { barAt, endOf } from "timeline/data.js";

/** The middle of what is in sight of the cursor's bar, or else of the view. */
function focusedTime({ data, cursor, start, end }) {
  const [from, to] = cursor ? [data.bars.start[cursor.bar], endOf(data.bars, cursor.bar)] : [start, end];
  return from > end || to < start ? (start + end) / 2 : (Math.max(from, start) + Math.min(to, end)) / 2;
}

function putCursor(view, row, bar) {
  view.cursor = { row, bar };
  view.reveal(row, bar);
}

function stepAlong(view, step) {
  if (!view.cursor) return view.move((step * view.plot) / 8);
  const { row, bar } = view.cursor;
  putCursor(view, row, clamp(bar + step, row.first, row.last - 1));
}

/** Without a cursor, this starts at the selected construct if there is one. */
function stepAcross(view, step) {
  const { rows, bars } = view.data;
  if (!view.cursor && view.nearestLit) return putCursor(view, view.nearestLit.row, view.nearestLit.bar);
  const row = rows[clamp(view.cursor ? rows.indexOf(view.cursor.row) + step : 0, 0, rows.length - 1)];
  if (row) putCursor(view, row, barAt(bars, row, focusedTime(view)));
}

export function listenToKeys(view) {
  const zoomIn = () => view.zoom(0.5, focusedTime(view));
  const zoomOut = () => view.zoom(2, focusedTime(view));
  const fit = () => view.fit();
  const anywhere = { "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: fit };
  const onCanvas = {
    ArrowLeft: () => stepAlong(view, -1),
    ArrowRight: () => stepAlong(view, 1),
    ArrowUp: () => stepAcross(view, -1),
    ArrowDown: () => stepAcross(view, 1),
  };
  const onCursor = {
    Enter: () => view.choose(view.cursor.bar),
    z: () => view.zoomTo(view.cursor.bar),
    Escape: () => (view.cursor = null),
  };
  function press(event, action) {
    if (!action || !isPlainKey(event)) return;
    event.preventDefault();
    action();
    view.commit("keys");
    view.redraw();
    if (!isOnScreen(byId("lanes"))) bringOnScreen(view);
  }
  addEventListener("keydown", (event) => {
    if (event.key === "t" && isPlainKey(event)) bringOnScreen(view);
    press(event, anywhere[event.key]);
  });
  view.canvas.addEventListener("keydown", (event) => {
    press(event, onCanvas[event.key] ?? (view.cursor && (onCursor[event.key] ?? onCursor[event.key.toLowerCase()])));
  });
  for (const [id, action] of Object.entries({ "zoom-in": zoomIn, "zoom-out": zoomOut, "zoom-reset": fit })) {
    byId(id).addEventListener("click", () => {
      action();
      view.commit();
    });
  }
  byId("expand").addEventListener("click", () => view.open(view.data.lanes, !view.hasOpenLanes));
}

/** The focus comes along, so that it is not left out of sight. */
export function bringOnScreen(view) {
  byId("timeline").scrollIntoView({ block: "nearest" });
  view.canvas.focus({ preventScroll: true });
}

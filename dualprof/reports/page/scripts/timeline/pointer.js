// What the pointer does to the timeline.
import { clamp } from "dom.js";

const LEAST_DRAG = 5; // pixels; less is a click that slipped
const DOUBLE_CLICK_MS = 250;
const WHEEL_PAUSE_MS = 150;

function listenToDrags(view, onClick) {
  const { canvas } = view;
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    const { x } = view.pointOf(event);
    drag = { x, marks: event.shiftKey, canMove: x >= view.gutter, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const point = view.pointOf(event);
    if (drag?.canMove && Math.abs(point.x - drag.x) >= LEAST_DRAG) drag.hasMoved = true;
    view.hover(drag?.hasMoved ? null : event);
    canvas.style.cursor = point.x < view.gutter || view.find(point).bar >= 0 ? "pointer" : "";
    if (!drag?.hasMoved) return;
    if (drag.marks) {
      view.dragged = [drag.x, clamp(point.x, view.gutter, view.width)].sort((a, b) => a - b);
      view.redraw();
    } else {
      view.move(drag.x - point.x);
      drag.x = point.x;
    }
  });
  canvas.addEventListener("pointerup", (event) => drag && !drag.hasMoved && !drag.marks && onClick(event));
  canvas.addEventListener("lostpointercapture", () => {
    const [from, to] = view.dragged ?? [0, 0];
    if (to - from >= LEAST_DRAG) view.show(view.timeOf(from), view.timeOf(to));
    drag = view.dragged = null;
    view.commit();
    view.redraw();
  });
  canvas.addEventListener("pointerleave", () => view.hover(null));
}

/** The wheel alone scrolls, as it does elsewhere. A pinch comes as a wheel with Ctrl. */
function listenToWheel(view) {
  let pause;
  function turn(event) {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= 2 * Math.abs(event.deltaY)) return view.hover(null);
    event.preventDefault();
    const unit = event.deltaMode ? 30 : 1;
    const time = view.timeOf(Math.max(view.pointOf(event).x, view.gutter));
    if (zooms) view.zoom(Math.exp(clamp(event.deltaY * unit, -100, 100) / 200), time);
    else view.move(event.deltaX * unit);
    clearTimeout(pause);
    pause = setTimeout(() => view.commit("wheel"), WHEEL_PAUSE_MS);
  }
  view.canvas.addEventListener("wheel", turn, { passive: false });
}

export function listenToPointer(view) {
  let pending;
  listenToWheel(view);
  listenToDrags(view, (event) => {
    const point = view.pointOf(event);
    const { lane, row, bar } = view.find(point);
    clearTimeout(pending);
    if (point.x < view.gutter) return lane && view.open([lane], !lane.open);
    view.cursor = bar >= 0 ? { row, bar } : null;
    // Opening the source would move the timeline from under a second click.
    if (bar >= 0) pending = setTimeout(() => view.choose(bar), DOUBLE_CLICK_MS);
  });
  view.canvas.addEventListener("dblclick", (event) => {
    const point = view.pointOf(event);
    const { bar } = view.find(point);
    clearTimeout(pending);
    if (bar >= 0) view.zoomTo(bar);
    else if (point.x >= view.gutter) view.zoom(0.25, view.timeOf(point.x));
    view.commit();
  });
}

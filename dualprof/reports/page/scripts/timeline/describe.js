// What lies at a point of the timeline, in words.
import { activity } from "timeline/activity.js";
import { describeArrow } from "timeline/arrows.js";
import { LOCKED_OUT, STATES, omits, ownOf } from "timeline/data.js";
import { duration, moment, size } from "units.js";

const DIRECTIONS = { upload: "to the device", download: "to the host", device_copy: "within devices" };
const WITH_THEIR_TASKS = ["parallel", "teams", "range"];

const momentIn = (view, time) => moment(time, (view.end - view.start) / view.plot);

export function describeBar(view, bar) {
  const { bars, labels } = view.data;
  const { span, title, kind, name, location } = labels[bars.label[bar]];
  const [own, bytes] = [duration(ownOf(bars, bar)), bars.bytes[bar]];
  const hasTasks = bars.notOwn[bar] > 0 && !WITH_THEIR_TASKS.includes(span) && span !== "implicit_task";
  return [
    `${title} ${name}`.trim(),
    kind && location,
    `${duration(bars.length[bar])}, from ${momentIn(view, bars.start[bar])}`,
    bars.state[bar] === LOCKED_OUT
      ? `${own} of it waiting to acquire`
      : hasTasks && `${own} without the tasks that ran inside it`,
    [bytes && size(bytes), DIRECTIONS[span]].filter(Boolean).join(" "),
  ];
}

export function describePoint(view, point) {
  const { lane, bar } = view.find(point);
  const time = view.timeOf(point.x);
  const arrow = point.x >= view.gutter && describeArrow(view, point);
  if (arrow || !lane) return arrow || null;
  if (point.x < view.gutter) return [lane.title, lane.detail];
  if (bar >= 0) return describeBar(view, bar);
  if (bar === -1) return omits(view.data, lane, time, time) ? ["spans too short to fit in this page"] : null;
  const [from, to] = [point.x, point.x + 1].map((x) => Math.min(view.timeOf(x), view.end - 1e-3));
  const shares = activity(view.data, lane, from, Math.max(to, from + 1e-3), 1).map(([share]) =>
    Math.round(100 * share),
  );
  const lines = STATES.map((state, index) => shares[index] && `${shares[index]}% ${state.name}`).filter(Boolean);
  return [`${lane.title} at ${momentIn(view, from)}`, ...(lines.length ? lines : ["nothing recorded"])];
}

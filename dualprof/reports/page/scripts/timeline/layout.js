// Where lanes and rows lie, from the top of all lanes.

export const AXIS = 22;
export const ROW = 17;
export const HATCH = 8;

/** Sets each lane's `top`, `band` and `height`, and gives the whole height. */
export function layOut(lanes) {
  const band = lanes.length <= 8 ? 26 : lanes.length <= 40 ? 16 : 12;
  let top = AXIS;
  lanes.forEach((lane, index) => {
    lane.leads = lane.group !== lanes[index - 1]?.group;
    lane.top = top += lane.leads && index && lanes[index + 1]?.group === lane.group ? 5 : 0;
    // A device's bars say all that its band would.
    lane.band = lane.open && lane.device && lane.exact ? 0 : band;
    lane.height = lane.band + (lane.open ? lane.rows.length * ROW + lane.thinned * HATCH : 0);
    top += lane.height + (lane.open ? 8 : 2);
  });
  return top;
}

export const topOf = ({ lane, depth }) => lane.top + lane.band + 1 + depth * ROW;
export const depthAt = (lane, y) => Math.floor((y - lane.top - lane.band - 1) / ROW);

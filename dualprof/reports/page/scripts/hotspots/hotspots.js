// Starts the flame graph and the hotspots, and makes them and the source's figures follow the selection.
import { byId } from "dom.js";
import { Flame } from "hotspots/flame.js";
import { readProfile, sumBy, weigh } from "hotspots/profile.js";
import { listCallers, listHotspots } from "hotspots/table.js";
import { calleeTree, callerTree } from "hotspots/trees.js";
import {
  bindInput,
  bindToggle,
  constructTitle,
  hasConstruct,
  isSelected,
  onSelection,
  selectedStretch,
  selection,
} from "selection.js";
import { partsOf, setLineTimes } from "source/pane.js";
import { duration, stretch } from "units.js";

const SCOPE = ["place", "kind", "name", "from", "to"];
const FEW_STEPS = 20;

function scopeInWords(profile, times) {
  const isRough = times && times[1] - times[0] < FEW_STEPS * profile.step;
  const parts = [
    hasConstruct() && `inside ${constructTitle()}`,
    times && `from ${stretch(...times)}`,
    isRough && `(estimated from steps of ${duration(profile.step)})`,
  ];
  return parts.filter(Boolean).join(" ");
}

function timesOfLines(profile, scope) {
  const byFile = new Map();
  let hottest = 0;
  for (const row of sumBy(profile, "place")) {
    const [name, line] = partsOf(row.nodes[0].place);
    if (!name) continue;
    if (!byFile.has(name)) byFile.set(name, new Map());
    byFile.get(name).set(line, row);
    hottest = Math.max(hottest, row.self);
  }
  return { byFile, hottest, scope };
}

export async function showHotspots() {
  const [profile, flame] = [await readProfile(), new Flame()];
  let whole = 0;
  const drawFlame = () => flame.show(selection.upwards ? callerTree(profile, selection.function) : calleeTree(profile));
  onSelection(SCOPE, () => {
    const times = selectedStretch();
    const scope = scopeInWords(profile, times);
    whole = weigh(profile, hasConstruct() ? isSelected : null, ...(times ?? []));
    byId("scope").textContent = `${duration(whole)} of CPU time ${scope || "in the whole run"}`;
    byId("whole-run").hidden = !scope;
    setLineTimes(timesOfLines(profile, scope));
  });
  onSelection([...SCOPE, "upwards"], drawFlame);
  onSelection(["function"], () => (selection.upwards || !selection.function ? drawFlame() : flame.recolour()), false);
  onSelection(["search"], () => flame.recolour(), false);
  onSelection([...SCOPE, "by", "search"], () => listHotspots(profile, whole));
  onSelection([...SCOPE, "function"], () => listCallers(profile));
  byId("hot").addEventListener("sort", () => listHotspots(profile, whole));
  bindInput(byId("search"), "search");
  bindToggle(byId("upwards"), "upwards", "1");
  bindToggle(byId("by-line"), "by", "line");
}

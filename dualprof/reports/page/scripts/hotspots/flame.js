// The flame graph, with its root at the top.
import { byId, hideTip, showTip } from "dom.js";
import { costliestPlace } from "hotspots/profile.js";
import { select, selection } from "selection.js";
import { matcher } from "tables.js";
import { duration, percent } from "units.js";
import { flamegraph, select as selectElement } from "vendor/flame-graph.js";

const ROW = 19;
const NARROWEST = 1 / 300;
const [CHOSEN, FOUND, GREY] = ["#8fb2ff", "#e59be0", "#d3d8e0"];

/** A function keeps its colour wherever it is. */
function warmColour(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 7);
  return `hsl(${14 + (hash % 32)} 92% ${68 + (hash % 11)}%)`;
}

export const describe = ({ name, module }, nodes) =>
  [name, module, ...new Set(nodes.map((node) => node.place))].join(" ");

function colourOf({ data: box }) {
  if (!box.function) return GREY;
  if (selection.search && matcher(selection.search)(describe(box.function, box.nodes))) return FOUND;
  if (box.name === selection.function) return CHOSEN;
  return box.function.isLibrary || selection.search ? GREY : warmColour(box.name);
}

export class Flame {
  element = byId("flame");

  constructor() {
    this.element.addEventListener("pointermove", (event) => showTip(event, this.describe(event.target)));
    this.element.addEventListener("pointerleave", hideTip);
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(this.element);
  }

  describe(target) {
    const box = target.matches("rect") && selectElement(target.parentNode).datum().data;
    if (!box) return null;
    const time = `${duration(box.value)}, ${percent(box.value / this.tree.value)}`;
    return [box.name, box.function && (costliestPlace(box.nodes) || box.function.module), time];
  }

  choose(box) {
    const line = box.function && costliestPlace(box.nodes);
    // In the view of callers, the selected function is the root, and stays so.
    select({ ...(line && { line }), ...(!selection.upwards && { function: box.function?.name }) });
  }

  show(tree) {
    this.tree = tree;
    this.element.replaceChildren();
    this.element.hidden = !tree.value;
    this.chart = null;
    if (!tree.value) return;
    this.chart = flamegraph()
      .width(this.element.clientWidth)
      .cellHeight(ROW)
      .inverted(true)
      .minFrameSize(1)
      .transitionDuration(0)
      .tooltip(Object.assign(() => {}, { show() {}, hide() {} })) // ours serves the whole page
      .setColorMapper(colourOf)
      .onClick((node) => {
        this.fitHeight(node.depth, node.data);
        this.choose(node.data);
      });
    selectElement(this.element).datum(tree).call(this.chart.height(ROW));
    this.fitHeight(0, tree);
  }

  /** To the rows that have boxes wide enough to point at, when one box has the whole width. */
  fitHeight(depth, widest) {
    const rowsOf = (box) => (box.value < widest.value * NARROWEST ? 0 : 1 + Math.max(0, ...box.children.map(rowsOf)));
    this.element.firstChild.setAttribute("height", (depth + rowsOf(widest)) * ROW);
  }

  fit() {
    const width = this.element.clientWidth;
    if (this.chart && width !== this.chart.width()) this.chart.width(width).update();
  }

  recolour() {
    this.chart?.update();
  }
}

// The samples, as profile.py packs them, and their sums for a selection.
//
// A node is a line in a tree of calls, and comes after its parent. A context is a node inside some constructs, and has
// a cell for each step of time in which it was sampled.
import { unpack } from "packing.js";

/** Pairs of a key and its items. The browsers of many clusters are too old for Map.groupBy. */
export function groupsOf(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return [...groups];
}

/** With all its fields from the start, since there may be a hundred thousand. */
function newNode(parent, line) {
  const { function: called, place } = line;
  return {
    parent,
    children: [],
    line,
    function: called,
    place,
    isOutermost: null,
    self: NaN,
    kernel: NaN,
    idle: NaN,
    total: NaN,
  };
}

export async function readProfile() {
  const data = await unpack("profile");
  const functions = data.functions.map(([name, module, isLibrary]) => ({ name, module, isLibrary }));
  const lines = data.lines.map(([index, place]) => ({ function: functions[index], place }));
  const root = { children: [] };
  const nodes = [];
  data.columns.parent.forEach((parent, index) => {
    const line = lines[data.columns.line[index]];
    nodes.push(newNode(nodes[parent], line));
    (nodes[parent] ?? root).children.push(nodes[index]);
  });
  markOutermost(root);
  const sites = data.sites.map(([kind, name, place]) => ({ kind, name, place }));
  return { ...data, nodes, roots: root.children, sites };
}

/** In a recursion, a total counts only the outermost call. */
function markOutermost(root) {
  const open = new Map(); // how often each function, line and place is on the path
  const count = (key, step) => open.set(key, (open.get(key) ?? 0) + step).get(key);
  const stack = [...root.children];
  while (stack.length) {
    const node = stack.pop();
    const step = node.isOutermost ? -1 : 1; // Each is on the stack twice: to be entered, and to be left.
    const called = count(node.function, step);
    const line = count(node.line, step);
    const place = count(node.place, step);
    if (node.isOutermost) continue;
    node.isOutermost = { function: called === 1, line: line === 1, place: place === 1 };
    stack.push(node);
    for (const child of node.children) stack.push(child);
  }
}

/** Sets each node's `self`, `kernel`, `idle` and `total`, and gives all the CPU time. `isInside` may be null. */
export function weigh(profile, isInside, start = -Infinity, end = Infinity) {
  const { nodes, columns } = profile;
  const counts = profile.scopes.map((sites) => !isInside || sites.some((site) => isInside(profile.sites[site])));
  const [from, to] = [start / profile.step, end / profile.step];
  for (const node of nodes) node.self = node.kernel = node.idle = node.total = 0;
  for (let context = 0, last = 0; context < columns.node.length; context++) {
    const node = nodes[columns.node[context]];
    const first = last;
    last += columns.cells[context];
    for (let cell = first; cell < last && counts[columns.scope[context]]; cell++) {
      const overlap = Math.max(Math.min(columns.step[cell] + 1, to) - Math.max(columns.step[cell], from), 0);
      node.self += overlap * columns.cpu[cell];
      node.kernel += overlap * columns.kernel[cell];
      node.idle += overlap * columns.idle[cell];
    }
  }
  for (const node of nodes.toReversed()) {
    node.total += node.self;
    if (node.parent) node.parent.total += node.total;
  }
  return profile.roots.reduce((sum, node) => sum + node.total, 0);
}

/** The line that stands for some nodes: own time decides, and failing that time in calls. */
export function costliestPlace(nodes) {
  const weights = new Map();
  for (const { place, self, idle, total } of nodes) {
    weights.set(place, (weights.get(place) ?? 0) + (self + idle / 1000) * 2 ** 20 + total);
  }
  return [...weights].reduce((best, next) => (next[1] > best[1] ? next : best), ["", 0])[0];
}

/** The sums by "function", "line" or "place", with the nodes of each. */
export function sumBy(profile, key) {
  const weighed = profile.nodes.filter((node) => node.total || node.idle);
  return groupsOf(weighed, (node) => node[key]).map(([, nodes]) => {
    const row = { function: nodes[0].function, nodes, self: 0, kernel: 0, idle: 0, total: 0 };
    for (const node of nodes) {
      row.self += node.self;
      row.kernel += node.kernel;
      row.idle += node.idle;
      if (node.isOutermost[key]) row.total += node.total;
    }
    return row;
  });
}

/** The outermost calls of the functions of a name. */
export const callsOf = (profile, name) =>
  profile.nodes.filter((node) => node.total && node.function.name === name && node.isOutermost.function);

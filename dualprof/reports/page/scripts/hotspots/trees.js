// The trees that the flame graph draws. Calls of one function from one caller are one box.
import { callsOf, groupsOf } from "hotspots/profile.js";

const NARROWEST = 1 / 5000; // of the whole
const DEEPEST = 200;

/** An item is a node and its weight, and `next` gives the items of the next row. */
function boxes(items, next, least, depth = 0) {
  if (depth === DEEPEST) return [];
  return groupsOf(items, (item) => item.node.function)
    .map(([called, own]) => ({ called, own, value: own.reduce((sum, item) => sum + item.weight, 0) }))
    .filter(({ value }) => value > least)
    .sort((a, b) => b.value - a.value)
    .map(({ called, own, value }) => ({
      name: called.name,
      function: called,
      value,
      nodes: own.map((item) => item.node),
      children: boxes(own.flatMap(next), next, least, depth + 1),
    }));
}

function tree(name, items, next) {
  const value = items.reduce((sum, item) => sum + item.weight, 0);
  return { name, value, children: boxes(items, next, value * NARROWEST) };
}

const withTotal = (node) => ({ node, weight: node.total });

export const calleeTree = (profile) =>
  tree("all", profile.roots.map(withTotal), ({ node }) => node.children.map(withTotal));

/** Of one function; or without a name, of all code by its own time. */
export function callerTree(profile, name) {
  const withSelf = () => profile.nodes.filter((node) => node.self).map((node) => ({ node, weight: node.self }));
  const items = name ? callsOf(profile, name).map(withTotal) : withSelf();
  const next = ({ node, weight }) => (node.parent ? [{ node: node.parent, weight }] : []);
  return tree(name ? `callers of ${name}` : "callers, by own time", items, next);
}

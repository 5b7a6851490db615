// Updating the page without rebuilding it: laying out new text is most of the cost of a step.
import { leaves } from "./shapes.js";

/** Returns a function that gives `parent` these children, each the markup of one element. */
export function patcher(parent) {
  let shown = [];
  return (children) => {
    const spare = new Map();
    for (const { source, node } of shown) spare.set(source, [...(spare.get(source) ?? []), node]);
    shown = leaves(children).map((source) => ({ source, node: spare.get(source)?.shift() }));
    for (const nodes of spare.values()) for (const node of nodes) node.remove();

    const missing = shown.filter(({ node }) => !node);
    const scratch = parent.cloneNode(false);
    scratch.innerHTML = missing.map(({ source }) => source).join("");
    for (const [i, node] of [...scratch.children].entries()) missing[i].node = node;

    let next = parent.firstChild;
    for (const { node } of shown) {
      if (node === next) next = node.nextSibling;
      else parent.insertBefore(node, next);
    }
  };
}

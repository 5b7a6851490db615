// Updating the page without rebuilding it: new nodes, and new text above all, are most of the cost
// of a step. A shape takes over the node of the shape that had its place in the nested lists.
// A slot holds a node, the shape that it shows, and its children's slots, nested as the shapes are.

const slotFor = (node) => ({ node, shape: null, slots: null, lastShown: null });

function sameKind(a, b) {
  if (typeof a === "string" || typeof b === "string") return typeof a === typeof b;
  if (a.name !== b.name || a.keys.length !== b.keys.length) return false;
  for (let i = 0; i < a.keys.length; i++) if (a.keys[i] !== b.keys[i]) return false;
  return true;
}

const blankNode = (parent, shape) =>
  typeof shape === "string" ? new Text() : document.createElementNS(parent.namespaceURI, shape.name);

function updateNode(slot, shape) {
  const { node, shape: old } = slot;
  slot.shape = shape;
  if (typeof shape === "string") {
    node.data = shape;
    return;
  }
  const { keys, values, children } = shape;
  for (let i = 0; i < keys.length; i++) {
    if (!old || values[i] !== old.values[i]) node.setAttribute(keys[i], values[i]);
  }
  if (children.length || slot.slots) showChildren(slot, children);
}

function discard(slot) {
  if (Array.isArray(slot)) slot.forEach(discard);
  else slot?.node.remove();
}

function showList(parent, shapes, old) {
  const list = Array.isArray(old) ? old : [];
  if (old && list !== old) discard(old);
  while (list.length > shapes.length) discard(list.pop());
  for (let i = 0; i < shapes.length; i++) {
    list[i] = (Array.isArray(shapes[i]) ? showList : showShape)(parent, shapes[i], list[i]);
  }
  return list;
}

function showShape(parent, shape, old) {
  const fits = shape && old?.shape && sameKind(old.shape, shape);
  if (!fits) discard(old);
  if (!shape) return null;
  const slot = fits ? old : slotFor(blankNode(parent.node, shape));
  if (shape !== slot.shape) updateNode(slot, shape);
  if (!fits) {
    const { node, lastShown } = parent;
    node.insertBefore(slot.node, lastShown ? lastShown.nextSibling : node.firstChild);
  }
  parent.lastShown = slot.node;
  return slot;
}

function showChildren(parent, shapes) {
  parent.lastShown = null;
  parent.slots = showList(parent, shapes, parent.slots);
}

/** Returns a function that gives `node` these shapes as its children. */
export function patcher(node) {
  const slot = slotFor(node);
  return (shapes) => showChildren(slot, shapes);
}

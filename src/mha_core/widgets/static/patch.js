// Updating the page without rebuilding it: new nodes, and new text above all, are most of the cost
// of a step. A shape takes over the node of the shape that had its place in the nested lists.

function sameKind(a, b) {
  if (a.name !== b.name || a.keys.length !== b.keys.length) return false;
  for (let i = 0; i < a.keys.length; i++) if (a.keys[i] !== b.keys[i]) return false;
  return true;
}

function setContent(node, markup) {
  const plain = !/[<&]/.test(markup) && node.childNodes.length === 1 && !node.firstElementChild;
  if (plain) node.firstChild.data = markup;
  else node.innerHTML = markup;
}

function updateNode(slot, shape) {
  const { node, shape: old } = slot;
  if (shape === old) return;
  for (let i = 0; i < shape.keys.length; i++) {
    if (shape.values[i] !== old?.values[i]) node.setAttribute(shape.keys[i], shape.values[i]);
  }
  if (shape.children) {
    slot.showChildren ??= patcher(node);
    slot.showChildren(shape.children);
  } else if (shape.markup !== (old?.markup ?? "")) setContent(node, shape.markup);
  slot.shape = shape;
}

function discard(slot) {
  if (Array.isArray(slot)) slot.forEach(discard);
  else slot?.node.remove();
}

/** Returns a function that gives `parent` these shapes as its children. */
export function patcher(parent) {
  let [slots, previous] = []; // the slots are nested as the shapes are

  function showList(shapes, old) {
    const list = Array.isArray(old) ? old : [];
    if (list !== old) discard(old);
    while (list.length > shapes.length) discard(list.pop());
    for (let i = 0; i < shapes.length; i++) list[i] = show(shapes[i], list[i]);
    return list;
  }

  function show(shape, old) {
    if (Array.isArray(shape)) return showList(shape, old);
    const fits = shape && old?.shape && sameKind(old.shape, shape);
    if (!fits) discard(old);
    if (!shape) return undefined;
    const slot = fits ? old : { node: document.createElementNS(parent.namespaceURI, shape.name) };
    updateNode(slot, shape);
    if (!fits) parent.insertBefore(slot.node, previous ? previous.nextSibling : parent.firstChild);
    previous = slot.node;
    return slot;
  }

  return (shapes) => {
    previous = undefined;
    slots = showList(shapes, slots);
  };
}

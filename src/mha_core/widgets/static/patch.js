// Updating the page without rebuilding it: new nodes, and new text above all, are most of the cost
// of a step. A shape takes over the node of the shape that had its place in the nested lists.

function sameKind(a, b) {
  const [keys, others] = [Object.keys(a.attributes), Object.keys(b.attributes)];
  return (
    a.name === b.name && keys.length === others.length && keys.every((key, i) => key === others[i])
  );
}

function setContent(node, markup) {
  const plain = !/[<&]/.test(markup) && node.childNodes.length === 1 && !node.firstElementChild;
  if (plain) node.firstChild.data = markup;
  else node.innerHTML = markup;
}

function updateNode(slot, shape) {
  const { node, shape: old } = slot;
  if (shape === old) return;
  for (const key in shape.attributes) {
    if (shape.attributes[key] !== old?.attributes[key])
      node.setAttribute(key, shape.attributes[key]);
  }
  if (shape.children) {
    slot.showChildren ??= patcher(node);
    slot.showChildren(shape.children);
  } else if (shape.markup !== (old?.markup ?? "")) setContent(node, shape.markup);
  slot.shape = shape;
}

/** Returns a function that gives `parent` these shapes as its children. */
export function patcher(parent) {
  let slots = new Map();
  return (shapes) => {
    const spare = slots;
    let previous;
    slots = new Map();

    function show(shape, place) {
      if (Array.isArray(shape)) {
        for (let i = 0; i < shape.length; i++) if (shape[i]) show(shape[i], `${place}.${i}`);
        return;
      }
      let slot = spare.get(place);
      if (slot && sameKind(slot.shape, shape)) spare.delete(place);
      else slot = { node: document.createElementNS(parent.namespaceURI, shape.name) };
      updateNode(slot, shape);
      if (!slot.node.parentNode)
        parent.insertBefore(slot.node, previous ? previous.nextSibling : parent.firstChild);
      previous = slot.node;
      slots.set(place, slot);
    }

    show(shapes, "");
    for (const { node } of spare.values()) node.remove();
  };
}

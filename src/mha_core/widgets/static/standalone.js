// This file is one expression, which the page calls.
// It runs a widget's module with a model that needs no kernel.
(async (el, state) => {
  const listeners = {};
  const model = {
    get: (name) => state[name],
    set(name, value) {
      state[name] = value;
      listeners[`change:${name}`]?.();
    },
    on: (event, listener) => (listeners[event] = listener),
    save_changes() {},
  };
  const module = await import(
    `data:text/javascript;charset=utf-8,${encodeURIComponent(state._esm)}`
  );
  module.default.render({ model, el });
})

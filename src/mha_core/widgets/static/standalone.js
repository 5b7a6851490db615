// This file is one expression, which the page calls.
// It runs a widget's module with a model that needs no kernel.
(async (el, state) => {
  const listeners = {};
  const changed = {};
  const model = {
    get: (name) => state[name],
    set(name, value) {
      state[name] = value;
      changed[name] = value;
      listeners[`change:${name}`]?.();
    },
    on: (event, listener) => (listeners[event] = listener),
    save_changes: () => el.dispatchEvent(new CustomEvent("mha-changed", { detail: changed })),
  };
  // With these two events, the speaker's window and the hall's share their settings.
  el.addEventListener("mha-set", ({ detail }) => {
    for (const [name, value] of Object.entries(detail)) model.set(name, value);
  });
  // Paper cannot be stepped through, so a figure that waits at its first stage prints its last.
  addEventListener("beforeprint", () => {
    if (!state.stage || state.stage !== state._data.stages[0]) return;
    model.set("stage", state._data.stages.at(-1));
    addEventListener("afterprint", () => model.set("stage", state._data.stages[0]), { once: true });
  });
  const module = await import(
    `data:text/javascript;charset=utf-8,${encodeURIComponent(state._esm)}`
  );
  module.default.render({ model, el });
})

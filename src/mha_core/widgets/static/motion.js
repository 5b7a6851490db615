// A number that glides to its target, unless the reader has asked for reduced motion.

const GLIDE_MS = 700;

/** `towards(target)` gives the number now, and asks for `redraw` until they meet. */
export function glider(redraw) {
  const reduced = matchMedia("(prefers-reduced-motion: reduce)");
  let [from, to, now, start, frame] = [];
  return {
    towards(target) {
      if (target === now && target === to) return now;
      if (target !== to) [from, to, start] = [now ?? target, target, performance.now()];
      const part = reduced.matches ? 1 : (performance.now() - start) / GLIDE_MS;
      now = part >= 1 || from === to ? to : from + (to - from) * part;
      cancelAnimationFrame(frame);
      if (now !== to) frame = requestAnimationFrame(redraw);
      return now;
    },
    finish() {
      from = to;
      redraw();
    },
  };
}

import { listenToKeys } from "deck/keys.js";
import { watchLayout } from "deck/layout.js";
import { go, place, show } from "deck/place.js";
import { listenToPointers } from "deck/pointer.js";
import { linkWindows } from "deck/speaker.js";

function addressed() {
  const number = Number(location.hash.slice(1));
  return { slide: Number.isInteger(number) ? number - 1 : place.slide };
}

watchLayout();
listenToKeys();
listenToPointers();
linkWindows();
addEventListener("hashchange", () => go(addressed()));
show(addressed());

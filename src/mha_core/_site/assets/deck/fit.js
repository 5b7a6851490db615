// Content that is too large is shrunk, never cut off: the pictures first, and then the text.
const SMALLEST_PICTURE = 160; // px high
const SMALLEST_WIDGET = 0.6; // of its full size

function limitPictures(content, height) {
  content.style.setProperty("--picture-height", `${height}px`);
  // A widget would rearrange in a smaller box, so it is scaled instead.
  for (const widget of content.querySelectorAll(".widget")) {
    const scale = Math.min(Math.max(height / widget.offsetHeight, SMALLEST_WIDGET), 1);
    widget.style.setProperty("--shrink", scale);
    widget.style.setProperty("--saved", `${(1 - scale) * widget.offsetHeight}px`);
  }
}

// Panels that their columns have squeezed would differ in scale.
const isSqueezed = (panel) =>
  panel.offsetWidth + 2 < parseFloat(panel.style.width) * parseFloat(getComputedStyle(panel).fontSize);

export function fit(content) {
  const panels = [...content.querySelectorAll(".mha-panel")];
  const box = content.parentElement;
  let [fitting, tooHigh] = [SMALLEST_PICTURE, box.clientHeight];
  const fitsWith = (height) => {
    limitPictures(content, height);
    return content.offsetHeight <= box.clientHeight && !panels.some(isSqueezed);
  };
  if (!fitsWith(tooHigh)) {
    while (tooHigh - fitting > 2) {
      const middle = (fitting + tooHigh) / 2;
      if (fitsWith(middle)) fitting = middle;
      else tooHigh = middle;
    }
    limitPictures(content, fitting);
  }
  const room = Math.min(box.clientHeight / content.offsetHeight, box.clientWidth / content.scrollWidth);
  content.style.setProperty("--fit", Math.min(room, 1));
}

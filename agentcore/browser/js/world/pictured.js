// Tells whether the last screenshot still shows the page, which spares taking another.
import { seenShadowRoots } from "./dom.js";

const DRAWS_BY_ITSELF = "canvas, video, iframe, frame, embed, object";
const isRunning = ({ playState }) => playState === "running";
let isUnchanged = false;
const firstChange = new MutationObserver(noteChange);

function noteChange() {
  isUnchanged = false;
  firstChange.disconnect();
}

for (const type of ["scroll", "resize", "input", "toggle"]) addEventListener(type, noteChange, true);
for (const type of ["load", "animationstart", "transitionrun"]) document.addEventListener(type, noteChange, true);

export function notePictured() {
  const roots = [document, ...seenShadowRoots];
  isUnchanged = roots.every((root) => !root.querySelector(DRAWS_BY_ITSELF) && !root.getAnimations().some(isRunning));
  for (const root of roots) firstChange.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
}

export const isAsPictured = () => isUnchanged;

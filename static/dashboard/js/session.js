// The session page: the timeline, the live view and the divider between them.
import { watchBrowser } from "./live/index.js";
import { followEvents } from "./timeline.js";

const page = document.querySelector("[data-session]");
const split = document.getElementById("split");
const SPLIT_KEY = "pilothouse.split";

function setSplit(percent) {
  const kept = Math.round(Math.min(Number(split.ariaValueMax), Math.max(Number(split.ariaValueMin), percent)) * 10) / 10;
  page.style.setProperty("--split", `${kept}%`);
  split.ariaValueNow = String(kept);
  localStorage.setItem(SPLIT_KEY, kept);
}

split.addEventListener("pointerdown", (event) => {
  event.preventDefault();
  split.setPointerCapture(event.pointerId);
});
split.addEventListener("pointermove", (event) => {
  if (split.hasPointerCapture(event.pointerId)) setSplit((event.clientX / page.clientWidth) * 100);
});
split.addEventListener("keydown", ({ key }) => {
  const step = { ArrowLeft: -2, ArrowRight: 2 }[key];
  if (step) setSplit(Number(split.ariaValueNow) + step);
});

setSplit(Number(localStorage.getItem(SPLIT_KEY) ?? split.ariaValueNow));
followEvents(page.dataset.session);
if (document.getElementById("browser")) watchBrowser(page.dataset.session); // a deleted sandbox has none

// The filmstrip: scrubbed, played, or walked with the arrow keys. The address is always that of the step shown.
import { localiseTimes, toast } from "./page.js";

const STEP_MS = 1200;
const frames = [...document.querySelectorAll(".trace-step")];
const [shown, scrub, play, strip] = ["shown", "scrub", "play", "frames"].map((id) => document.getElementById(id));
let index = frames.findIndex((frame) => frame.ariaCurrent);
let loading = null;
let timer = null;

function point(to) {
  const hadFocus = frames.includes(document.activeElement);
  Object.assign(frames[index], { ariaCurrent: null, tabIndex: -1 });
  index = to;
  const frame = Object.assign(frames[index], { ariaCurrent: "step", tabIndex: 0 });
  Object.assign(scrub, { value: index, ariaValueText: `Step ${frame.dataset.step}: ${frame.title}` });
  document.getElementById("position").textContent = `Step ${frame.dataset.step}`;
  strip.scrollLeft = frame.offsetLeft - strip.offsetLeft - (strip.clientWidth - frame.offsetWidth) / 2;
  if (hadFocus) frame.focus({ preventScroll: true });
}

async function show(to) {
  if (!frames[to]) return document.getElementById(to < 0 ? "earlier" : "later")?.click();
  point(to);
  history.replaceState(null, "", frames[to].href);
  loading?.abort();
  const { signal } = (loading = new AbortController());
  shown.ariaBusy = "true";
  try {
    const response = await fetch(frames[to].href, { signal, headers: { "HX-Request": "true" } });
    if (!response.ok || response.headers.has("HX-Redirect")) return location.reload();
    shown.innerHTML = await response.text(); // rendered and escaped by the server's templates
    shown.ariaBusy = "false";
    localiseTimes(shown);
    window.htmx.process(shown);
  } catch {
    if (!signal.aborted) toast("The server cannot be reached, so that step is not shown.");
  }
  return undefined;
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
}

function start() {
  if (index === frames.length - 1) show(0);
  play.textContent = "Pause";
  timer = setInterval(() => {
    show(index + 1);
    if (index === frames.length - 1) pause();
  }, STEP_MS);
}

function goTo(to) {
  pause();
  if (to !== index) show(to);
}

play.addEventListener("click", () => (timer ? pause() : start()));
scrub.addEventListener("input", () => goTo(scrub.valueAsNumber));
strip.addEventListener("click", (event) => {
  const at = frames.indexOf(event.target.closest("a"));
  if (at < 0 || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(at);
});
document.addEventListener("keydown", (event) => {
  const inStrip = strip.contains(event.target);
  const to = { ArrowLeft: index - 1, ArrowRight: index + 1, ...(inStrip && { Home: 0, End: frames.length - 1 }) }[event.key];
  const typing = event.target.matches("input:not([type=range]), textarea, select");
  if (to === undefined || typing || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(to);
});

for (const frame of frames) frame.tabIndex = -1;
point(index);

// Waits inside the page for what an action started: parsing, short timers, animations and redraws.
import { seenShadowRoots } from "./dom.js";
import { beginEdits } from "./edits.js";
import { readSheetsAhead } from "./style_rules.js";

const FRAME_FALLBACK_MS = 60;
const LONGEST_ANIMATION_MS = 1000;
const LONGEST_REDRAW_MS = 400;
const LONGEST_LOAD_MS = 1000;
const COSMETIC = /color|shadow|outline|background|fill|stroke|filter|decoration|border/;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const nextTask = () => scheduler.postTask(() => {});

// Frames that are out of sight get no animation frames.
export const nextFrame = () =>
  Promise.race([new Promise((resolve) => requestAnimationFrame(resolve)), pause(FRAME_FALLBACK_MS)]).then(nextTask);

// A document does not list the animations in its shadow trees.
function allAnimations() {
  for (const root of seenShadowRoots) if (!root.isConnected) seenShadowRoots.delete(root);
  return [document, ...seenShadowRoots].flatMap((root) => root.getAnimations());
}

export function movingAnimations(endingInMs = LONGEST_ANIMATION_MS) {
  return allAnimations().filter((animation) => {
    if (animation.playState !== "running" || COSMETIC.test(animation.transitionProperty ?? "")) return false;
    const left = animation.effect.getComputedTiming().endTime - animation.currentTime;
    return left <= endingInMs;
  });
}

const pageSays = (question) => dispatchEvent(new Event(`pilothouse:${question}`, { cancelable: true }));
let unseenFrame = null;

// Waits for the page to react to input. One that does no work in animation frames has reacted once its queued tasks
// have run. The next frame still delivers scroll and dialog events, so the next read of the page waits for it.
export async function reaction() {
  if (!pageSays("frameless")) return nextFrame();
  unseenFrame = nextFrame();
  return Promise.race([scheduler.postTask(() => {}, { priority: "background" }), unseenFrame]);
}

export const lastFrame = () => unseenFrame;

let downloadAsked = false;
self.navigation?.addEventListener("navigate", (event) => (downloadAsked ||= event.downloadRequest !== null));

let entry = null;

export function watchEntry(field) {
  entry = field.value ? field : null;
}

const MODALS = "dialog:modal, [aria-modal=true], [role=alertdialog]";
const shownModals = () => [...document.querySelectorAll(MODALS)].filter((each) => each.checkVisibility());
let modalsBefore = null;
let redrawn = false;
const firstRedraw = new MutationObserver(() => {
  redrawn = true;
  firstRedraw.disconnect();
});

export function begin() {
  modalsBefore = shownModals();
  redrawn = false;
  firstRedraw.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  entry = null;
  downloadAsked = false;
  beginEdits();
  dispatchEvent(new Event("pilothouse:begin"));
}

// Nodes that were seen changing in every frame, such as tickers. Waiting for them would never end.
const alwaysChanging = new WeakSet();

// The nodes that changed or scrolled during the wait.
async function changesDuring(wait) {
  const changed = new Set();
  const note = ({ target }) => alwaysChanging.has(target) || changed.add(target);
  const observer = new MutationObserver((records) => records.forEach(note));
  observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  addEventListener("scroll", note, true);
  await wait();
  removeEventListener("scroll", note, true);
  observer.disconnect();
  return changed;
}

async function redrawsEnd(deadline, firstWait) {
  const end = performance.now() + LONGEST_REDRAW_MS;
  let changed = await changesDuring(firstWait);
  while (changed.size && performance.now() < Math.min(end, deadline)) changed = await changesDuring(nextFrame);
  if (performance.now() >= end) changed.forEach((node) => alwaysChanging.add(node));
}

const isBusy = () => !pageSays("idle") || movingAnimations().length > 0;

function happenings() {
  const modal = redrawn && shownModals().some((each) => !modalsBefore.includes(each));
  const emptied = Boolean(entry?.isConnected) && entry.value === "";
  return { redrawn, modal, emptied, download: downloadAsked };
}

let settled = null;

// Waits for the page to react to input. If that leaves nothing to wait for, the reply says so, which spares `quiet`.
export async function reactionToInput() {
  const wasBusy = isBusy();
  const isStill = (await changesDuring(reaction)).size === 0;
  const hasEnded = isStill && !wasBusy && !isBusy() && document.readyState === "complete" && !self.closed && !downloadAsked;
  settled = hasEnded ? happenings() : null;
}

export function takeSettled() {
  const taken = settled;
  settled = null;
  return taken;
}

// Checks the timing too, since after a late document.write() the state stays "loading" for good.
const isBeingParsed = () =>
  document.readyState === "loading" && performance.getEntriesByType("navigation")[0]?.domInteractive === 0;

let loading = null;

// Waits briefly for the load event. Many pages start their scripts then, but a stalled image can delay it for ever.
function loadIfSoon() {
  if (document.readyState === "complete") return null;
  const loaded = (resolve) => addEventListener("load", resolve, { once: true });
  return (loading ??= Promise.race([new Promise(loaded), pause(LONGEST_LOAD_MS)]));
}

// Waits until the page is idle. Says whether it changed its DOM, opened a modal, emptied the filled field, or asked for
// a download not yet announced.
export async function quiet(budgetMs, afterClickOrText, answered) {
  if (answered) dispatchEvent(new Event("pilothouse:answered"));
  while (isBeingParsed()) {
    await new Promise((resolve) => document.addEventListener("readystatechange", resolve, { once: true }));
  }
  await loadIfSoon();
  readSheetsAhead();
  const deadline = performance.now() + budgetMs;
  const busy = () => performance.now() < deadline && isBusy();
  do {
    while (busy()) await pause(4);
    await redrawsEnd(deadline, afterClickOrText ? reaction : nextFrame);
  } while (busy());
  if (self.closed) await pause(1000); // the browser is about to close this tab, which ends the call
  const meanwhile = happenings();
  downloadAsked = redrawn = false;
  if (meanwhile.emptied) entry = null;
  return meanwhile;
}

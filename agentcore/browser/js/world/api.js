// What Python may call in the isolated world.
import { annotationCalls } from "./annotations.js";
import { choiceCalls } from "./choices.js";
import { coverCalls, sweepSecrets } from "./covers.js";
import { candidates, sightOf, visibleLines } from "./descriptors.js";
import { Refusal, closedRoots, elementOf, heldElement } from "./dom.js";
import { editingCalls } from "./editing.js";
import { editCalls } from "./edits.js";
import { extractCalls } from "./extract.js";
import { describe, inspect } from "./facts.js";
import { fieldCalls } from "./fields.js";
import { findCalls } from "./find_in_page.js";
import { formStateCalls } from "./form_state.js";
import { atFocus, atPoint, byQuery, byRef, childFrames, countMatches, linkedOrigins } from "./locate.js";
import { refBoxes, seenThroughFrame } from "./marks.js";
import { countNodes } from "./node_count.js";
import { objectionCalls } from "./objections.js";
import { notePictured } from "./pictured.js";
import { aim, aimIfReady, endGuard, frameOrigin, guardPress, throughFrame, wasHovered } from "./pointer.js";
import { snapshot } from "./render.js";
import { forgetReading } from "./scan_cache.js";
import { scrollCalls } from "./scrolling.js";
import { begin, lastFrame, quiet, reactionToInput, takeSettled } from "./settle.js";
import { takeoverCalls } from "./takeover.js";
import { listenToLesson } from "./teaching.js";
import { uploadCalls } from "./uploads.js";

const FEWEST_CHARACTERS = 40; // a page with less text counts as blank: it shows at most a loading message

// A storage area's items. Read by index, since a key such as "length" is not reachable as a property.
function itemsOf(storage) {
  const keys = Array.from({ length: storage.length }, (_, index) => storage.key(index));
  return Object.fromEntries(keys.map((key) => [key, storage.getItem(key)]));
}

const CALLS = {
  ...annotationCalls, ...choiceCalls, ...editCalls, ...editingCalls, ...extractCalls, ...fieldCalls, ...findCalls,
  ...coverCalls, ...formStateCalls, ...objectionCalls, ...scrollCalls, ...takeoverCalls, ...uploadCalls,
  aim, atFocus, atPoint, begin, byQuery, byRef, candidates, childFrames, countMatches, countNodes,
  describe, frameOrigin, guardPress, inspect, linkedOrigins, listenToLesson, quiet, refBoxes, seenThroughFrame,
  snapshot, throughFrame, wasHovered,
  sightOf: (handle, salt, act) => sightOf(elementOf(handle), salt, act),
  // These combine calls, since a round trip costs more than the work.
  aimByRef: (salt, ref) => byRef(salt, ref).map((found) => ({ ...found, spot: aimIfReady(found.handle) })),
  async endPress(next, ...given) {
    const missed = endGuard();
    if (!missed && !next && window === top) await reactionToInput();
    return { missed, value: next && !missed ? CALLS[next](...given) : null };
  },
  afterPicture() {
    notePictured();
    return visibleLines();
  },
  beginWith(next, ...given) {
    begin();
    return CALLS[next](...given);
  },
  title: () => document.title,
  isBlank: () => (document.body?.innerText.trim().length ?? 0) < FEWEST_CHARACTERS,
  readyState: () => document.readyState,
  storage: (area) => ({ origin: self.origin, items: itemsOf(self[area]) }),
  store: (area, key, value) => (key === null ? self[area].clear() : self[area].setItem(key, value)),
};

const NEEDS_LATEST_FRAME = new Set(["snapshot", "byQuery", "atPoint", "title"]);
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export const api = {
  // One JSON string crosses the protocol much faster than a tree of values.
  async call(name, json) {
    try {
      if (NEEDS_LATEST_FRAME.has(name)) await lastFrame();
      sweepSecrets();
      const value = await CALLS[name](...JSON.parse(json));
      return JSON.stringify({ value, settled: takeSettled() }, wellFormed);
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof DOMException)) throw error;
      return JSON.stringify({ refusal: error.message, code: error.code }, wellFormed);
    }
  },
  element: (handle) => (heldElement(handle)?.isConnected ? heldElement(handle) : null),
  adopt(root) {
    closedRoots.set(root.host, root);
    forgetReading();
  },
};

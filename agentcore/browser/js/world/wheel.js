// The page's side of turning the wheel, for lists that hide their overflow and move themselves.
import { closest, closestMatch, contains, elementAt, elementOf, hold, isFrame, matches, parentOf, squeeze } from "./dom.js";
import { hasWords } from "./names.js";
import { nextFrame } from "./settle.js";
import { spotsOn } from "./surfaces.js";

const FEWEST_ROWS = 3;
const MOST_TEXTS = 400;
const SMALLEST_PICTURE = 120; // pixels each way
const CHANGED_BY_WHEEL = "input, select, [role=slider], [role=spinbutton]";

// Where each text in the pane lies. A text that occurs twice has no place.
function textPlaces(pane) {
  const [places, range] = [new Map(), new Range()];
  const walker = document.createTreeWalker(pane.localName === "slot" ? pane.getRootNode().host : pane, NodeFilter.SHOW_TEXT);
  while (places.size < MOST_TEXTS && walker.nextNode()) {
    const text = squeeze(walker.currentNode.data);
    range.selectNode(walker.currentNode);
    const rect = hasWords(text) && range.getBoundingClientRect();
    if (rect?.width) places.set(text, places.has(text) ? null : rect);
  }
  return places;
}

// Whether the hit is part of a map, a chart or the like, which a wheel would zoom.
function isPicture(hit, pane) {
  const isLarge = (part) => Math.min(part.getBoundingClientRect().width, part.getBoundingClientRect().height) >= SMALLEST_PICTURE;
  const isMap = (outer) => contains(pane, outer) && /(^|[\s_-])map($|[\s_-])|leaflet|mapbox|maplibre/i.test(`${outer.getAttribute("id")} ${outer.getAttribute("class")}`);
  return /grab|move|zoom|crosshair/.test(getComputedStyle(pane).cursor) || closest(hit, isMap) !== null
    || closest(hit, (outer) => matches(outer, "canvas, svg, img") && isLarge(outer)) !== null;
}

function holdsRows(pane, side) {
  const lines = new Set([...textPlaces(pane).values()].filter(Boolean).map((rect) => Math.round(rect[side])));
  return lines.size >= FEWEST_ROWS;
}

// The box around `start`, and inside `limit`, that may be such a list. With `isMeant` it need not hide its overflow.
export function wheelListAround(start, limit, axis, isMeant) {
  const boxes = [];
  for (let box = start; box && box !== limit && !matches(box, "body, html") && !isFrame(box); box = parentOf(box)) boxes.push(box);
  const crops = (box) => ["hidden", "clip"].includes(getComputedStyle(box)[axis.overflow]);
  const isList = (box) => holdsRows(box, axis.side);
  const list = boxes.filter(crops).find(isList) ?? (isMeant ? boxes.find(isList) : null);
  return list && !isPicture(start, list) ? list : null;
}

// A point of the pane at which the wheel changes no field and, unless the pane is one, zooms no picture.
export function wheelSpot(pane, mayBePicture = false) {
  for (const spot of spotsOn(pane)) {
    const hit = elementAt(spot.x, spot.y);
    const isSafe = hit && contains(pane, hit) && !closestMatch(hit, CHANGED_BY_WHEEL) && !isFrame(hit);
    if (isSafe && (mayBePicture || !isPicture(hit, pane))) return { ...spot, pane: hold(pane) };
  }
  return null;
}

let turning = null;

// Notes what the pane shows. Only the page's script gets the next turn: the browser itself would scroll what is behind.
async function watchWheel(handle) {
  turning?.stop.abort();
  const stop = new AbortController();
  const options = { passive: false, signal: stop.signal };
  const mine = (turning = { stop, taken: false });
  const finish = (event) => {
    if (!event.cancelBubble && event.currentTarget !== window) return;
    mine.taken ||= event.defaultPrevented;
    event.preventDefault();
  };
  const follow = (event) => event.composedPath().forEach((node) => node.addEventListener("wheel", finish, options));
  addEventListener("wheel", follow, { ...options, capture: true });
  mine.arrived = new Promise((resolve) => addEventListener("wheel", resolve, { ...options, capture: true }));
  await nextFrame(); // the browser learns of a listener with the next frame
  mine.before = textPlaces(elementOf(handle));
}

const wheelArrives = () => Promise.race([turning.arrived, new Promise((resolve) => setTimeout(resolve, 1000))]).then(nextFrame);

// How far the pane's texts have moved, in pixels. Null if they are all new, so that it moved by an unknown distance.
function wheelOutcome(handle, side) {
  const { before, stop, taken } = turning;
  stop.abort();
  const after = textPlaces(elementOf(handle));
  const kept = [...after].filter(([text, rect]) => rect && before.get(text));
  const shifts = kept.map(([text, rect]) => Math.round(Math.abs(rect[side] - before.get(text)[side]))).filter(Boolean).sort((a, b) => a - b);
  const fresh = [...after.keys()].filter((text) => !before.has(text)).length;
  if (shifts.length) return { taken, moved: shifts[shifts.length >> 1] };
  return { taken, moved: fresh >= Math.min(FEWEST_ROWS, Math.max(1, after.size)) ? null : 0 };
}

export const wheelCalls = { watchWheel, wheelArrives, wheelOutcome };

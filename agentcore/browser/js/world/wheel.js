// The page's side of turning the wheel, for lists that hide their overflow and move themselves.
import { closest, closestMatch, contains, elementAt, elementOf, hold, isFrame, parentOf, squeeze } from "./dom.js";
import { askForListeners, listenersOn } from "./mouse_targets.js";
import { childrenOf, hasWords } from "./names.js";
import { nextFrame } from "./settle.js";
import { spotsOn } from "./surfaces.js";

const FEWEST_ROWS = 3;
const MOST_TEXTS = 400;
const LONGEST_GLIDE_MS = 1000;
const SMALLEST_PICTURE = 120; // pixels each way
const A_MAP = /(^|[\s_-])map($|[\s_-])|leaflet|mapbox|maplibre/i;
const CHANGED_BY_WHEEL = "input, select, [role=slider], [role=spinbutton]";

function* textNodesWithin(element) {
  for (const node of childrenOf(element)) {
    if (node.nodeType === Node.TEXT_NODE) yield node;
    else if (node.nodeType === Node.ELEMENT_NODE) yield* textNodesWithin(node);
  }
}

// Where each text in the pane lies. A text that occurs twice has no place.
function textPlaces(pane) {
  const [places, range] = [new Map(), new Range()];
  for (const node of textNodesWithin(pane).filter(({ data }) => hasWords(data)).take(MOST_TEXTS)) {
    const text = squeeze(node.data);
    range.selectNode(node);
    const rect = range.getBoundingClientRect();
    if (rect.width) places.set(text, places.has(text) ? null : rect);
  }
  return places;
}

// Whether some texts stand in line, one after the other along the axis. The labels of a map do not.
function holdsRows(pane, side) {
  const rects = [...textPlaces(pane).values()].filter(Boolean);
  const edges = side === "top" ? [({ left }) => left, ({ right }) => right, ({ x, width }) => x + width / 2] : [({ top }) => top];
  const areRows = (line) => new Set(line.map((rect) => Math.round(rect[side]))).size >= FEWEST_ROWS;
  return edges.some((edge) => [...Map.groupBy(rects, (rect) => Math.round(edge(rect))).values()].some(areRows));
}

// Whether the hit is part of a map, a chart or the like, which a wheel would zoom.
function isPicture(hit, pane, side) {
  const isOneOfMany = (box) => box.className && [box.nextElementSibling, box.previousElementSibling].some((other) => other?.className === box.className);
  const isDrawn = (box) => {
    const { width, height } = box.getBoundingClientRect();
    if (Math.min(width, height) < SMALLEST_PICTURE || !contains(pane, box)) return false;
    return box.matches("canvas, svg") || /grab|move|zoom|crosshair/.test(getComputedStyle(box).cursor)
      || A_MAP.test(`${box.getAttribute("id")} ${box.getAttribute("class")}`) || !(isOneOfMany(box) || holdsRows(box, side));
  };
  return closest(hit, isDrawn) !== null;
}

// The box around `start` that may be such a list. `pane` is the nearest that the browser scrolls, if there is one.
// A list that is plainly meant, in no pane but the page, need not hide its overflow.
export function wheelListAround(start, pane, axis, isMeant) {
  const boxes = [];
  for (let box = start; box && box !== pane && !box.matches("body, html") && !isFrame(box); box = parentOf(box)) boxes.push(box);
  const isInPage = !pane || pane === document.scrollingElement;
  const cropping = boxes.filter((box) => ["hidden", "clip"].includes(getComputedStyle(box)[axis.overflow]));
  const most = isInPage ? 2 * (axis.side === "top" ? innerHeight : innerWidth) : pane[axis.visible];
  const fits = (box, outer) => box[axis.visible] <= Math.min(most, outer?.[axis.visible] ?? most);
  const list = cropping.find((box, at) => fits(box, cropping[at + 1]) && holdsRows(box, axis.side))
    ?? (isMeant && isInPage ? boxes.find((box) => fits(box) && holdsRows(box, axis.side)) : null);
  return list && !isPicture(start, list, axis.side) ? list : null;
}

export function hearsWheel(element) {
  askForListeners(element.getRootNode());
  const types = listenersOn.get(element)?.types;
  const isHeard = types ? types.has("wheel") && !types.has("gotpointercapture") : false;
  return (isHeard || element.hasAttribute("onwheel")) && !element.matches("html, body");
}

// A point of the pane at which the wheel changes no field and, unless `mayZoom`, zooms no picture.
export function wheelSpot(pane, side, pointer, mayZoom) {
  for (const { x, y } of [pointer, ...spotsOn(pane)].filter(Boolean)) {
    const hit = elementAt(x, y);
    const isSafe = hit && contains(pane, hit) && !closestMatch(hit, CHANGED_BY_WHEEL) && !isFrame(hit);
    if (isSafe && (mayZoom || !isPicture(hit, pane, side))) return { x, y, pane: hold(pane) };
  }
  return null;
}

const movedByWheel = new WeakSet();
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

// What the pane shows once the turn has reached the page, and the pane has come to rest.
async function placesAtRest(handle) {
  await Promise.race([turning.arrived, new Promise((resolve) => setTimeout(resolve, LONGEST_GLIDE_MS))]);
  const end = performance.now() + LONGEST_GLIDE_MS;
  for (let earlier = ""; ; ) {
    await nextFrame();
    const places = textPlaces(elementOf(handle));
    const now = JSON.stringify([...places].map(([text, rect]) => [text, rect?.x, rect?.y]));
    if (now === earlier || performance.now() > end) return places;
    earlier = now;
  }
}

// How far the pane's texts have moved, in pixels. Null if they are all new, so that it moved by an unknown distance.
async function wheelOutcome(handle, side) {
  const after = await placesAtRest(handle).finally(() => turning.stop.abort());
  const { before } = turning;
  const kept = [...after].filter(([text, rect]) => rect && before.get(text));
  const shifts = kept.map(([text, rect]) => Math.round(Math.abs(rect[side] - before.get(text)[side]))).filter(Boolean).sort((a, b) => a - b);
  const fresh = [...after.keys()].filter((text) => !before.has(text)).length;
  const isAllNew = fresh >= Math.min(FEWEST_ROWS, Math.max(1, after.size));
  const moved = shifts.length > (fresh ? 0 : 1) ? shifts[shifts.length >> 1] : isAllNew ? null : 0;
  if (moved !== 0) movedByWheel.add(elementOf(handle));
  // A list at its end may ignore the wheel, and is the pane that was meant all the same.
  return { moved, taken: turning.taken || movedByWheel.has(elementOf(handle)) };
}

export const wheelCalls = { watchWheel, wheelOutcome };

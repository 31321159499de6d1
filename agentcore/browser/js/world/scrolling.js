// Scrolls the pane that a reader would: the one named or pointed at, the modal, the page, or the largest in view.
import { closest, contains, elementAt, elementOf, hold, isFrame, queryAll } from "./dom.js";
import { dragCalls } from "./dragging.js";
import { scrollToShow, spotsOn, surfacesOf } from "./surfaces.js";
import { hearsWheel, wheelCalls, wheelListAround, wheelSpot } from "./wheel.js";

const AXES = {
  y: { overflow: "overflowY", position: "scrollTop", whole: "scrollHeight", visible: "clientHeight", side: "top" },
  x: { overflow: "overflowX", position: "scrollLeft", whole: "scrollWidth", visible: "clientWidth", side: "left" },
};
const GRID = [0.1, 0.3, 0.5, 0.7, 0.9];

function canScroll(element, axis) {
  if (element[axis.whole] - element[axis.visible] < 2) return false;
  const overflow = (of) => getComputedStyle(of)[axis.overflow];
  const root = overflow(document.documentElement);
  if (element === document.scrollingElement) {
    return !["hidden", "clip"].includes(root === "visible" && document.body ? overflow(document.body) : root);
  }
  return !(element === document.body && root === "visible") && ["auto", "scroll"].includes(overflow(element));
}

// The pixels before and after what is in view. A chat or a right-to-left pane counts back from its far end.
export function roomIn(pane, axisName) {
  const axis = AXES[axisName];
  const { flexDirection, direction } = getComputedStyle(pane);
  const reversed = axisName === "y" ? flexDirection === "column-reverse" : direction === "rtl";
  const gone = Math.round(Math.abs(pane[axis.position]));
  const rest = pane[axis.whole] - pane[axis.visible] - gone;
  return reversed ? [rest, gone] : [gone, rest];
}

function isOnTop(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return contains(element, elementAt(x + width / 2, y + height / 2));
}

const mostCommon = (elements) =>
  [...Map.groupBy(elements.filter(Boolean), (element) => element)].sort((a, b) => b[1].length - a[1].length)[0]?.[0];

const paneAround = (start, axis) => closest(start, (outer) => isFrame(outer) || canScroll(outer, axis));

// The pane that a scroll means if it names none, and a list to try the wheel on first if no pane in view scrolls.
function mainPane(axis) {
  const page = document.scrollingElement;
  const pageScrolls = page && canScroll(page, axis) && page[axis.whole] - page[axis.visible] > 60;
  const hits = GRID.flatMap((x) => GRID.map((y) => elementAt(x * innerWidth, y * innerHeight)));
  // A layer over the whole viewport, such as a modal's backdrop, puts the page out of reach.
  const isPinned = (hit) => closest(hit, (outer) => getComputedStyle(outer).position === "fixed");
  if (pageScrolls && !hits.every(isPinned)) return { pane: page };
  const best = mostCommon(hits.map((hit) => paneAround(hit, axis)).filter((pane) => pane !== page));
  if (best) return { pane: best };
  const panes = queryAll("*").filter((element) => element !== page && canScroll(element, axis));
  const onTop = panes.find(isOnTop);
  if (onTop) return { pane: onTop };
  const list = mostCommon([...new Set(hits)].map((hit) => wheelListAround(hit, null, axis, false)));
  return { pane: pageScrolls ? page : (panes[0] ?? page), list };
}

let pointed = null;
addEventListener("pointermove", (event) => {
  if (event.isTrusted) pointed = { x: event.clientX, y: event.clientY, path: new WeakSet(event.composedPath()) };
}, { capture: true, passive: true });

// The innermost element that the pointer was moved onto and is still on. What has slid under it since does not count.
function underPointer() {
  const wasOn = (element) =>
    pointed.path.has(element) || (element.getRootNode().mode === "closed" && wasOn(element.getRootNode().host));
  return pointed && closest(elementAt(pointed.x, pointed.y), wasOn);
}

// The pane under the pointer that has room that way. One that merely rests in a field does not mean the field.
function pointedPane(axisName, sign, isMeant) {
  const [axis, start] = [AXES[axisName], underPointer()];
  const isField = (outer) => outer.matches("textarea, select, [contenteditable]");
  const hasRoom = (outer) => canScroll(outer, axis) && roomIn(outer, axisName)[sign < 0 ? 0 : 1] > 0;
  const pane = closest(start, (outer) => hasRoom(outer) && (isMeant || !isField(outer)));
  const isMainPage = pane === document.scrollingElement && self === top;
  const list = start && wheelListAround(start, pane, axis, isMeant);
  // A hover may also be a way to scroll the page, so a map gets the wheel only if nothing else would move.
  const picture = isMeant && start && (!pane || start.matches("canvas")) && closest(start, hearsWheel);
  return { pane: isMainPage ? null : pane, list, picture };
}

// The pane that the element is, wraps or lies in.
function namedPane(element, axis) {
  if (isFrame(element) || canScroll(element, axis)) return { pane: element };
  const [middle] = spotsOn(element);
  const hit = middle && elementAt(middle.x, middle.y);
  const wrapped = contains(element, hit) ? [paneAround(hit, axis)] : [];
  const inner = [...wrapped, ...element.querySelectorAll("*")].find((part) => part && contains(element, part)
    && part[axis.visible] * 2 > element[axis.visible] && (isFrame(part) || canScroll(part, axis)));
  if (inner) return { pane: inner };
  const pane = paneAround(element, axis);
  if (element.matches("canvas")) return { pane, picture: element };
  const list = wheelListAround(contains(element, hit) ? hit : element, pane, axis, true);
  return { pane, list, picture: hearsWheel(element) && element };
}

function scrollNatively(pane, axisName, sign, pixels) {
  if (isFrame(pane)) return { frame: hold(pane) };
  const axis = AXES[axisName];
  const before = pane[axis.position];
  pane.scrollBy({ [axis.side]: sign * (pixels ?? pane[axis.visible] * 0.8), behavior: "instant" });
  return {
    moved: Math.round(Math.abs(pane[axis.position] - before)),
    left: roomIn(pane, axisName)[sign < 0 ? 0 : 1],
  };
}

// Scrolls, or says where to go on: in a `frame`, or with the `wheel`. Null if the pointer is on nothing that scrolls.
// `where` is "named", "list", "wheel", "hovered", "resting" or "main". A list of options never moves the page, and
// "wheel" moves nothing but by the wheel.
function scrollPane(where, handle, axisName, sign, pixels, mayWheel) {
  const axis = AXES[axisName];
  const byPointer = where === "hovered" || where === "resting";
  const found = byPointer ? pointedPane(axisName, sign, where === "hovered") : handle ? namedPane(elementOf(handle), axis) : mainPane(axis);
  const list = mayWheel && (found.list || found.picture);
  if (list) {
    const isOutOfView = handle && spotsOn(list).next().done && getComputedStyle(list)[axis.overflow] !== "visible";
    if (isOutOfView) list.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    const spot = wheelSpot(list, axis.side, pointed, !found.list);
    const screen = Math.min(list[axis.visible], axisName === "y" ? innerHeight : innerWidth);
    if (spot) return { wheel: spot, pixels: pixels ?? Math.round(screen * 0.8), isPicture: !found.list };
  }
  if (where === "wheel") return null;
  if (where === "list" && (!found.pane || found.pane === document.scrollingElement)) return null;
  const pane = found.pane ?? (byPointer ? null : mainPane(axis).pane);
  return pane && scrollNatively(pane, axisName, sign, pixels);
}

export function reveal(handle) {
  scrollToShow(surfacesOf(elementOf(handle))[0], { block: "center", inline: "nearest", behavior: "instant" });
}

export const scrollCalls = { reveal, scrollPane, ...dragCalls, ...wheelCalls };

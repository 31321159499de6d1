// The page's side of a drag: where to take hold, where to let go, and whether the drop was taken.
import { Refusal, childElements, contains, elementOf, hold, isVisible, parentOf } from "./dom.js";
import { hasWords } from "./names.js";
import { movingAnimations, nextFrame } from "./settle.js";
import { scrollToShow, spotsOn, surfacesOf, wrappersOf } from "./surfaces.js";

const A_GRIP = /(^|[\s_-])(handle|grip|grabber)($|[\s_-])|[a-z]Handle\b/;
const PAST_MIDDLE = 0.15; // of an item's length. A tree takes its middle half to mean "into it".
const STILL_MS = 70; // longer than the 50 ms at which SortableJS looks what is under the pointer
const LONGEST_SHIFT_MS = 700;

// The one handle inside an item, by which alone some lists let it be dragged. Otherwise the item itself.
function gripOf(handle) {
  const item = elementOf(handle);
  const isGrip = (part) => {
    const [{ cursor }, classes] = [getComputedStyle(part), part.getAttribute("class") ?? ""];
    const invites = /grab|move|all-scroll/.test(cursor) && cursor !== getComputedStyle(part.parentElement).cursor;
    return (invites || (A_GRIP.test(classes) && !hasWords(part.textContent))) && !/resiz/i.test(classes) && isVisible(part);
  };
  const grips = [...item.querySelectorAll("*")].filter(isGrip);
  return grips.length && grips.every((grip) => grips[0].contains(grip)) ? hold(grips[0]) : handle;
}

const areLikeItems = (one, other) =>
  one !== other && one.localName === other.localName && one.role === other.role && one.classList[0] === other.classList[0];

// The list item that is dragged, the one whose place it is to take, and whether it goes after that. Null if no list.
function reordering(source, destination) {
  const own = (element, other) => [element, ...wrappersOf(element, 3)].filter((outer) => !contains(outer, other));
  const [items, targets] = [own(source, destination), own(destination, source)];
  const isNamedKind = (item) => item.classList.length > 0 || item.role || item.draggable || ["li", "tr"].includes(item.localName);
  for (const item of items) {
    const areSiblings = (other) => parentOf(other) === parentOf(item);
    const target = targets.find((other) => areLikeItems(item, other) && areSiblings(other));
    const isBelow = target && Boolean(item.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_FOLLOWING);
    const isEntry = item.draggable || ["li", "tr"].includes(item.localName) || childElements(parentOf(item)).some((other) => areLikeItems(item, other));
    if (!isEntry) continue;
    if (target) return { item, target, after: isBelow };
    if (!isNamedKind(item)) continue;
    const foreign = targets.find((other) => areLikeItems(item, other));
    if (foreign) return { item, target: foreign, after: false };
    const last = [...destination.querySelectorAll(item.localName)].findLast((other) => areLikeItems(item, other) && isVisible(other));
    if (last) return { item, target: last, after: true, isAtEnd: true };
  }
  return null;
}

let dragging = null;

// `destinationHandle` is 0 if the destination is in another frame.
function watchDrag(sourceHandle, destinationHandle) {
  const order = destinationHandle ? reordering(elementOf(sourceHandle), elementOf(destinationHandle)) : null;
  dragging?.stop.abort();
  const mine = (dragging = { order, refused: false, changed: false, stop: new AbortController() });
  if (order) Object.assign(order, { list: order.item.parentNode, next: order.item.nextElementSibling });
  const observer = new MutationObserver(() => (mine.changed = true));
  observer.observe(document, { subtree: true, childList: true, attributeFilter: ["style"] });
  mine.stop.signal.onabort = () => observer.disconnect();
  const ended = ({ dataTransfer }) => (mine.refused = dataTransfer.dropEffect === "none");
  addEventListener("dragend", ended, { capture: true, signal: mine.stop.signal });
}

function middleInView(element) {
  const surfaces = surfacesOf(element);
  scrollToShow(surfaces[0], { block: "nearest", inline: "nearest", behavior: "instant" });
  const [spot] = surfaces.flatMap((surface) => [...spotsOn(surface)]);
  if (!spot) throw new Refusal("The place to drop on is not visible.");
  return spot;
}

// A point just past the target's middle, since many lists decide by the half that the pointer is in.
function pointInOrder({ item, target, after }) {
  const { x, y } = middleInView(target);
  const rect = target.getBoundingClientRect();
  const neighbour = (target.nextElementSibling ?? target.previousElementSibling)?.getBoundingClientRect();
  const isRow = neighbour?.width > 0 && Math.abs(neighbour.top - rect.top) < rect.height / 2;
  const share = after ? PAST_MIDDLE : -PAST_MIDDLE;
  if (!isRow) return { x, y: y + share * Math.min(rect.height, innerHeight) };
  return { x: x + share * rect.width * (getComputedStyle(item).direction === "rtl" ? -1 : 1), y };
}

// The point to drop on. There is no hit test, since what is being dragged often lies under the pointer.
function dropPoint(handle) {
  const order = dragging?.stop.signal.aborted === false && dragging.order;
  return order?.target?.isConnected && !order.isAtEnd ? pointInOrder(order) : middleInView(elementOf(handle));
}

// Waits until the items have made room.
async function shiftingEnds() {
  const end = performance.now() + LONGEST_SHIFT_MS;
  const listShifts = () => movingAnimations(LONGEST_SHIFT_MS).length > 0;
  do {
    await new Promise((resolve) => setTimeout(resolve, STILL_MS));
    await nextFrame();
  } while (listShifts() && performance.now() < end);
}

// Some lists move the item as the drag passes, and the others shift. Returns where the pointer must go now, and
// whether the item is in its place. Null for a page that moves nothing before the drop.
async function correctDrag() {
  await shiftingEnds();
  const { item, target, after, list, next } = dragging.order ?? {};
  if (!item?.isConnected || !target.isConnected || !isVisible(item)) return null;
  const isPlaceholder = (other) => other && (!isVisible(other) || getComputedStyle(other).position === "fixed");
  const beside = (element, step) => (isPlaceholder(element[step]) ? beside(element[step], step) : element[step]);
  if (item.parentNode === list && [item.nextElementSibling, beside(item, "nextElementSibling")].includes(next)) return null;
  if (["fixed", "absolute"].includes(getComputedStyle(item).position)) return null; // it follows the pointer
  const isInPlace = beside(target, after ? "nextElementSibling" : "previousElementSibling") === item;
  return { ...(isInPlace ? middleInView(item) : pointInOrder(dragging.order)), isInPlace };
}

// Whether the drop was refused and nothing changed. Some lists accept no drop, but reorder as the drag passes.
async function wasDropRefused() {
  await nextFrame();
  dragging.stop.abort();
  return dragging.refused && !dragging.changed;
}

export const dragCalls = { correctDrag, dropPoint, gripOf, shiftingEnds, wasDropRefused, watchDrag };

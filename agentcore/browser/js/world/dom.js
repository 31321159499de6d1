// DOM helpers that follow the rendered tree, through open and closed shadow roots and their slots.

// A failure whose message is meant for the caller. Python branches on `code`: see World.call.
export class Refusal extends Error {
  constructor(message, code = "") {
    super(message);
    this.code = code;
  }
}

export const closedRoots = new WeakMap();
export const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

export function parentOf(node) {
  const parent = node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const slots = shadowOf(parent)?.querySelectorAll("slot") ?? [];
  return [...slots].find((slot) => slot.assignedNodes().includes(node)) ?? parent;
}

export function closest(start, test) {
  for (let element = start; element; element = parentOf(element)) if (test(element)) return element;
  return null;
}

export const closestMatch = (start, selector) => closest(start, (element) => element.matches(selector));
export const contains = (outer, inner) => closest(inner, (element) => element === outer) !== null;

// The shadow roots that a walk has come to. Finding all anew would cost a walk.
export const seenShadowRoots = new Set();

export function allRoots(root = document, found = []) {
  found.push(root);
  const elements = root.querySelectorAll("*");
  for (let index = 0, count = elements.length; index < count; index++) {
    const shadow = shadowOf(elements[index]);
    if (!shadow) continue;
    seenShadowRoots.add(shadow);
    allRoots(shadow, found);
  }
  return found;
}

export const queryAll = (selector) => allRoots().flatMap((root) => [...root.querySelectorAll(selector)]);

export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (let root; element && (root = shadowOf(element)); ) {
    // Over slotted text the top element is the host itself, and the one that holds the slot comes next.
    const inner = root.elementsFromPoint(x, y).find((candidate) => candidate !== element);
    if (!inner || !contains(element, inner)) break;
    element = inner;
  }
  return element;
}

export function focusedElement() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element;
}

export const childElements = (parent) => [...parent.children];

// The element's rectangles, widened by an SVG stroke: without it a straight line has no height or no width.
export function drawnRects(element) {
  const stroke = element instanceof SVGGeometryElement && getComputedStyle(element);
  const more = stroke && stroke.stroke !== "none" ? Math.max(2, Number.parseFloat(stroke.strokeWidth)) : 0;
  const widened = ({ x, y, width, height }) => new DOMRect(x - more / 2, y - more / 2, width + more, height + more);
  return [...element.getClientRects()].map(widened);
}

export function isVisible(element) {
  if (getComputedStyle(element).display === "contents") return childElements(element).some(isVisible);
  if (!element.checkVisibility({ visibilityProperty: true })) return false;
  const { width, height } = element.getBoundingClientRect();
  const isLine = element instanceof SVGGeometryElement && drawnRects(element).some((r) => r.width && r.height);
  return (width > 0 && height > 0) || isLine || childElements(element).some(isVisible);
}

export const isFrame = (element, tag = element.localName) =>
  tag === "iframe" || tag === "frame" || (tag === "object" && element.contentWindow !== null);
export const squeeze = (text) => text.replace(/\s\s+|[^\S ]/g, " ").trim();
export const clip = (text, limit) => (text.length > limit ? `${text.slice(0, limit - 1)}…` : text);

// The elements that a snapshot has given a line of their own.
export const listed = new WeakSet();

// Python refers to elements by numeric handles.
const held = new Map();
const numbers = new WeakMap();

export function hold(element) {
  if (!numbers.has(element)) {
    numbers.set(element, held.size + 1);
    held.set(held.size + 1, new WeakRef(element));
  }
  return numbers.get(element);
}

export const heldElement = (handle) => held.get(handle)?.deref();

export function elementOf(handle) {
  const element = heldElement(handle);
  if (!element?.isConnected) throw new Refusal("The element left the document.", "gone");
  return element;
}

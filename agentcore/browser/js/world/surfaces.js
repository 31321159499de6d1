// Finds where a control is drawn, which is not always its own box.
import { childElements, closest, drawnRects, isVisible, parentOf } from "./dom.js";
import { imageOfArea, rectOfArea } from "./embedded.js";
import { controlRole, isField } from "./roles.js";

const SPOTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.15], [0.5, 0.85], [0.04, 0.5], [0.96, 0.5]];
const FIRST_LINE = 8; // pixels from the top
const SPECK_PIXELS = 2;
const TALLEST_DRAWING = 200; // of a control of one line
const MOST_WRAPPERS = 4;
const DRAWN_ROLES = new Set(["textbox", "searchbox", "combobox", "slider", "spinbutton", "checkbox", "radio", "switch"]);
const WORKED_BY_LABEL = new Set(["checkbox", "radio", "file"]);
const CLIPS_ALL = /^(rect\(([01]px(, )?){4}\)|inset\(([5-9]\d|100)%\)|circle\(0(px|%))/;

export const wrappersOf = (element, most = MOST_WRAPPERS) => {
  const outer = most > 0 && parentOf(element);
  return outer && !outer.matches("body, html, form, main, dialog") ? [outer, ...wrappersOf(outer, most - 1)] : [];
};

const isSpeck = ({ width, height }) => width <= SPECK_PIXELS || height <= SPECK_PIXELS;

function hidesContent(element) {
  const { opacity, clip, clipPath, overflow, display } = getComputedStyle(element);
  const crops = overflow !== "visible" && !["inline", "contents"].includes(display);
  return opacity < 0.05 || CLIPS_ALL.test(clip) || CLIPS_ALL.test(clipPath) || (crops && isSpeck(element.getBoundingClientRect()));
}

function isMovedAway(element, rect) {
  const around = (element.offsetParent ?? document.documentElement).getBoundingClientRect();
  return rect.right < Math.min(0, around.left) - scrollX || rect.bottom < Math.min(0, around.top) - scrollY
    || (rect.left > innerWidth + 5000 && getComputedStyle(element).position !== "static");
}

// Whether a person cannot see the element's own box: it is not drawn, transparent, clipped, tiny or off the page.
export function isConcealed(element) {
  const rect = element.getBoundingClientRect();
  if (isSpeck(rect) || !element.checkVisibility({ visibilityProperty: true })) return true;
  return [element, ...wrappersOf(element, 2)].some(hidesContent) || isMovedAway(element, rect);
}

// Whether it holds a field for people besides this one. Libraries add others for forms and input methods.
export const holdsOtherField = (wrapper, field) =>
  [...wrapper.querySelectorAll("input, select, textarea")].some((other) =>
    other !== field && other.ariaHidden !== "true" && other.tabIndex >= 0
    && (other.type === field.type || other.checkVisibility({ visibilityProperty: true }))
    && (other.checkVisibility() || WORKED_BY_LABEL.has(other.type)));

// What is drawn for a concealed field: the nearest wrapper that shows, if that is the field's alone, or else a sibling.
function drawingOf(field) {
  const isTick = field.type === "checkbox" || field.type === "radio";
  const [wrapper, ...further] = wrappersOf(field).filter((outer) => !isConcealed(outer));
  const mayBeTall = field.type === "file" || field.matches("textarea, [role=textbox]:not(input)");
  const isOwn = (outer) => outer && !holdsOtherField(outer, field) && (mayBeTall || outer.offsetHeight <= TALLEST_DRAWING);
  // What a list has chosen may lie over the wrapper, in the box that is drawn round both.
  const isFramed = (outer) => getComputedStyle(outer).borderBottomWidth !== "0px";
  const frame = field.role === "combobox" && wrapper && !isFramed(wrapper) && further.find(isFramed);
  const beside = isTick && field.nextElementSibling;
  const drawnBeside = beside && !controlRole(beside) && !isConcealed(beside) && !holdsOtherField(beside, field) ? beside : null;
  if (field.checkVisibility({ visibilityProperty: true })) return [drawnBeside, ...[wrapper, frame].filter(isOwn)].filter(Boolean);
  // A field that is not rendered may be one that the page has put away, so its drawing must look clickable.
  const near = isTick ? [drawnBeside, isOwn(wrapper) && wrapper === parentOf(field) && wrapper] : [];
  return near.filter((part) => part && getComputedStyle(part).cursor === "pointer");
}

// The elements on which a click works the control, the best first.
export function surfacesOf(element) {
  const labels = [...(element.labels ?? [])];
  if (!(isField(element) || DRAWN_ROLES.has(element.role)) || !isConcealed(element)) return [element, ...labels];
  // A label ticks a box, but does no more than focus a list or a slider.
  const drawn = WORKED_BY_LABEL.has(element.type) ? [...labels, ...drawingOf(element)] : [...drawingOf(element), ...labels];
  const isInPlace = !isSpeck(element.getBoundingClientRect()) && !wrappersOf(element, 2).some(hidesContent);
  return isInPlace ? [element, ...drawn] : [...drawn, element];
}

function textRects(element) {
  const range = new Range();
  return [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).flatMap((node) => {
    range.selectNode(node);
    return [...range.getClientRects()];
  });
}

// The element that an absolutely positioned child of this one is placed in.
export const placedIn = (element) =>
  closest(element, (outer) => {
    const { position, transform, display } = getComputedStyle(outer);
    return display !== "contents" && (position !== "static" || transform !== "none");
  });

// Where ::before and ::after lie. The browser does not tell, so it is worked out from their style.
export function generatedParts(element) {
  return ["::before", "::after"].flatMap((part) => {
    const style = getComputedStyle(element, part);
    if (style.content === "none" || style.display === "none" || !element.checkVisibility({ visibilityProperty: true })) return [];
    const holder = style.position === "absolute" ? (placedIn(element) ?? document.documentElement) : element;
    const { x, y } = holder.getBoundingClientRect();
    const [left, top, width, height] = ["left", "top", "width", "height"].map((name) => Number.parseFloat(style[name]));
    const letter = style.content === '""' ? 0 : Number.parseFloat(style.fontSize);
    return [{ style, rect: new DOMRect(x + (left || 0), y + (top || 0), width || letter, height || letter) }];
  });
}

// The rectangles that show the element. One with no box of its own is shown by what it holds.
export function rectsShowing(element) {
  const image = element.localName === "area" && imageOfArea(element);
  if (image) return [rectOfArea(element, image)];
  const hasRoom = ({ width, height }) => width > 1 && height > 1;
  const own = drawnRects(element).filter(hasRoom);
  if (own.length) return own.slice(0, 3);
  const generated = generatedParts(element).map(({ rect }) => rect);
  return [...textRects(element), ...childElements(element).flatMap(rectsShowing), ...generated].filter(hasRoom);
}

export const isOnShow = (surface) =>
  isVisible(surface) || (getComputedStyle(surface).visibility === "visible" && rectsShowing(surface).length > 0);

// Points of the surface that lie in the viewport, the best first.
export function* spotsOn(surface) {
  for (const rect of rectsShowing(surface)) {
    const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    const [width, height] = [Math.min(rect.right, innerWidth) - left, Math.min(rect.bottom, innerHeight) - top];
    if (width <= 0 || height <= 0) continue;
    for (const [x, y] of SPOTS) yield { x: left + width * x, y: top + height * y };
    // An entry of a tree has its own words in its first line, and the rest is its children's.
    if (height > 4 * FIRST_LINE) for (const x of [0.5, 0.04]) yield { x: left + width * x, y: top + FIRST_LINE };
  }
}

// Scrolls the surface into view. The browser does not scroll to an element with `display: contents`.
export function scrollToShow(target, how) {
  const surface = (target.localName === "area" && imageOfArea(target)) || target;
  const hasBox = (element) => element.getClientRects().length > 0;
  (hasBox(surface) ? surface : (childElements(surface).find(hasBox) ?? closest(surface, hasBox) ?? surface)).scrollIntoView(how);
}

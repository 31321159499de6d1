// Detects content that is hidden by other means than `display`, `visibility` and `opacity: 0`.
import { isField } from "./roles.js";
import { styleSheetFacts } from "./style_rules.js";

const FAR = 500; // pixels beyond the page's edge
const ALL_CLIPPED = /^(inset\(([5-9]\d|100)%\)|circle\(0(px|%))/;
const DIALOGS = "dialog[open], :popover-open, [role=dialog], [aria-modal=true]";
const FIRST_PARTS = 10;

// A right-to-left page can scroll to whatever lies on its left.
const growsLeft = () => getComputedStyle(document.body ?? document.documentElement).direction === "rtl";
const isOffPage = (rect, box) =>
  !box.parent.inPane && (rect.bottom + scrollY < -FAR || (rect.right + scrollX < -FAR && !growsLeft()));

// A banner or a dialog shows even if what holds it is collapsed.
export const escapesClip = (element, style) => style.position === "fixed" || element.matches(DIALOGS);

function holdsUnclipped(element) {
  const isFixed = (inner) => getComputedStyle(inner).position === "fixed";
  const inside = element.getElementsByTagName("*");
  for (let index = 0; index < FIRST_PARTS && inside[index]; index++) if (isFixed(inside[index])) return true;
  return element.querySelector(DIALOGS) !== null;
}

// The back of a flipped card.
function facesAway(box) {
  let turned = new DOMMatrix();
  for (let outer = box; outer.style; outer = outer.parent) {
    if (outer !== box && outer.style.transformStyle !== "preserve-3d") break;
    turned = new DOMMatrix(outer.style.transform).multiply(turned);
  }
  return turned.m33 < 0;
}

// Whether opacity, a clip path, a transform or position hides it. Fields are exempt: a styled checkbox hides its input so.
export function isHiddenByStyle(box) {
  const { element, style } = box;
  if (isField(element)) return false;
  if (style.opacity < 0.05 || style.filter.includes("opacity(0)")) return true;
  if (ALL_CLIPPED.test(style.clipPath) || (style.backfaceVisibility === "hidden" && facesAway(box))) return true;
  const rect = element.getBoundingClientRect();
  const shrunk = element.offsetWidth > 1 && element.offsetHeight > 1 && (rect.width < 1 || rect.height < 1);
  return shrunk || isOffPage(rect, box);
}

export function isLegible({ style, suspect }) {
  if ((suspect || styleSheetFacts.hasUnread) && Number.parseFloat(style.fontSize) < 2) return false;
  if (!suspect) return true;
  const clear = /^rgba\(.* 0\)$/.test(style.color) && style.backgroundClip !== "text";
  return !clear && Number.parseFloat(style.textIndent) > -FAR;
}

// Whether the box has no room for content. The few pixels that remain may be a border.
const isCollapsed = (element, { width, height }) =>
  width <= 1 || height <= 1 || (height < 12 && element.clientHeight === 0 && element.firstChild !== null);

// Whether a field is clipped out of sight by its own style or a close wrapper's, as in a styled checkbox.
export function isClippedAway(field, levels = 3) {
  return [field, field.parentElement, field.parentElement?.parentElement].slice(0, levels).filter(Boolean).some((element) => {
    const { clip, clipPath, display, overflow } = getComputedStyle(element);
    const crops = overflow !== "visible" && !["inline", "contents"].includes(display);
    return clip !== "auto" || ALL_CLIPPED.test(clipPath) || (crops && isCollapsed(element, element.getBoundingClientRect()));
  });
}

// A closed drawer, moved sideways out of the element that crops it.
function isBesideItsFrame({ element, parent, style }, rect) {
  if (!/^(hidden|clip)$/.test(parent.style?.overflowX) || parent.style.position === "static" || !rect.width) return false;
  const { left, right } = parent.element.getBoundingClientRect();
  // A grid's cells lie further out, and come into view as it scrolls.
  const isAtEdge = Math.abs(rect.left - right) < 0.2 * rect.width + 2 || Math.abs(left - rect.right) < 0.2 * rect.width + 2;
  const isOutside = rect.left >= right - parent.element.clientLeft - 1 || rect.right <= left + parent.element.clientLeft + 1;
  const isMoved = style.transform !== "none" || style.left.startsWith("-") || style.right.startsWith("-");
  return isOutside && isAtEdge && isMoved && !/cell|header/.test(element.role);
}

// Whether it is collapsed, clipped away or placed off the page. Also notes what scrolls, and collects overlays.
export function isHiddenByGeometry(box, overlays) {
  const { element, style } = box;
  const { position, overflow } = style;
  const floats = position === "absolute" || position === "fixed";
  if (!floats && overflow === "visible") return false;
  const rect = element.getBoundingClientRect();
  if (element === document.body || element === document.documentElement) {
    box.scrolls = element === document.body && getComputedStyle(element.parentNode).overflow !== "visible";
    return false;
  }
  if (overflow !== "visible" && style.display !== "contents" && isCollapsed(element, rect)) {
    box.clipped = true;
    return !holdsUnclipped(element);
  }
  box.scrolls = overflow.includes("auto") || overflow.includes("scroll");
  if (!floats) return false;
  box.floats = true;
  if (/^rect\(([01]px(, )?){4}\)$/.test(style.clip) || style.clipPath === "inset(50%)") return true;
  if (position === "fixed") {
    if (rect.width && (rect.right <= 0 || rect.left >= innerWidth)) return true;
    if (rect.height && !element.offsetParent && (rect.bottom <= 0 || rect.top >= innerHeight)) return true;
  }
  if (isOffPage(rect, box) || (position === "absolute" && isBesideItsFrame(box, rect))) return true;
  overlays.push(rect);
  return false;
}

// Detects content that is hidden by other means than `display`, `visibility` and `opacity: 0`.
import { isField } from "./roles.js";

const FAR = 500; // pixels beyond the page's edge
const HIDING_STYLE = new RegExp(
  [
    /opacity(\(0|: 0\.0)/, /clip-path: (inset|circle)/, /scale[XY]?(\(|: )0[^.]/, /(left|top|indent): -\d{3}/,
    /(^|[ ;])color: (transparent|rgba\([^)]*, 0\))/, /font(-size)?: (0(?!\.[2-9])|1(\.\d+)?(px|pt|%)|var|calc)/,
  ].map(({ source }) => source).join("|"),
);
const ALL_CLIPPED = /^(inset\(([5-9]\d|100)%\)|circle\(0(px|%))/;
const DIALOGS = "dialog[open], :popover-open, [role=dialog], [aria-modal=true]";
const FIRST_PARTS = 10;
const selectorsBySheet = new WeakMap();
let hasUnreadSheet = false;

function* hidingSelectors(holder) {
  let rules;
  try {
    rules = holder.cssRules ?? holder.styleSheet?.cssRules ?? [];
  } catch {
    hasUnreadSheet = true; // it is from another origin
    return;
  }
  for (const rule of rules) {
    if (!rule.selectorText) yield* hidingSelectors(rule);
    else if (HIDING_STYLE.test(rule.style.cssText)) yield rule.selectorText;
  }
}

// Collects the elements that a hiding style may apply to. Checking every element would double the cost of a scan.
export function findSuspects(root, suspects) {
  const selectors = ["[style]"];
  for (const sheet of [...root.styleSheets, ...root.adoptedStyleSheets]) {
    if (!selectorsBySheet.has(sheet)) selectorsBySheet.set(sheet, [...hidingSelectors(sheet)]);
    selectors.push(...selectorsBySheet.get(sheet));
  }
  for (const element of root.querySelectorAll(`:is(${selectors})`)) {
    const selected = !element.hasAttribute("style") || HIDING_STYLE.test(element.style.cssText);
    if (selected || element.matches(`:is(${selectors.slice(1)})`)) suspects.add(element);
  }
}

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

// Whether opacity, a clip path, scale or position hides it. Fields are exempt: a styled checkbox hides its input so.
export function isHiddenByStyle(box) {
  const { element, style } = box;
  if (isField(element)) return false;
  if (style.opacity < 0.05 || style.filter.includes("opacity(0)")) return true;
  if (ALL_CLIPPED.test(style.clipPath)) return true;
  const rect = element.getBoundingClientRect();
  const shrunk = element.offsetWidth > 1 && element.offsetHeight > 1 && (rect.width < 1 || rect.height < 1);
  return shrunk || isOffPage(rect, box);
}

export function isLegible({ style, suspect }) {
  if ((suspect || hasUnreadSheet) && Number.parseFloat(style.fontSize) < 2) return false;
  if (!suspect) return true;
  const clear = /^rgba\(.* 0\)$/.test(style.color) && style.backgroundClip !== "text";
  return !clear && Number.parseFloat(style.textIndent) > -FAR;
}

// Whether the box has no room for content. The few pixels that remain may be a border.
const isCollapsed = (element, { width, height }) =>
  width <= 1 || height <= 1 || (height < 12 && element.clientHeight === 0 && element.firstChild !== null);

// Whether a field is clipped out of sight by its own style or a close wrapper's, as in a styled checkbox.
export function isClippedAway(field) {
  return [field, field.parentElement, field.parentElement?.parentElement].filter(Boolean).some((element) => {
    const { clip, clipPath, display, overflow } = getComputedStyle(element);
    const crops = overflow !== "visible" && !["inline", "contents"].includes(display);
    return clip !== "auto" || ALL_CLIPPED.test(clipPath) || (crops && isCollapsed(element, element.getBoundingClientRect()));
  });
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
  if (/^rect\(([01]px(, )?){4}\)$/.test(style.clip) || style.clipPath === "inset(50%)") return true;
  if (position === "fixed") {
    if (rect.width && (rect.right <= 0 || rect.left >= innerWidth)) return true;
    if (rect.height && !element.offsetParent && (rect.bottom <= 0 || rect.top >= innerHeight)) return true;
  }
  if (isOffPage(rect, box)) return true;
  overlays.push(rect);
  return false;
}

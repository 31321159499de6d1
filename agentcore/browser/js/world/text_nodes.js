// Lists a document's visible text nodes that are not covered, for annotations.
import { COVER_MARK } from "./concealed.js";
import { closest } from "./dom.js";
import { childrenOf } from "./names.js";

const NOT_PROSE = new Set(["script", "style", "noscript", "template", "select", "textarea"]);

export function visibleTextNodes(node = document.documentElement, found = []) {
  if (node.nodeType === Node.TEXT_NODE) found.push(node);
  if (node.nodeType !== Node.ELEMENT_NODE || NOT_PROSE.has(node.localName) || node.hasAttribute(COVER_MARK)) return found;
  const { display, visibility } = getComputedStyle(node);
  if (display !== "contents" && !node.checkVisibility()) return found;
  const folded = node.localName === "details" && !node.open;
  for (const child of childrenOf(node)) {
    if (child.nodeType !== Node.TEXT_NODE || (visibility === "visible" && !folded)) visibleTextNodes(child, found);
  }
  return found;
}

export const holderOf = (node) => node.parentElement ?? node.parentNode.host;

// Whether every pane around the element shows that point, and has not scrolled it away.
export function isInItsPanes(element, x, y) {
  const hides = (pane) => {
    if (pane === document.body || pane === document.documentElement) return false;
    if (getComputedStyle(pane).overflow === "visible") return false;
    const { left, right, top, bottom } = pane.getBoundingClientRect();
    return x < left || x > right || y < top || y > bottom;
  };
  return x >= 0 && y >= 0 && x <= innerWidth && y <= innerHeight && !closest(element, hides);
}

// Content that a page has folded away and that a search opens: closed `details`, and `hidden="until-found"`.
import { parentOf } from "./dom.js";

export const isUntilFound = (element) => element.getAttribute("hidden")?.toLowerCase() === "until-found";

export const foldsAway = (element, child) =>
  isUntilFound(element) ||
  (element.localName === "details" && !element.open && child !== element.querySelector(":scope > summary"));

function foldsAround(node) {
  const folds = [];
  for (let inner = node, outer; (outer = parentOf(inner)); inner = outer) if (foldsAway(outer, inner)) folds.push(outer);
  return folds;
}

export const isFoldedAway = (node) => foldsAround(node).length > 0;

// Opens them as the browser's own search does.
export function unfoldAround(node) {
  for (const fold of foldsAround(node)) {
    if (fold.localName === "details") fold.open = true;
    if (!isUntilFound(fold)) continue;
    fold.dispatchEvent(new Event("beforematch", { bubbles: true }));
    fold.removeAttribute("hidden");
  }
}

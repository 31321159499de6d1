// Counts what DevTools finds in a search for "</": every element, and each text or comment that holds those characters.
// If DevTools finds more, the page has closed shadow roots.
import { addAliases } from "./aliases.js";
import { allRoots } from "./dom.js";

const holdsTag = ({ data }) => data?.includes("</");

function nodesBelow(top, kinds) {
  const [walker, nodes] = [document.createTreeWalker(top, kinds), []];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}

function textsIn(top, isQuick) {
  if (!isQuick) return nodesBelow(top, NodeFilter.SHOW_COMMENT | NodeFilter.SHOW_TEXT | NodeFilter.SHOW_CDATA_SECTION);
  const sources = [...top.querySelectorAll("script, style, noscript")].flatMap((holder) => [...holder.childNodes]);
  return [...nodesBelow(top, NodeFilter.SHOW_COMMENT), ...sources.filter(({ nodeType }) => nodeType === Node.TEXT_NODE)];
}

// A quick count leaves out the text that is shown, so it is too low on a page that shows markup. It is never too high.
export function countNodes(page = document, roots = allRoots(page), isQuick = false) {
  let count = 0;
  for (const root of roots) {
    const top = root === page ? page.documentElement : root;
    count += root.querySelectorAll("*").length + (top ? textsIn(top, isQuick).filter(holdsTag).length : 0);
    for (const { contentDocument: inner } of root.querySelectorAll("iframe, frame, object")) {
      addAliases(inner?.defaultView);
      if (inner) count += countNodes(inner, allRoots(inner), isQuick);
    }
  }
  return count;
}

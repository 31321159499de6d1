// Find in page. Matches are kept as ranges and drawn by the viewer, so the document is never changed.
import { closest } from "./dom.js";
import { boxOf } from "./facts.js";
import { holderOf, isInItsPanes, visibleTextNodes } from "./text_nodes.js";

const MOST_MATCHES = 1000;
let foundRanges = [];

function findText(wanted) {
  foundRanges = [];
  if (!wanted.trim()) return 0;
  const starts = [];
  const nodes = visibleTextNodes();
  const isBlock = (element) => !/^(inline|contents)$/.test(getComputedStyle(element).display);
  let [text, lastBlock] = ["", null];
  for (const node of nodes) {
    const block = closest(holderOf(node), isBlock);
    text += block === lastBlock ? "" : "\0";
    starts.push(text.length);
    [text, lastBlock] = [text + node.data, block];
  }
  let at = 0;
  const placeOf = (offset) => {
    while (starts[at + 1] <= offset) at += 1;
    return [nodes[at], offset - starts[at]];
  };
  const pattern = new RegExp(wanted.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+"), "giu");
  for (const { index, 0: match } of text.matchAll(pattern)) {
    const range = document.createRange();
    range.setStart(...placeOf(index));
    const [node, last] = placeOf(index + match.length - 1);
    range.setEnd(node, last + 1);
    if (range.getBoundingClientRect().width && foundRanges.push(range) === MOST_MATCHES) break;
  }
  return foundRanges.length;
}

function isMatchInSight(range) {
  const { x, y, width, height } = range.getBoundingClientRect();
  return width > 0 && isInItsPanes(holderOf(range.startContainer), x + width / 2, y + height / 2);
}

function revealMatch(index) {
  const range = foundRanges[index];
  const isOwnWindow = window === window.top;
  if (!range?.startContainer.isConnected || (isOwnWindow && isMatchInSight(range))) return;
  const holder = holderOf(range.startContainer);
  holder.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  if (isMatchInSight(range)) return;
  // The element is taller than its pane.
  const scrolls = (pane) => pane.scrollHeight > pane.clientHeight && getComputedStyle(pane).overflowY !== "visible";
  const pane = closest(holder, (outer) => outer !== document.body && scrolls(outer)) ?? document.scrollingElement;
  const top = pane === document.scrollingElement ? 0 : pane.getBoundingClientRect().top;
  pane.scrollBy({ top: range.getBoundingClientRect().top - top - pane.clientHeight / 2, behavior: "instant" });
}

const matchesInSight = () =>
  foundRanges.flatMap((range, index) =>
    range.startContainer.isConnected && isMatchInSight(range)
      ? [...range.getClientRects()].map((rect) => ({ index, box: boxOf(rect) }))
      : [],
  );

export const findCalls = { findText, matchesInSight, revealMatch };

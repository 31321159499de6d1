// Find in page. The viewer draws the matches, so the document changes only where going to one unfolds it.
import { COVER_MARK } from "./concealed.js";
import { sweepSecrets, tellsSecret } from "./covers.js";
import { closest, elementOf, hold, isFrame, queryAll } from "./dom.js";
import { boxOf } from "./facts.js";
import { measureField, textInField } from "./field_text.js";
import { foldsAway, isFoldedAway, isUntilFound, unfoldAround } from "./folds.js";
import { childrenOf } from "./names.js";
import { holderOf, isInItsPanes } from "./text_nodes.js";

const MOST_MATCHES = 1000;
const UNSEARCHED = new Set(["script", "style", "noscript", "template", "datalist", "iframe"]);
let foundMatches = []; // each has its `node`, the `holder` that shows it, and a function for its `rects`

const isDropDown = (element) => element.localName === "select" && !element.multiple && element.size <= 1;

// The text nodes and fields that are shown, or would be once unfolded. Whatever is covered or masked is left out.
function searchedNodes(element = document.documentElement, isFolded = false, found = []) {
  if (UNSEARCHED.has(element.localName) || element.hasAttribute(COVER_MARK)) return found;
  const { display, visibility, contentVisibility, webkitTextSecurity } = getComputedStyle(element);
  if (display === "none" || (contentVisibility === "hidden" && !isUntilFound(element))) return found;
  if (!isFolded && display !== "contents" && !element.matches("option, optgroup") && !element.checkVisibility()) return found;
  const isLegible = visibility === "visible" && webkitTextSecurity === "none";
  if (element.matches("input, textarea, option") || isDropDown(element)) {
    if (isLegible && !tellsSecret(textInField(element))) found.push(element);
    return found;
  }
  for (const child of childrenOf(element)) {
    if (child.nodeType === Node.ELEMENT_NODE) searchedNodes(child, isFolded || foldsAway(element, child), found);
    else if (child.nodeType === Node.TEXT_NODE && isLegible) found.push(child);
  }
  return found;
}

function matchInText([node, from], [lastNode, last]) {
  const range = document.createRange();
  range.setStart(node, from);
  range.setEnd(lastNode, last + 1);
  const isDrawn = isFoldedAway(node) || range.getBoundingClientRect().width > 0;
  return isDrawn && { node, holder: holderOf(node), rects: () => [...range.getClientRects()] };
}

// A field is measured when a match in it is first shown. Its matches are dropped once its text has changed.
function matcherIn(field, text) {
  let [rectsOf, width] = [null, 0];
  const rects = (from, to) => {
    if (textInField(field) !== text) return [];
    if (width !== field.clientWidth || !rectsOf) [rectsOf, width] = [measureField(field, text), field.clientWidth];
    return rectsOf(from, to);
  };
  const isDrawn = isFoldedAway(field) || field.getBoundingClientRect().width > 1;
  return (from, to) => isDrawn && { node: field, holder: field, rects: () => rects(from, to) };
}

// Without accents and curly quotes, as a browser's own Find reads it. Every character keeps its place.
const plain = (text) =>
  text.replace(/[\u00c0-\u024f\u0386-\u03ce\u1e00-\u1fff]/g, (letter) => letter.normalize("NFD")[0]).replace(/[‘’]/g, "'").replace(/[“”]/g, '"');

function findText(wanted) {
  foundMatches = [];
  if (!wanted.trim()) return 0;
  sweepSecrets();
  const [nodes, starts, matchers] = [searchedNodes(), [], new Map()];
  const isBlock = (element) => !/^(inline|contents)$/.test(getComputedStyle(element).display);
  let [text, lastBlock] = ["", null];
  for (const node of nodes) {
    const isText = node.nodeType === Node.TEXT_NODE;
    const [block, own] = isText ? [closest(holderOf(node), isBlock), node.data] : [node, textInField(node)];
    if (!isText) matchers.set(node, matcherIn(node, own));
    text += block === lastBlock ? "" : "\0";
    starts.push(text.length);
    [text, lastBlock] = [text + own, block];
  }
  let at = 0;
  const placeOf = (offset) => {
    while (starts[at + 1] <= offset) at += 1;
    return [nodes[at], offset - starts[at]];
  };
  const pattern = new RegExp(plain(wanted).replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+"), "giu");
  for (const { index, 0: { length } } of plain(text).matchAll(pattern)) {
    const [first, last] = [placeOf(index), placeOf(index + length - 1)];
    const match = matchers.get(first[0])?.(first[1], first[1] + length) ?? matchInText(first, last);
    if (match && foundMatches.push(match) === MOST_MATCHES) break;
  }
  return foundMatches.length;
}

const firstRectOf = (match) => match.rects().find(({ width }) => width > 0);

function isMatchInSight(match) {
  const rect = match.node.isConnected && !isFoldedAway(match.node) && firstRectOf(match);
  return Boolean(rect) && isInItsPanes(match.holder, rect.x + rect.width / 2, rect.y + rect.height / 2);
}

// Scrolls a field's own text, if it hides the match.
function scrollFieldTo(field, rect) {
  const { left, right, top, bottom, width, height } = field.getBoundingClientRect();
  const across = rect.left < left || rect.right > right ? rect.left - left - width / 3 : 0;
  const down = rect.top < top || rect.bottom > bottom ? rect.top - top - (height - rect.height) / 2 : 0;
  field.scrollBy({ left: across, top: down, behavior: "instant" });
}

function revealMatch(index) {
  const match = foundMatches[index];
  if (!match?.node.isConnected) return;
  unfoldAround(match.node);
  if (!firstRectOf(match)) return;
  const { node, holder } = match;
  if (node === holder) scrollFieldTo(holder, firstRectOf(match));
  if (window === window.top && isMatchInSight(match)) return;
  holder.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  if (isMatchInSight(match)) return;
  // The element is taller than its pane.
  const scrolls = (pane) => pane.scrollHeight > pane.clientHeight && getComputedStyle(pane).overflowY !== "visible";
  const pane = closest(holder, (outer) => outer !== document.body && outer !== node && scrolls(outer)) ?? document.scrollingElement;
  const top = pane === document.scrollingElement ? 0 : pane.getBoundingClientRect().top;
  pane.scrollBy({ top: firstRectOf(match).top - top - pane.clientHeight / 2, behavior: "instant" });
}

const matchesInSight = () =>
  foundMatches.flatMap((match, index) => (isMatchInSight(match) ? match.rects().map((rect) => ({ index, box: boxOf(rect) })) : []));

const isUndisplayed = (element) => getComputedStyle(element).display === "none";
const foldedFrames = () =>
  queryAll("iframe, object").filter((each) => isFrame(each) && isFoldedAway(each) && !closest(each, isUndisplayed)).map(hold);

export const findCalls = {
  findText, foldedFrames, matchesInSight, revealMatch,
  unfoldFrame: (handle) => unfoldAround(elementOf(handle)),
};

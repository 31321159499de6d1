// What lies under a mark that an operator drew, and where that content has moved to since.
import { COVER_MARK, withoutEchoes } from "./concealed.js";
import { clip, elementAt, heldElement, hold, isVisible, queryAll, squeeze } from "./dom.js";
import { operated } from "./facts.js";
import { nameOf } from "./names.js";
import { anyRole, controlRole } from "./roles.js";
import { selectedText } from "./takeover.js";
import { holderOf, isInItsPanes, visibleTextNodes } from "./text_nodes.js";

const UNDERLINE_REACH = 14; // how far below a word its underline may be drawn

function isInsideStroke(points, x, y) {
  let inside = false;
  points.forEach(([x1, y1], index) => {
    const [x2, y2] = points.at(index - 1);
    if (y1 > y !== y2 > y && x < x1 + ((x2 - x1) * (y - y1)) / (y2 - y1)) inside = !inside;
  });
  return inside;
}

function isAboveStroke(points, { left, right, top, bottom }) {
  const x = (left + right) / 2;
  const xs = points.map(([each]) => each);
  if (x < Math.min(...xs) || x > Math.max(...xs)) return false;
  const [, y] = points.reduce((best, point) => (Math.abs(point[0] - x) < Math.abs(best[0] - x) ? point : best));
  return y >= (top + bottom) / 2 && y < bottom + Math.min(UNDERLINE_REACH, (bottom - top) / 2);
}

function textUnder(kind, points) {
  const ys = points.map(([, y]) => y);
  const [highest, lowest] = [Math.min(...ys) - 2 * UNDERLINE_REACH, Math.max(...ys)];
  const isMarked = (element, rect) => {
    const [x, y] = [rect.x + rect.width / 2, rect.y + rect.height / 2];
    const marked = kind === "circle" ? isInsideStroke(points, x, y) : isAboveStroke(points, rect);
    return marked && rect.width > 0 && isInItsPanes(element, x, y);
  };
  const range = document.createRange();
  const words = new Intl.Segmenter([], { granularity: "word" });
  const parts = [];
  for (const node of visibleTextNodes()) {
    range.selectNodeContents(node);
    const { top, bottom } = range.getBoundingClientRect();
    if (bottom < highest || top > lowest) continue;
    const kept = [...words.segment(node.data)].map(({ segment, index }) => {
      range.setStart(node, index);
      range.setEnd(node, index + segment.length);
      return isMarked(holderOf(node), range.getBoundingClientRect()) ? segment : " ";
    });
    parts.push(kept.join(""));
  }
  const wordless = queryAll("input, select, textarea, img[alt], [aria-label]").filter(
    (element) => (!element.textContent.trim() || element.matches("select, textarea")) && isVisible(element),
  );
  const marked = wordless.filter((element) => isMarked(element, element.getBoundingClientRect()));
  return [...parts, ...marked.map((element) => `[${anyRole(element)} "${nameOf(element)}"]`)].join(" ");
}

function textAtDot(element) {
  const control = operated(element);
  const named = controlRole(control) || control.localName === "img";
  if (named) return `[${anyRole(control)} "${nameOf(control)}"]`;
  return element.matches(`html, body, [${COVER_MARK}]`) ? "" : clip(withoutEchoes(element.innerText ?? ""), 300);
}

// Anchors a mark to the element under its middle, so that it scrolls with the content. Also returns the marked text.
function anchorMark(kind, points, x, y) {
  let anchor = elementAt(x, y) ?? document.documentElement;
  const text = kind === "selection" ? selectedText() : kind === "dot" ? textAtDot(anchor) : textUnder(kind, points);
  if (anchor.scrollHeight > anchor.clientHeight) anchor = [...anchor.children].find(isVisible) ?? anchor;
  const { left, top } = anchor.getBoundingClientRect();
  return { handle: hold(anchor), dx: x - left, dy: y - top, text: clip(squeeze(text), 2000) };
}

// Where an anchored mark is now, or null while it is out of sight.
function markedPoint(handle, dx, dy) {
  const anchor = heldElement(handle);
  if (!anchor?.isConnected || !anchor.checkVisibility()) return null;
  const { left, top } = anchor.getBoundingClientRect();
  return isInItsPanes(anchor.parentElement, left + dx, top + dy) ? { x: left + dx, y: top + dy } : null;
}

export const annotationCalls = {
  anchorMark,
  markedPoint,
  pageScroll: () => ({ x: scrollX, y: scrollY }),
  scrollPageTo: (y) => scrollTo({ top: y - innerHeight / 3, behavior: "instant" }),
};

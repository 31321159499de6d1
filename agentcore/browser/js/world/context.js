// Reads an element's context, in a reader's terms: its record, its section, its line and its label.
import { childElements, clip, closest, parentOf, squeeze } from "./dom.js";
import { authoredName, childrenOf, hasWords } from "./names.js";
import { controlRole, fieldKind } from "./roles.js";

const MOST_PIECES = 24;
const LONGEST_PIECE = 120;
const LONGEST_LABEL = 40;
export const A_RECORD = "tr, li, article, [role=row], [role=listitem], [role=treeitem]";
export const A_CELL = "td, th, [role=cell], [role=gridcell], [role=rowheader]";
export const A_HEADING = "h1, h2, h3, h4, h5, h6, legend, caption, summary, [role=heading]";
const A_PAGE = "html, body, main, [role=main]";
const WORDLESS = "script, style, template, noscript, select, textarea";
const AREAS = {
  dialog: "dialog, [role=dialog], [role=alertdialog]", nav: "nav, [role=navigation]",
  aside: "aside, [role=complementary]", footer: "footer, [role=contentinfo]", header: "header, [role=banner]",
};

export const textIn = (node) => clip(squeeze(node.innerText ?? node.textContent), LONGEST_PIECE);
const isRendered = (element) => element.checkVisibility() || getComputedStyle(element).display === "contents";

export function columnOf(element) {
  const cell = closest(element, (outer) => outer.matches(A_CELL));
  const header = cell?.closest("table, [role=table], [role=grid]")?.querySelector("tr:has(th), :has(> [role=columnheader])");
  if (!header || header === cell.parentNode || header.children.length !== cell.parentNode.children.length) return "";
  const title = header.children[childElements(cell.parentNode).indexOf(cell)];
  return title.matches("th, [role=columnheader]") ? textIn(title) : "";
}

// The runs of text in `node`, without those of `except`. A highlighted part of a run is no run of its own.
function piecesIn(node, except, found = []) {
  if (!(node instanceof Element) || except.includes(node) || node.matches(WORDLESS) || !isRendered(node)) return found;
  let run = "";
  const flush = (text = squeeze(run)) => {
    const pressed = closest(node, (outer) => controlRole(outer) === "button");
    if (hasWords(text) && !pressed) {
      const titles = Boolean(closest(node, (outer) => outer.matches(A_HEADING)));
      found.push({ text: clip(text, LONGEST_PIECE), column: columnOf(node), titles });
    }
    run = "";
  };
  // A row that is edited in place has its name in a field.
  if (node.matches("td input:is([type=text], :not([type]))") && !fieldKind(node) && node.maxLength !== 1) flush(squeeze(node.defaultValue));
  if (node.localName === "img") flush(squeeze(node.alt));
  for (const child of childrenOf(node)) {
    if (found.length > MOST_PIECES) break;
    if (child.nodeType === Node.TEXT_NODE || child.localName === "mark") run += child.textContent;
    else if (child instanceof Element) {
      flush();
      piecesIn(child, except, found);
    }
  }
  flush();
  return found;
}

const shapeOf = (element) => `${element.localName} ${element.classList[0] ?? ""} ${element.firstElementChild?.localName}`;
const isOneOfSeveral = (element) =>
  [element.previousElementSibling, element.nextElementSibling].some((other) => other && shapeOf(other) === shapeOf(element));

// The row or card that the element belongs to. `shared` are the ancestors that hold a look-alike as well.
export function recordOf(element, shared) {
  const own = [element, ...(element.labels ?? [])];
  const listed = closest(element, (outer) => outer.matches(A_RECORD));
  let pieces = [];
  for (let outer = parentOf(element); outer && !outer.matches(A_PAGE) && !shared.has(outer); outer = parentOf(outer)) {
    const wider = piecesIn(outer, own);
    if (outer === listed && wider.length) return { pieces: wider.slice(0, MOST_PIECES), listed: true };
    if (wider.length > MOST_PIECES) break;
    pieces = wider;
    const inListed = listed && !shared.has(listed) && listed !== outer && listed.contains(outer);
    if (!inListed && pieces.length && (isOneOfSeveral(outer) || pieces.some(({ titles }) => titles))) {
      return { pieces, listed: isOneOfSeveral(outer) };
    }
  }
  return { pieces, listed: false };
}

function textAlong(element, step, inlineOnly) {
  for (let node = element[step]; node; node = node[step]) {
    if (node instanceof Element) {
      if (node.matches(WORDLESS) || !isRendered(node)) continue;
      const breaks = node.localName === "br" || !getComputedStyle(node).display.startsWith("inline");
      if ((breaks && inlineOnly) || controlRole(node) === "button") return "";
    } else if (node.nodeType !== Node.TEXT_NODE) continue;
    if (hasWords(textIn(node))) return textIn(node);
  }
  return "";
}

// The text before and after the element, on the same line if there is any. For records without elements of their own.
export function lineOf(element) {
  let top = element;
  while (top.parentElement && top.parentElement.textContent.trim() === top.textContent.trim()) top = top.parentElement;
  const around = (inlineOnly) => ["previousSibling", "nextSibling"].map((step) => textAlong(top, step, inlineOnly));
  return around(true).some(Boolean) ? around(true) : around(false);
}

export function headingIn(element) {
  const heading = element.matches(A_HEADING) ? element : element.querySelector(A_HEADING);
  const whole = heading && (element.matches("header, hgroup") || textIn(element) === textIn(heading));
  return whole && isRendered(heading) ? heading : null;
}

// The titles over the element, the nearest first.
export function sectionsOf(element) {
  const titles = [];
  let rank = 7;
  for (let inner = element; inner && titles.length < 4; inner = parentOf(inner)) {
    if (inner !== element && !controlRole(inner)) titles.push(...[authoredName(inner, [])].filter(Boolean));
    let other = inner.previousElementSibling;
    for (let seen = 0; other && seen < 200; other = other.previousElementSibling, seen++) {
      const heading = headingIn(other);
      const level = Number(/^h(\d)$/.exec(heading?.localName)?.[1] ?? 0);
      if (!heading || level >= rank || !textIn(heading)) continue;
      titles.push(textIn(heading));
      if (!level) break;
      rank = level;
    }
  }
  return [...new Set(titles)].map((title) => clip(title, LONGEST_PIECE));
}

export const titlesOfPage = () => [...document.querySelectorAll(A_HEADING)].filter(isRendered).slice(0, 300).map(textIn);

export function areaOf(element) {
  const names = Object.keys(AREAS);
  // The header or footer of a card, a form or a dialog is no part of the page's frame.
  const isArea = (outer, name) =>
    outer.matches(AREAS[name]) && !(["header", "footer"].includes(name) && outer.closest("main, section, article, form, dialog"));
  const area = closest(element, (outer) => names.some((name) => isArea(outer, name)));
  return area ? names.find((name) => isArea(area, name)) : "";
}

// The few words that say what a value is: a term before its definition, a row's header, "Total:".
export function labelOf(element) {
  let top = element;
  while (top.parentElement && textIn(top.parentElement) === textIn(top)) top = top.parentElement;
  const label = textAlong(top, "previousSibling", false);
  const pair = top.matches("dd, td") || top.parentElement?.childElementCount <= 2 || /[:：]$/.test(label);
  const plain = label.length <= LONGEST_LABEL && !/\d/.test(label) && !columnOf(element);
  return authoredName(element, element.labels ?? []) || (pair && plain ? label : "");
}

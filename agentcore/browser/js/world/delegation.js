// Finds the elements that a listener on their ancestor serves, such as the days of a calendar.
import { childElements } from "./dom.js";

export const A_WIDGET = `a[href], button, input:not([type=hidden]), select, textarea, summary, iframe, [contenteditable=true],
  [role=button], [role=link], [role=checkbox], [role=option], [role=tab], [role^=menuitem], [role=treeitem], [role=combobox]`;
const AN_ENTRY = "li, tr, td, [role=listitem], [role=row], [role=gridcell]";
const A_PAGE_PART = "h1, main, form, nav, article, p + p";
const A_DRAG_HANDLE = "[class*=handle i], [class*=grip i], [class*=drag i], [data-handle], [data-drag-handle]";
const PROSE_TAGS = /^(p|h\d|br|hr|b|em|strong|code|pre|dt|dd|label|section|script|style|path|col|option)$/;
const ANY_ELEMENT = /^(\*|div|span|p|svg|img|a|body|html|label)$/;
const INVITES_A_DROP = /^\W*(drag|drop)\b.{0,60}\b(here|files?|upload|attach)\b/i;
const MOST_SERVED = 500;
const LONGEST_ENTRY = 200;
const LONGEST_DAY = 4;
const DEEPEST_LIST = 3;

const lengthOfText = (element) => element.textContent.replace(/\s+/g, "").length;
const isPlainEntry = (element) => lengthOfText(element) <= LONGEST_ENTRY && !element.querySelector(A_WIDGET);
const hasNoDataCell = (element) => element.localName === "tr" && !element.querySelector("td");

export const areAlike = (one, other) =>
  one.localName === other?.localName &&
  (one.classList[0] === other.classList[0] || [...one.classList].some((name) => other.classList.contains(name)));

// The children, if they are mostly a repeat of one kind. Bare `div`s may as well be the lines of one card.
function repeatedChildren(parent, { readsTarget, passesEvent }) {
  const children = childElements(parent).filter(({ localName }) => !PROSE_TAGS.test(localName));
  const middle = children[children.length >> 1];
  if (!middle) return [];
  if (middle.matches(AN_ENTRY)) return children.filter((child) => child.matches(AN_ENTRY));
  const alike = children.filter((child) =>
    areAlike(middle, child) || (readsTarget && child.localName === middle.localName && !middle.classList.length));
  const isMarked = middle.classList.length || Object.keys(middle.dataset ?? {}).length || !middle.textContent.trim();
  const isRepeat = alike.length >= (readsTarget || passesEvent ? 2 : 3) && alike.length >= children.length * 0.7;
  return isRepeat && (readsTarget || isMarked) ? alike : [];
}

function entriesIn(parent, heard, depth) {
  if (parent.matches(`${A_WIDGET}, thead, svg:not(:has(rect, circle))`)) return [];
  const repeated = repeatedChildren(parent, heard);
  if (!repeated.length) {
    const parts = depth < DEEPEST_LIST && parent.childElementCount <= 4 ? childElements(parent) : [];
    return parts.flatMap((part) => entriesIn(part, heard, depth + 1));
  }
  return repeated.length > MOST_SERVED ? [] : repeated.flatMap((entry) => {
    // A week of a calendar or a row of swatches stands for its cells, and a branch of a tree for its leaves too.
    const cells = repeatedChildren(entry, heard);
    if (cells.length > 2 && cells.every((cell) => lengthOfText(cell) <= LONGEST_DAY)) {
      return cells.some(lengthOfText) ? cells.filter(lengthOfText) : cells;
    }
    if (hasNoDataCell(entry)) return [];
    const inner = entry.querySelector(":scope > :is(ul, ol)");
    if (inner) return [entry, ...entriesIn(inner, heard, depth)];
    return !entry.matches(AN_ENTRY) && entry.querySelector(AN_ENTRY) ? entriesIn(entry, heard, depth + 1) : [entry];
  });
}

// The entries of a list that listens for them. `heard` is what is known of its listeners.
export function entriesServedBy(list, heard) {
  if (list.querySelector(A_PAGE_PART)) return [];
  const entries = entriesIn(list, heard, 0).filter(isPlainEntry);
  const inEntries = entries.reduce((sum, entry) => sum + lengthOfText(entry), 0);
  const fewest = list.matches("ul, ol, tbody") ? 1 : 2;
  return entries.length >= fewest && entries.length <= MOST_SERVED && inEntries >= lengthOfText(list) / 2 - 20 ? entries : [];
}

function selectedIn(holder, selectors) {
  // jQuery allows a selector to start with ">", and has some of its own, which `:is` ignores.
  const list = [...selectors].map((selector) => selector.replace(/(^|,)\s*>/g, "$1:scope >"));
  try {
    return list.length ? [...holder.querySelectorAll(`:is(${list})`)] : [];
  } catch {
    return []; // the code only looked like a selector
  }
}

// What the selectors of a node's listeners name.
export function elementsServedBy(holder, { selectors, picks }) {
  const named = selectedIn(holder, selectors);
  const isPageWide = picks.size > 0 && holder.querySelector(`body, ${A_PAGE_PART}`) !== null;
  const picked = selectedIn(holder, [...picks].filter((pick) => !isPageWide || !ANY_ELEMENT.test(pick)));
  const likely = picked.length > MOST_SERVED ? [] : picked.filter((element, at) =>
    isPlainEntry(element) && !hasNoDataCell(element) && !element.contains(picked[at + 1] ?? null));
  const isEntry = (element) => element.matches(AN_ENTRY) || isPlainEntry(element);
  const certain = named.length > 4 * MOST_SERVED ? [] : named.filter((element) => !element.matches(A_WIDGET) && isEntry(element));
  return [...certain, ...likely];
}

// The zones of a page that listens for drops as a whole. Only their words tell them.
export function dropZonesIn(root) {
  if (root instanceof ShadowRoot) return [];
  const query = ".//text()[contains(., 'Drop ') or contains(., 'Drag ')]";
  const found = document.evaluate(query, root, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  const texts = Array.from({ length: found.snapshotLength }, (_, at) => found.snapshotItem(at));
  return texts.filter(({ data }) => INVITES_A_DROP.test(data)).map((text) => text.parentElement);
}

// What is dragged to reorder a list: each entry, or its handle if it has one.
export function handlesIn(list) {
  const entries = childElements(list.tBodies?.[0] ?? list);
  if (entries.length > MOST_SERVED || !entries.every((entry) => entry.localName === entries[0].localName)) return [];
  return entries.filter((entry) => !entry.matches(A_PAGE_PART) && entry.textContent.length <= 5 * LONGEST_ENTRY)
    .map((entry) => entry.querySelector(A_DRAG_HANDLE) ?? entry);
}

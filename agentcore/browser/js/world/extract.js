// Reads the rows of a table, grid or list that are drawn now, and scrolls one that draws only those in view.
import { isShownInCell, readCell } from "./cell_text.js";
import { Refusal, closest, contains, elementOf, hold, isFrame, parentOf } from "./dom.js";
import { isGrid, itemsIn, largestWithin, ownRows, partsOfTable, tableMeantBy } from "./extract_target.js";
import { cellsInOrder, cellsOf, columnIndexOf, inRowOrder, isHeaderRow, rowIndexOf, statedNumber } from "./grids.js";
import { childrenOf } from "./names.js";
import { nextFrame } from "./settle.js";
import { hearsWheel } from "./wheel.js";

const MOST_SPANNED = 1000;
const MOST_TEXT_BESIDE = 200;
const STILL_FRAMES = 2;
const MOST_FRAMES = 30;

const statedSpan = (cell, name) => statedNumber(cell, name) || statedNumber(cell, `aria-${name}`);

// Lays cells out by their spans. A cell that spans rows repeats its text in each, so that every row stands alone.
function placeCells(rows) {
  let hanging = new Map(); // by column, the cells of earlier rows that reach into this one
  const begun = new Set(); // a span such as 100 means "all", and makes no columns
  const placedRows = rows.map(({ parts, isHeader }) => {
    const placed = new Map([...hanging].map(([column, { cell }]) => [column, cell]));
    hanging = new Map([...hanging].filter(([, each]) => --each.left));
    let column = 1;
    for (const element of cellsInOrder(parts)) {
      while (placed.has(column)) column += 1;
      column = columnIndexOf(element) || column;
      begun.add(column);
      const cell = readCell(element, isHeader);
      const [across, down] = [statedSpan(element, "colspan"), statedSpan(element, "rowspan")];
      for (let step = 0; step < Math.min(MOST_SPANNED, Math.max(1, across)); step++, column++) {
        placed.set(column, step && !isHeader ? { text: "", isTick: false } : cell);
        if (down > 1) hanging.set(column, { cell: placed.get(column), left: down - 1 });
      }
    }
    return placed;
  });
  return placedRows.map((placed) => new Map([...placed].filter(([column]) => begun.has(column))));
}

// A pager that sits in the table's footer.
const isPager = (row) => row.parentElement?.localName === "tfoot" && row.querySelector("a[href], button, select");

function drawnRowsOf(table) {
  const elements = partsOfTable(table).flatMap(ownRows).filter((row) => !isPager(row));
  const rows = inRowOrder(elements).map((parts) => ({ parts, isHeader: parts.every(isHeaderRow) }));
  const hasHeight = (row) => cellsOf(row).some((cell) => cell.offsetHeight) || row.offsetHeight;
  return rows.filter(({ parts, isHeader }) => isHeader || hasHeight(parts[0]));
}

function fieldsOfItem(element, path, fields) {
  const children = [...childrenOf(element)];
  const parts = children.filter((child) => child instanceof Element && isShownInCell(child));
  const hasOwnText = children.some((child) => child instanceof Text && /[\p{L}\p{N}]/u.test(child.data));
  const isBare = (part) => !part.classList.length && getComputedStyle(part).display === "inline";
  const onlyWraps = parts.length === 1 && isBare(parts[0]);
  if (onlyWraps && !hasOwnText) return fieldsOfItem(parts[0], path, fields);
  if (hasOwnText || !parts.length) {
    const cell = readCell(element);
    if (cell.text) fields.set(path, cell);
    return fields;
  }
  const counts = new Map();
  for (const part of parts) {
    const name = `${part.localName}.${part.getAttribute("itemprop") ?? part.classList[0] ?? ""}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    fieldsOfItem(part, `${path}>${name}:${counts.get(name)}`, fields);
  }
  return fields;
}

// Each description of a `dl` as a row, with its term.
function descriptionRows(list) {
  return [...list.querySelectorAll("dd")].filter((each) => isShownInCell(each)).map((element) => {
    let term = element;
    while (term && term.localName !== "dt") term = term.previousElementSibling;
    const parts = term ? [term, element] : [element];
    return { element, cells: new Map(parts.map((part) => [part.localName, readCell(part)])) };
  });
}

// A list's items as rows. A column is a place in the item's markup, so an item that lacks a part leaves a gap.
function listRows(list) {
  if (list.localName === "dl") return descriptionRows(list);
  const items = itemsIn(list);
  const topOf = (item) => item.getBoundingClientRect().top;
  if (items.length && getComputedStyle(items[0]).position === "absolute") items.sort((a, b) => topOf(a) - topOf(b));
  return items.map((element) => ({ element, cells: fieldsOfItem(element, "", new Map()) }));
}

function rowsNow(table) {
  if (!isGrid(table)) return listRows(table);
  const rows = drawnRowsOf(table);
  return placeCells(rows).map((cells, at) => ({ element: rows[at].parts[0], isHeader: rows[at].isHeader, cells }));
}

function dataElements(table) {
  if (!isGrid(table)) return itemsIn(table);
  return drawnRowsOf(table).filter(({ isHeader }) => !isHeader).flatMap(({ parts }) => parts);
}

function hasRoom(element, across) {
  const { overflowX, overflowY } = getComputedStyle(element);
  const room = across ? element.scrollWidth - element.clientWidth : element.scrollHeight - element.clientHeight;
  return room > 20 && !["visible", "clip"].includes(across ? overflowX : overflowY) && !element.matches("html");
}

function heightOfAll(elements) {
  const rects = elements.map((element) => element.getBoundingClientRect());
  const top = rects.reduce((least, rect) => Math.min(least, rect.top), Infinity);
  return rects.reduce((most, rect) => Math.max(most, rect.bottom), top) - top;
}

const topOfPane = (pane) => (pane === document.scrollingElement ? 0 : pane.getBoundingClientRect().top);

const holdsLittleElse = (pane, table) =>
  contains(table, pane) || pane.textContent.length < table.textContent.length + MOST_TEXT_BESIDE;

// What scrolls the rows: a pane that holds little else, or any pane or the page if the table leaves room for more rows.
function paneOfRows(table, rows) {
  const middle = rows[rows.length >> 1];
  const pane = middle && closest(parentOf(middle), (outer) => hasRoom(outer, false));
  if (pane && holdsLittleElse(pane, table)) return pane;
  const leavesRoom = rows.length && table.offsetHeight - heightOfAll(rows) > innerHeight / 2;
  return leavesRoom ? (pane ?? document.scrollingElement) : null;
}

// What scrolls the columns, if only some of them are drawn.
function paneOfColumns(table, rows) {
  const drawn = new Set(rows.flatMap(cellsOf).map(columnIndexOf));
  if (drawn.has(0) || drawn.size >= statedNumber(table, "aria-colcount")) return null;
  return rows.map((row) => closest(row, (outer) => hasRoom(outer, true))).find(Boolean) ?? null;
}

// The box that may move the rows by its own script when the wheel turns.
function wheelBoxOfRows(table, rows) {
  const mayMove = (outer) => ["hidden", "clip"].includes(getComputedStyle(outer).overflowY) || hearsWheel(outer);
  const box = rows.length > 1 && closest(parentOf(rows[rows.length >> 1]), mayMove);
  return box && !box.matches("html, body") && holdsLittleElse(box, table) ? box : null;
}

function findTable(handle, containing) {
  if (handle && isFrame(elementOf(handle))) return { is_frame: true };
  const table = handle ? tableMeantBy(elementOf(handle)) : largestWithin(document.documentElement, containing);
  if (handle && !table) throw new Refusal("The target is no table, grid or list, and lies in none.");
  if (!table) return null;
  const rows = dataElements(table);
  const [down, across] = [paneOfRows(table, rows), isGrid(table) && paneOfColumns(table, rows)];
  const wheel = wheelBoxOfRows(table, rows);
  return {
    handle: hold(table), size: rows.length, is_grid: isGrid(table),
    down: down && { handle: hold(down), start: down.scrollTop },
    across: across ? { handle: hold(across), start: across.scrollLeft } : null,
    wheel: wheel && { handle: hold(wheel), height: Math.min(wheel.clientHeight, innerHeight) },
  };
}

// By pane, where to scroll after the last reading. Rows that were drawn since then have not been read.
const nextStops = new WeakMap();

// How far the pane may be scrolled so that the last row drawn is still in view.
function nextStop(table, pane) {
  const top = topOfPane(pane);
  const rows = dataElements(table).map((row) => row.getBoundingClientRect()).sort((a, b) => a.top - b.top);
  // A grid also keeps a far row that has the focus, so only an unbroken run of rows counts.
  const isFollowed = (rect, next) => next && next.top - rect.bottom < pane.clientHeight / 2;
  const last = rows.find((rect, at) => rect.bottom > top && !isFollowed(rect, rows[at + 1]));
  const step = Math.max(pane.clientHeight / 2, (last?.top ?? 0) - top - pane.clientHeight / 4);
  return pane.scrollTop + step;
}

function readRows(handle, paneHandle) {
  const table = elementOf(handle);
  const pane = paneHandle && elementOf(paneHandle);
  const origin = pane ? topOfPane(pane) - pane.scrollTop : 0;
  const rows = rowsNow(table).map(({ element, isHeader, cells }) => ({
    index: rowIndexOf(element) || statedNumber(element, "aria-posinset"),
    offset: pane ? element.getBoundingClientRect().top - origin : 0,
    is_header: Boolean(isHeader),
    cells: [...cells].map(([column, { text }]) => [column, text]),
    ticks: [...cells].filter(([, { isTick }]) => isTick).map(([column]) => column),
  }));
  if (pane) nextStops.set(pane, nextStop(table, pane));
  return { rows, stated_rows: statedNumber(table, "aria-rowcount") };
}

// Whether the rows that are drawn end above the bottom of what the pane shows of the table.
function leavesBlank(table, pane) {
  const bottom = Math.min(topOfPane(pane) + pane.clientHeight, table.getBoundingClientRect().bottom);
  return !dataElements(table).some((row) => row.getBoundingClientRect().bottom > bottom - pane.clientHeight / 4);
}

// Scrolls, and waits until the table has stopped drawing. Returns whether the pane moved.
async function scrollAndDraw(table, pane, position) {
  const before = [pane.scrollLeft, pane.scrollTop];
  pane.scrollTo({ ...position, behavior: "instant" });
  if (pane.scrollLeft === before[0] && pane.scrollTop === before[1]) return false;
  let stillFrames = 0;
  const observer = new MutationObserver(() => (stillFrames = 0));
  observer.observe(table, { subtree: true, childList: true, characterData: true });
  const isDrawing = () => stillFrames++ < STILL_FRAMES || ("top" in position && leavesBlank(table, pane));
  for (let frames = 0; isDrawing() && frames < MOST_FRAMES; frames++) await nextFrame();
  observer.disconnect();
  return true;
}

function scrollPastRows(handle, paneHandle) {
  const [table, pane] = [handle, paneHandle].map(elementOf);
  return scrollAndDraw(table, pane, { top: nextStops.get(pane) });
}

function scrollPastColumns(handle, paneHandle) {
  const [table, pane] = [handle, paneHandle].map(elementOf);
  const sign = getComputedStyle(pane).direction === "rtl" ? -1 : 1;
  return scrollAndDraw(table, pane, { left: pane.scrollLeft + sign * pane.clientWidth * 0.7 });
}

const scrollPaneTo = (handle, paneHandle, side, position) =>
  scrollAndDraw(elementOf(handle), elementOf(paneHandle), { [side]: position });

export const extractCalls = { findTable, readRows, scrollPaneTo, scrollPastColumns, scrollPastRows };

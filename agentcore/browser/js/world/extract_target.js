// Finds the table, grid or list that `extract` means.
import { allRoots, childElements, closest, contains, isVisible, parentOf, shadowOf, squeeze } from "./dom.js";
import { GRID_SELECTOR, ROW_SELECTOR, cellsOf, gridAround, isHeaderRow } from "./grids.js";

const LIST_SELECTOR = "ul, ol, dl, [role=list], [role=listbox], [role=feed], [role=tree]";
const FEWEST_ALIKE = 3;
const PAGE_FURNITURE = "nav, footer, [role=navigation], [role=menu], [role=menubar], [role=contentinfo]";

export const isGrid = (element) => element.matches(GRID_SELECTOR);

function allWithin(element, selector) {
  const hosted = [element, ...element.querySelectorAll("*")].map(shadowOf).filter(Boolean);
  const shadows = hosted.flatMap((root) => allRoots(root));
  return [element, ...shadows].flatMap((root) => [...root.querySelectorAll(selector)]);
}

const isDrawn = (element) => element.checkVisibility() || getComputedStyle(element).display === "contents";

// A grid's own rows. A table inside a grid's wrapper counts as the grid's, and one inside a cell does not.
export function ownRows(grid) {
  const isOwn = (row) => closest(parentOf(row), (outer) => outer === grid || outer.matches(ROW_SELECTOR)) === grid;
  const rows = grid instanceof HTMLTableElement ? [...grid.rows] : allWithin(grid, ROW_SELECTOR).filter(isOwn);
  return rows.filter((row) => isDrawn(row) && cellsOf(row).length);
}

const likeness = (element) => `${element.localName}.${element.classList[0] ?? ""}`;

// A list's items: the children of a real list, or else the most numerous kind of child.
export function itemsIn(list) {
  const children = childElements(list).filter((child) => isDrawn(child) && child.textContent.trim());
  const marked = children.filter((child) => child.matches("li, dt, dd, article, [role=listitem], [role=option]"));
  if (marked.length || !children.length) return marked;
  const kinds = [...Map.groupBy(children, likeness).values()].sort((a, b) => b.length - a.length);
  // A list that draws only what is in view has its items in a wrapper.
  if (children.length === 1 && children[0].childElementCount > 1) return itemsIn(children[0]);
  return kinds[0].length > 1 ? kinds[0] : children;
}

const isList = (element) =>
  element.matches(LIST_SELECTOR) || (element.childElementCount >= FEWEST_ALIKE && hasAlikeItems(element));

function hasAlikeItems(element) {
  const items = itemsIn(element);
  if (items.length < FEWEST_ALIKE || items.some((item) => likeness(item) !== likeness(items[0]))) return false;
  return !items[0].matches("p, tr, td, th, tbody, option") && getComputedStyle(items[0]).display !== "inline";
}

function largestBy(elements, sizeOf) {
  const sized = elements.map((element) => ({ element, size: sizeOf(element) })).filter(({ size }) => size);
  return sized.sort((a, b) => b.size - a.size)[0]?.element;
}

function countDataCells(grid) {
  const rows = ownRows(grid).filter((row) => !row.querySelector(GRID_SELECTOR));
  return rows.length > 1 || rows.some(isHeaderRow) ? rows.flatMap(cellsOf).length : 0;
}

const textInItems = (list) =>
  itemsIn(list).reduce((sum, item) => sum + Math.min(200, squeeze(item.textContent).length), 0);

// The table or list with the most data inside `scope`. Any table wins over a list, unless it only lays the page out.
export function largestWithin(scope, containing) {
  const wanted = squeeze(containing).toLowerCase();
  const hasWanted = (element) => !wanted || squeeze(element.textContent).toLowerCase().includes(wanted);
  const fits = (element) => isVisible(element) && hasWanted(element);
  const grid = largestBy(allWithin(scope, GRID_SELECTOR).filter(fits), countDataCells);
  if (grid) return grid;
  const lists = allWithin(scope, "*").filter((each) => isList(each) && !each.closest(PAGE_FURNITURE));
  return largestBy(lists.filter(fits), textInItems);
}

// The element itself, the table that it is or holds a part of, or the list that it is or lies in.
export function tableMeantBy(element) {
  if (isGrid(element)) return element;
  const around = gridAround(element);
  if (element.matches(LIST_SELECTOR)) return element;
  const inside = largestWithin(element, "");
  if (inside && isGrid(inside)) return inside;
  if (around) return around;
  if (isList(element)) return element;
  const isListOf = (outer) => isList(outer) && itemsIn(outer).some((item) => contains(item, element));
  return (element.matches("li, article, [role=listitem]") ? null : inside) ?? closest(parentOf(element), isListOf);
}

// The tables that are seen as one. To keep a header in view, libraries put it into a table of its own.
export function partsOfTable(table) {
  const outer = gridAround(parentOf(table));
  if (outer && ownRows(outer).includes(ownRows(table)[0])) return [outer];
  const hasData = (each) => ownRows(each).some((row) => !isHeaderRow(row) && row.offsetHeight);
  const hasHeader = (each) => ownRows(each).some((row) => isHeaderRow(row) && row.offsetHeight > 1);
  if (hasData(table) && hasHeader(table)) return [table];
  for (let wrapper = parentOf(table), level = 0; wrapper && level < 3; wrapper = parentOf(wrapper), level++) {
    const [head, body, ...more] = [...wrapper.querySelectorAll("table")].filter(isVisible);
    const isPair = body && hasHeader(head) && !hasData(head) && !hasHeader(body) && [head, body].includes(table);
    if (isPair && !more.some(hasHeader)) return [head, body];
  }
  return [table];
}

// The rows and cells of a table or grid, as a person sees them. A grid that a script draws keeps neither in order.
import { closest, shadowOf } from "./dom.js";

export const GRID_SELECTOR = "table, [role=grid], [role=treegrid], [role=table]";
export const ROW_SELECTOR = "tr, [role=row]";
export const CELL_SELECTOR = "td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";

export const statedNumber = (element, name) => Number.parseInt(element.getAttribute(name), 10) || 0;
export const rowIndexOf = (row) => statedNumber(row, "aria-rowindex");
export const columnIndexOf = (cell) => statedNumber(cell, "aria-colindex");

// A row's cells, through any wrappers. An empty cell counts, although it may have no height.
export function cellsOf(row) {
  const isOwn = ({ parentElement: outer }) =>
    outer === row || (outer?.closest(`${ROW_SELECTOR}, ${CELL_SELECTOR}`) ?? row) === row;
  const inLightTree = row.querySelectorAll(CELL_SELECTOR);
  const cells = inLightTree.length ? inLightTree : (shadowOf(row)?.querySelectorAll(CELL_SELECTOR) ?? []);
  return [...cells].filter((cell) => isOwn(cell) && cell.checkVisibility());
}

export const gridAround = (element) => closest(element, (outer) => outer.matches(GRID_SELECTOR));

function sortedBy(items, keyOf) {
  const keys = new Map(items.map((item) => [item, keyOf(item)]));
  return items.toSorted((a, b) => keys.get(a) - keys.get(b));
}

// Groups row elements into rows, in the order seen. A grid with pinned columns draws one row as several elements.
export function inRowOrder(elements) {
  if (elements.every(rowIndexOf)) return [...Map.groupBy(sortedBy(elements, rowIndexOf), rowIndexOf).values()];
  if (elements.every((row) => getComputedStyle(row).display === "table-row")) return elements.map((row) => [row]);
  const topOf = (row) => Math.round((cellsOf(row)[0] ?? row).getBoundingClientRect().top);
  // A header stays in view while rows scroll up behind it.
  const [headers, data] = [true, false].map((wanted) => elements.filter((row) => isHeaderRow(row) === wanted));
  return [headers, data].flatMap((rows) => [...Map.groupBy(sortedBy(rows, topOf), topOf).values()]);
}

export function cellsInOrder(parts) {
  const cells = parts.flatMap(cellsOf);
  if (cells.every(columnIndexOf)) return sortedBy(cells, columnIndexOf);
  const isPlaced = cells.length && (parts.length > 1 || getComputedStyle(cells[0]).position === "absolute");
  const sign = isPlaced && getComputedStyle(parts[0]).direction === "rtl" ? -1 : 1;
  return isPlaced ? sortedBy(cells, (cell) => sign * cell.getBoundingClientRect().left) : cells;
}

export function isHeaderRow(row) {
  if (row.parentElement?.localName === "thead") return true;
  const cells = cellsOf(row);
  const namesColumn = (cell) => cell.matches("th:not([scope=row], [role=rowheader]), [role=columnheader]");
  return cells.some(namesColumn) && cells.every((cell) => namesColumn(cell) || !cell.textContent.trim());
}

const SORT_CLASS = /(?:^|[\s_-]|header|sort)(asc|desc)(?:ending)?(?:$|[\s_-])/i;

// "ascending", "descending" or "". A class alone counts only on a header that can be clicked: "desc" is a common name.
export function sortOrderOf(header) {
  const stated = header.getAttribute("aria-sort");
  if (stated) return stated.endsWith("scending") ? stated : "";
  const classes = header.getAttribute("class") ?? "";
  const way = SORT_CLASS.exec(classes)?.[1].toLowerCase();
  return way && (/sort|header/i.test(classes) || header.querySelector("a[href], button")) ? `${way}ending` : "";
}

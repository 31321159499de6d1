// Turns the rows of tables and grids into one line each.
import { clip, squeeze } from "./dom.js";
import { cellsInOrder, columnIndexOf, inRowOrder, rowIndexOf, sortOrderOf, statedNumber } from "./grids.js";

const LONGEST_ROW = 1500;
const WIDEST_SPAN = 20;
const LONGEST_ROW_NAME = 100;
const HEADER_CELLS = new Set(["th", "columnheader"]);
export const CELLS = new Set(["td", "cell", "gridcell", "rowheader", ...HEADER_CELLS]);
export const GRIDS = new Set(["grid", "treegrid", "table"]);

export function textOfLines(lines, first = 0) {
  const parts = [];
  for (let index = first; index < lines.length && parts.length <= LONGEST_ROW; index++) {
    const line = lines[index];
    parts.push(line.role ? line.inRow : line.text);
  }
  return squeeze(parts.join(" "));
}

// A row that can be selected is a control.
export const roleOfRow = ({ kind, element }) =>
  (kind === "row" || kind === "tr") && element.hasAttribute("aria-selected") ? "clickable" : "";

// The sort order of the column whose header the box is, or lies directly in.
export function sortOrderAround(box) {
  const header = [box, box.parent, box.parent.parent].find((outer) => HEADER_CELLS.has(outer?.kind));
  return header ? sortOrderOf(header.element) : "";
}

export function noteCell(box, lines) {
  let row = box.parent;
  while (row && !row.cells && !CELLS.has(row.kind) && !GRIDS.has(row.kind)) row = row.parent;
  const { kind, element } = box;
  if (!row?.cells) return;
  const sorted = HEADER_CELLS.has(kind) && sortOrderOf(element);
  row.cells.push({ kind, element, lines, text: textOfLines(lines), sorted });
}

// Adds an empty cell for each that is spanned or left out, so that a value stays under its header.
// `columns` are the numbers of a drawn grid's columns, if it states them.
function withGaps(cells, columns) {
  const placed = [];
  let next = 0;
  for (const cell of cells) {
    const place = columns ? columns.indexOf(columnIndexOf(cell.element)) : next;
    while (placed.length < place) placed.push({ kind: cell.kind, lines: [], text: "" });
    next = placed.length + Math.min(cell.element.colSpan ?? 1, WIDEST_SPAN);
    placed.push(cell);
  }
  return placed;
}

function rowLine(box, ownCells, controls, columns = null) {
  const cells = withGaps(ownCells, columns);
  const texts = cells.map(({ text, sorted }) => text.replaceAll("|", "¦") + (sorted ? ` (sorted ${sorted})` : ""));
  return { text: `| ${texts.join(" | ")} |`, prefix: "", box, inScope: true, cells, controls };
}

const isDataRow = ({ text, cells }) =>
  cells.length > 1 && text.length <= LONGEST_ROW && cells.some((cell) => cell.text);

// A row of data becomes one line, with its controls after it. A row used for layout is read as it comes.
export function foldRow(box, inner) {
  const line = rowLine(box, box.cells, inner.filter(({ role }) => role));
  if (box.nests && inner.length > 6 * box.cells.length) return inner;
  if (box.element.localName !== "tr" || rowIndexOf(box.element)) {
    let grid = box.parent;
    while (grid && !GRIDS.has(grid.kind)) grid = grid.parent;
    if (grid) (grid.drawnRows ??= new Map()).set(box.element, { box, inner });
  }
  return isDataRow(line) ? [line, ...line.controls] : inner;
}

// The lines of one row of a drawn grid, which may consist of several elements.
function drawnRowLines(parts, columns) {
  const read = new Map(parts.flatMap(({ box }) => box.cells.map((cell) => [cell.element, cell])));
  const unread = (element) => ({ kind: element.role, element, lines: [], text: "" });
  const elements = cellsInOrder(parts.map(({ box }) => box.element));
  const cells = elements.map((element) => read.get(element) ?? unread(element));
  const inner = parts.flatMap((part) => part.inner);
  const inCells = cells.flatMap(({ lines }) => lines);
  const controls = [...new Set([...inCells, ...inner])].filter(({ role }) => role);
  const owner = parts.find(({ box }) => box.control?.element === box.element)?.box;
  const line = rowLine(owner ?? parts[0].box, cells, controls, columns);
  const lines = isDataRow(line) ? [line, ...controls] : inner;
  if (!owner) return lines;
  // The row's text names it, also where the grid labels every row with the same instruction.
  if (lines !== inner) {
    Object.assign(owner.control, { name: clip(line.text, LONGEST_ROW_NAME), hasAuthoredName: false });
  }
  owner.control.lines = lines.length ? lines : null;
  return [owner.control, ...lines];
}

// Puts a drawn grid's rows into the order seen, each as one line, and says how many more there are.
export function arrangeRows(grid, lines) {
  const { drawnRows } = grid;
  if (!drawnRows) return lines;
  const isInRow = ({ box }) => {
    while (box !== grid && box && !drawnRows.has(box.element)) box = box.parent;
    return Boolean(box) && box !== grid;
  };
  const rows = inRowOrder([...drawnRows.keys()]);
  const numbers = [...drawnRows.values()].flatMap(({ box }) => box.cells.map(({ element }) => columnIndexOf(element)));
  const columns = numbers.includes(0) ? null : [...new Set(numbers)].sort((a, b) => a - b);
  const arranged = rows.flatMap((parts) => drawnRowLines(parts.map((element) => drawnRows.get(element)), columns));
  const total = statedNumber(grid.element, "aria-rowcount");
  const text = `[${rows.length} of the grid's ${total} rows are drawn]`;
  const count = { text, prefix: "", box: grid, inScope: true };
  const first = Math.max(0, lines.findIndex(isInRow));
  const after = lines.slice(first).filter((line) => !isInRow(line));
  return [...lines.slice(0, first), ...arranged, ...(total > rows.length ? [count] : []), ...after];
}

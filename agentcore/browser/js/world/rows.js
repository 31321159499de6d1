// Turns the rows of tables and grids into one line each.
import { squeeze } from "./dom.js";

const LONGEST_ROW = 1500;
export const CELLS = new Set(["td", "th", "cell", "gridcell", "columnheader", "rowheader"]);
export const GRIDS = new Set(["grid", "treegrid", "table"]);

export function textOfLines(lines, first = 0) {
  const parts = [];
  for (let index = first; index < lines.length && parts.length <= LONGEST_ROW; index++) {
    const line = lines[index];
    parts.push(line.role ? line.inRow : line.text);
  }
  return squeeze(parts.join(" "));
}

// The role of a row that is a control, else "".
export const roleOfRow = () => "";

export function noteCell(box, lines) {
  box.parent.cells?.push({ kind: box.kind, text: textOfLines(lines), lines });
}

// A row of data becomes one line, with its controls after it. A row used for layout is read as it comes.
export function foldRow(box, inner) {
  const text = `| ${box.cells.map((cell) => cell.text.replaceAll("|", "¦")).join(" | ")} |`;
  const layout = box.nests && inner.length > 6 * box.cells.length;
  if (box.cells.length < 2 || layout || text.length > LONGEST_ROW || !box.cells.some((cell) => cell.text)) return inner;
  const controls = inner.filter((line) => line.role);
  return [{ text, prefix: "", box, inScope: true, cells: box.cells, controls }, ...controls];
}

export const arrangeRows = (_grid, lines) => lines;

// Completes a control once a scan has read what is inside it: names it, and keeps only the lines that say more.
import { clip, listed, squeeze } from "./dom.js";
import { textOfDrawing } from "./drawn_fields.js";
import { authoredName, guessedName, hasWords } from "./names.js";
import { CHECKABLE, isField, takesNameFromContent } from "./roles.js";
import { textOfLines } from "./rows.js";
import { shownValue } from "./values.js";

const LONGEST_NAME = 100;
export const LONGEST_DRAWN_VALUE = 500;
export const CONTAINERS = new Set(["scrollable", "region", "listbox", "dropzone"]);
const ENTRIES = new Set(["treeitem", "menuitem", "tab", "option"]);
const NESTING = new Set(["clickable", "draggable", ...ENTRIES]);
const SHOWS_ITS_TEXT = new Set(["combobox", "textbox", "searchbox"]);

// A control's text without that of the controls in it, so that a card is not named after its buttons.
function textAround({ pieces }, { start }, inner) {
  const outside = (_, at) => !inner.some((control) => control.start <= start + at && start + at < control.end);
  const text = squeeze(pieces.slice(start, start + LONGEST_NAME).filter(outside).map((p) => p.text).join(" "));
  return hasWords(text) ? text : "";
}

// Names a container by its heading, title or id. Its content changes as it scrolls or fills.
function containerName({ pieces, headings }, { element, role, start }) {
  const first = pieces[start];
  const titled = first?.plain && (role === "dropzone" || headings.has(start));
  return squeeze(titled ? first.text : (element.getAttribute("title") ?? element.getAttribute("id") ?? ""));
}

// Whether another control stands for this one: that around it, or that which it merely wraps.
function isRedundant(scan, control, inner, content) {
  const { role, box, element } = control;
  const outer = box.parent.control;
  if (role === "clickable" && outer && outer.role !== "clickable" && outer.role !== "draggable") {
    // The words of a menu's or a tree's entry, or a part of a widget's drawing.
    if (hasWords(content) ? outer.start === control.start || !ENTRIES.has(outer.role) : !ENTRIES.has(outer.role) && !outer.isDrawn) return true;
  }
  if (!inner.length || textAround(scan, control, inner)) return false;
  if (role === "clickable") return box.kind !== "tr" && box.kind !== "row" && (inner.length === 1 || !element.hasAttribute("aria-label"));
  // Of an entry and the one link in it, the link is what works.
  const isLinkEntry = ENTRIES.has(role) && role !== "option" && inner.length === 1 && inner[0].role === "link" && !element.ariaExpanded;
  if (isLinkEntry) inner[0].entry = element;
  return isLinkEntry;
}

function unlist(scan, control, firstLine, index) {
  scan.lines.splice(firstLine - 1, 1);
  scan.controls.splice(index, 1);
  listed.delete(control.element);
  control.box.control = control.box.parent.control;
  if (scan.controls[index]) scan.controls[index].follows = control.follows;
}

// Makes the text of a drawing the value of its field.
function foldDrawing(scan, control, firstLine) {
  const inside = scan.lines.slice(firstLine);
  const { value, placeholder } = textOfDrawing(control, inside);
  control.drawnValue = value;
  if (value.length <= LONGEST_DRAWN_VALUE) scan.lines.splice(firstLine, Infinity, ...inside.filter(({ role }) => role));
  else control.drawnValue = null;
  return placeholder;
}

// `firstLine` is the index of the line after the control's own, and `index` that of the control among the controls.
export function completeControl(scan, control, firstLine, index, labels) {
  const { element, role, box } = control;
  const { lines, pieces } = scan;
  const container = CONTAINERS.has(role);
  const fromContent = !container && role !== "frame" && takesNameFromContent(element, role);
  const placeholder = control.isDrawn && SHOWS_ITS_TEXT.has(role) ? foldDrawing(scan, control, firstLine) : "";
  if (box.editing && box.element === element && !box.parent.editing) {
    for (const line of lines.splice(firstLine)) if (line.role) lines.push(line);
  }
  const content = container ? "" : textOfLines(lines, firstLine);
  const nested = scan.controls.length > index + 1;
  const inner = nested && NESTING.has(role) ? scan.controls.slice(index + 1) : [];
  if ((nested || role === "clickable") && isRedundant(scan, control, inner, content)) return unlist(scan, control, firstLine, index);
  const authored = authoredName(element, labels);
  const name = authored || (inner.length && textAround(scan, control, inner)) || placeholder || (fromContent ? content : "");
  if (container && role !== "listbox") control.name = clip(name || containerName(scan, control), LONGEST_NAME);
  else control.name = clip(hasWords(name) ? name : guessedName(element, name, role), LONGEST_NAME);
  if (role === "clickable" && !control.name && box.parent.control && !nested) return unlist(scan, control, firstLine, index);
  const isSaid = role !== "canvas" && !control.isDrawn && content.length <= LONGEST_NAME;
  const saidByName = fromContent ? control.name.includes(content) : isSaid || !content;
  if (!container && !nested && saidByName) {
    lines.length = firstLine;
    const hasValue = !CHECKABLE.has(role) && role !== "frame";
    control.inRow = fromContent ? content : clip(hasValue ? control.drawnValue || shownValue(element) : "", LONGEST_NAME);
  } else if (fromContent && lines.length > firstLine) {
    control.lines = lines.slice(firstLine);
    control.hasAuthoredName = Boolean(authored);
  }
  const own = isField(element) && !CHECKABLE.has(role) && element.type !== "password" && element.defaultValue;
  if (own || (fromContent && !content && control.name)) pieces.push({ text: own || control.name, plain: false });
  control.end = pieces.length;
  return undefined;
}

// Completes a control once a scan has read what is inside it: names it, and keeps only the lines that say more.
import { clip, listed, squeeze } from "./dom.js";
import { textOfDrawing } from "./drawn_fields.js";
import { authoredName, contentOf, guessedName, hasWords, opensList } from "./names.js";
import { CHECKABLE, isField, takesNameFromContent, takesText } from "./roles.js";
import { textOfLines } from "./rows.js";
import { COVER_MARK } from "./concealed.js";
import { shownValue } from "./values.js";

const LONGEST_NAME = 100;
const LONGEST_DRAWN_VALUE = 500;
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

// Whether the control around this one stands for it. It may be the words of a menu's entry, or a part of a drawing.
function isPartOfOuter(scan, control, index, content) {
  const { role, box, element } = control;
  const outer = box.parent.control;
  if (!outer || outer.role === "clickable" || outer.role === "draggable") return false;
  if (role === "textbox") return element.ariaHidden === "true" || (outer.role === "combobox" && !takesText(element));
  if (role !== "clickable") return role === "canvas" && outer.isDrawn;
  if (!hasWords(content)) {
    // A cross after the words of a chip has a listener of its own.
    const isOwnAction = Boolean(box.listensAs || element.hasAttribute("onclick")) && control.start > outer.start;
    return !(isOwnAction || ENTRIES.has(outer.role) || outer.isDrawn || outer.role === "combobox");
  }
  const before = scan.controls.slice(scan.controls.lastIndexOf(outer, index) + 1, index);
  const isFirst = !textAround(scan, outer, [...before, { start: control.start, end: Infinity }]);
  const isTitle = isFirst && !outer.title && box.kind !== "li";
  if (isTitle) outer.title = element;
  return isTitle;
}

// Whether it has no words of its own, and the controls in it stand for it.
function isMereWrapper(scan, control, inner) {
  const { role, box, element } = control;
  if (role === "dropzone") return !element.offsetHeight || (inner.some(isEditorLike) && scan.pieces[control.start]?.plain !== true);
  if (!inner.length || !NESTING.has(role) || textAround(scan, control, inner)) return false;
  if (box.kind === "tr" || box.kind === "row") return false;
  if (role === "clickable") return inner.length === 1 || !element.hasAttribute("aria-label");
  // Of an entry and the one link in it, the link is what works.
  const own = inner.filter((part) => part.box.parent.control === control && part.role !== "clickable" && !ENTRIES.has(part.role));
  const isLinkEntry = ENTRIES.has(role) && role !== "option" && own.length === 1 && own[0].role === "link";
  if (isLinkEntry) own[0].entry = element;
  return isLinkEntry;
}

const isEditorLike = ({ role, box, isDrawn }) => role === "frame" || (role === "textbox" && (isDrawn || box.editing));

// Whether only a listener speaks for it and nothing tells what it is, or it is the arrow of a combobox.
function isUntold({ name, box, element }) {
  if (box.parent.control?.role === "combobox" && /down|caret|chevron|arrow/.test(name)) return true;
  if (name || box.parent.control) return !name;
  return box.cursor !== "pointer" && element instanceof HTMLElement && !element.matches("img, [tabindex], [onclick], :has(*)");
}

// A wide entry of a tree may take a click only on its title.
function moveToTitle(control) {
  const { element, title } = control;
  const [whole, part] = [element.getBoundingClientRect(), title.getBoundingClientRect()];
  if (part.left < whole.x + whole.width / 2 && whole.x + whole.width / 2 < part.right) return;
  Object.assign(control, { element: title, entry: element });
  listed.add(title);
}

function keepLines(lines, firstLine, isKept) {
  for (const line of lines.splice(firstLine)) if (isKept(line)) lines.push(line);
}

function unlist(scan, control, firstLine, index) {
  scan.lines.splice(firstLine - 1, 1);
  scan.controls.splice(index, 1);
  listed.delete(control.element);
  control.box.control = control.box.parent.control;
  if (scan.controls[index]) scan.controls[index].follows = control.follows;
}

function showsValueAsText({ controls }, { element, role, isDrawn }, index) {
  if (isDrawn) return SHOWS_ITS_TEXT.has(role);
  if (role !== "combobox" || isField(element) || takesText(element)) return false;
  return !controls.slice(index).some((inner) => inner.role === "option");
}

// Makes the text of a drawing the value of its field.
function foldDrawing(scan, control, firstLine) {
  if (control.element.localName === "select") {
    keepLines(scan.lines, firstLine, (line) => line.role || !(line.text === shownValue(control.element) || !hasWords(line.text)));
    return "";
  }
  const { value, isPart, placeholder } = textOfDrawing(control, scan.lines.slice(firstLine));
  const fits = value.length <= LONGEST_DRAWN_VALUE;
  if (fits) keepLines(scan.lines, firstLine, (line) => line.role);
  control.drawnValue = fits ? value + (isPart ? " [may be only a part; get value reads all]" : "") : null;
  return placeholder;
}

// A label around a drawing has the value among its words, and the name must not change with that.
function withoutValue(name, { isDrawn, role, box }, labels) {
  const isInLabel = isDrawn && SHOWS_ITS_TEXT.has(role) && labels.some((label) => label.contains(box.element));
  return (isInLabel && squeeze(name.replace(contentOf(box.element), ""))) || name;
}

// `firstLine` is the index of the line after the control's own, and `index` that of the control among the controls.
export function completeControl(scan, control, firstLine, index, labels) {
  const { element, role, box } = control;
  const { lines, pieces } = scan;
  const container = CONTAINERS.has(role);
  const fromContent = !container && role !== "frame" && takesNameFromContent(element, role);
  const placeholder = showsValueAsText(scan, control, index) ? foldDrawing(scan, control, firstLine) : "";
  if (box.editing && role === "textbox") keepLines(lines, firstLine, (line) => line.role);
  const content = container ? "" : textOfLines(lines, firstLine);
  const nested = scan.controls.length > index + 1;
  const inner = nested && (NESTING.has(role) || role === "dropzone") ? scan.controls.slice(index + 1) : [];
  if (isPartOfOuter(scan, control, index, content) || isMereWrapper(scan, control, inner)) {
    return unlist(scan, control, firstLine, index);
  }
  const authored = withoutValue(authoredName(element, labels), control, labels);
  const around = inner.length > 0 && !container && textAround(scan, control, inner);
  const name = authored || around || placeholder || (fromContent ? content : "");
  if (container && role !== "listbox") control.name = clip(name || containerName(scan, control), LONGEST_NAME);
  else control.name = clip(hasWords(name) ? name : guessedName(element, name, role), LONGEST_NAME);
  if (role === "clickable" && !nested && isUntold(control)) return unlist(scan, control, firstLine, index);
  if (control.title && nested) keepLines(lines, firstLine, (line) => line.role || !control.name.includes(line.text));
  if (control.title && role === "treeitem") moveToTitle(control);
  const showsChoice = role === "button" && authored && !authored.includes(content) && opensList(element);
  if (showsChoice) control.drawnValue = clip(squeeze(content.replace(/[▼▾⌄]/g, "")), LONGEST_NAME);
  const isSaid = role !== "canvas" && !control.isDrawn && content.length <= LONGEST_NAME;
  const isGrip = role === "draggable" && !hasWords(content);
  const saidByName = fromContent ? showsChoice || isGrip || control.name.includes(content) : isSaid || !content;
  if (!container && !nested && saidByName) {
    lines.length = firstLine;
    const hasValue = !CHECKABLE.has(role) && role !== "frame";
    control.inRow = fromContent ? content : clip(hasValue ? control.drawnValue || shownValue(element) : "", LONGEST_NAME);
  } else if (fromContent && lines.length > firstLine) {
    control.lines = lines.slice(firstLine);
    control.hasAuthoredName = Boolean(authored);
  }
  const own = isField(element) && !CHECKABLE.has(role) && element.type !== "password" && !element.hasAttribute(COVER_MARK) && element.defaultValue;
  if (own || (fromContent && !content && control.name)) pieces.push({ text: own || control.name, plain: false });
  control.end = pieces.length;
  return undefined;
}

// Gives a role to what is no control by its tag or its ARIA role, but can be worked: by its cursor, its listeners or its scrolling.
import { A_WIDGET, areAlike, dropZonesIn, elementsServedBy, entriesServedBy, handlesIn } from "./delegation.js";
import { focusedElement } from "./dom.js";
import { listenersOn, noteListener } from "./mouse_targets.js";
import { controlRole } from "./roles.js";

const INLINE_HANDLERS = ["onclick", "onmousedown", "ondblclick", "oncontextmenu", "onmouseover", "onmouseenter"];
const A_GRID_CELL = "[role=gridcell], [role=rowheader]";
const MORE_THAN_A_CONTROL = "a[href], button, input, select, textarea, table, code";
const SORTABLE_CLASS = /(^|\s)(\w+-)?sortable(-list)?(\s|$)/;
const LONGEST_CLICKABLE = 100;
const LONGEST_RECORD = 500;
const MOST_PARTS = 6;
const LARGEST_ICON = 120;
const LOWEST_PANE = 60;

const isPressed = (heard) => heard.presses || (heard.hasEmptyHandler && !heard.onlyFocuses);
const isActive = (heard) => Boolean(heard) && (heard.acts || isPressed(heard));

function serve(elements, role, notes) {
  for (const element of elements) notes.add(element, { role });
  return elements.some((element) => element.checkVisibility()); // a closed list leaves its opener to be clicked
}

// Notes what the listeners of a document or a shadow root serve.
export function noteServedFrom(root, notes) {
  const heard = listenersOn.get(root);
  if (!heard) return;
  serve(elementsServedBy(root, heard), "clickable", notes);
  if (heard.types.has("drop") && !heard.types.has("gotpointercapture")) serve(dropZonesIn(root), "dropzone", notes);
}

function isSortable(element, { types }) {
  const isHeld = (types.has("pointerdown") || types.has("mousedown")) && !element.matches("th, [role=columnheader]");
  return isHeld && !types.has("wheel") && (types.has("dragover") || SORTABLE_CLASS.test(element.getAttribute("class")));
}

// A row or a card that listens for itself, as those beside it do.
function isListeningRecord(element, heard) {
  if (!isPressed(heard) || element.matches("ul, ol, table, tbody")) return false;
  const isTwin = (other) =>
    areAlike(element, other) && other.firstElementChild?.localName === element.firstElementChild?.localName &&
    isActive(listenersOn.get(other));
  const isRecord = element.matches("li, tr, [role=row], [role=listitem], [role=columnheader]") ||
    (!heard.readsTarget && [element.previousElementSibling, element.nextElementSibling].some(isTwin));
  return isRecord && element.textContent.length <= LONGEST_RECORD;
}

// Whether it is one thing to click. A larger element listens for what is inside.
function isSmallTarget(element, heard, cursor) {
  const inside = element.getElementsByTagName("*");
  if (inside[MOST_PARTS] && element.localName !== "svg") return false;
  const standsAlone = (part) =>
    part.matches("li, tr, [role]:not([role=img], [role=presentation]), [tabindex], [onclick], [draggable]") ||
    isActive(listenersOn.get(part)) || controlRole(part) || getComputedStyle(part).cursor !== cursor;
  const { length } = element.textContent.trim();
  if (length > LONGEST_CLICKABLE || [...inside].some(standsAlone)) return false;
  if (length || inside.length) return true;
  // An icon or a swatch, unlike a backdrop.
  const { width, height } = element.getBoundingClientRect();
  return isPressed(heard) && !cursor.endsWith("resize") && (element.localName === "img" || Math.max(width, height) <= LARGEST_ICON);
}

function movesByWheel({ element, style, scrolls }, { types }) {
  return types.has("wheel") && !scrolls && /hidden|clip/.test(style.overflow) && element.clientHeight >= LOWEST_PANE;
}

// The role that its listeners give an element. Also notes what they serve inside it.
export function roleByListener(box, heard, notes) {
  const { element, kind } = box;
  if (heard.types.has("gotpointercapture") || controlRole(element)) return "";
  if (kind === "html" || kind === "body") {
    noteServedFrom(element, notes);
    return "";
  }
  const zone = heard.types.has("drop") ? "dropzone" : "";
  if (isSortable(element, heard) && (serve(handlesIn(element), "draggable", notes) || !element.firstElementChild)) {
    return element.firstElementChild ? zone : "dropzone";
  }
  const selected = elementsServedBy(element, heard);
  box.serves = serve(selected, "clickable", notes);
  if (zone) return zone;
  if (isListeningRecord(element, heard)) return "clickable";
  const isSmall = !box.serves && isActive(heard) && isSmallTarget(element, heard, box.cursor);
  if (isPressed(heard) && (!isSmall || heard.readsTarget || heard.passesEvent)) {
    const entries = entriesServedBy(element, heard);
    const isSpokenFor = entries.some((entry) => selected.some((other) => entry.contains(other) || other.contains(entry)));
    if (!isSpokenFor && serve(entries, "clickable", notes)) box.serves = true;
  }
  if (movesByWheel(box, heard)) return "scrollable";
  return isSmall && !box.serves ? "clickable" : "";
}

// Whether it names another control, and so a click on it only moves the focus there.
function isCaption({ element, kind, cursor }) {
  const id = element.getAttribute("id");
  if ((cursor === "pointer" && kind !== "label") || element.hasAttribute("tabindex")) return false;
  const next = /label( |$)/.test(element.getAttribute("class")) && element.nextElementSibling;
  if (next && /^(combobox|textbox)$/.test(controlRole(next))) return true;
  if (!id) return false;
  const named = element.getRootNode().querySelectorAll(`[aria-labelledby~="${CSS.escape(id)}"]`);
  return [...named].some((other) => !other.contains(element) && (controlRole(other) || other.role?.endsWith("group")));
}

function roleByHandlerAttribute(box, notes) {
  const { element } = box;
  const names = INLINE_HANDLERS.filter((name) => element.hasAttribute(name));
  if (!names.length) return "";
  for (const name of names) noteListener(element, name.slice(2), `{${element.getAttribute(name)};}`);
  const heard = listenersOn.get(element);
  if (heard.readsTarget || heard.passesEvent) roleByListener(box, heard, notes);
  return isActive(heard) && !box.serves ? "clickable" : "";
}

function statedLooseRole(box, notes) {
  const { element, parent } = box;
  const cursor = box.cursor === parent.cursor ? "" : box.cursor;
  const shown = box.notes.cursor && !parent.control && box.notes.cursor !== parent.cursor ? box.notes.cursor : cursor;
  if (element.getAttribute("draggable") === "true" || /^(grab|move)$/.test(shown)) return "draggable";
  if (box.notes.role === "draggable") return "draggable";
  const byAttribute = roleByHandlerAttribute(box, notes);
  if (byAttribute || (shown === "pointer" && !box.serves)) return "clickable";
  if (element.hasAttribute("ondrop") || element.hasAttribute("ondragover")) return "dropzone";
  if (box.scrolls) {
    const hidden = Math.max(element.scrollHeight - element.clientHeight, element.scrollWidth - element.clientWidth);
    if (hidden > 20 && box.kind !== "pre") return "scrollable";
  }
  if (box.listensAs || box.notes.role) return box.listensAs || box.notes.role;
  if (element.hasAttribute("aria-sort") && !element.querySelector(A_WIDGET)) return "clickable";
  // A menu that listens once for all its entries.
  if (box.kind === "li" && box.cursor === "pointer" && box.control?.role === "clickable") return "clickable";
  // Panels, tables and code take the focus only so that keys can scroll them.
  const focusable = element.hasAttribute("tabindex") && element.tabIndex >= 0 && !box.control && !box.serves;
  if (!focusable || box.kind === "tabpanel" || element.querySelector(`${MORE_THAN_A_CONTROL}, ${A_WIDGET}`)) return "";
  return /sentinel|focus.?(guard|trap|lock)/i.test(element.cloneNode().outerHTML) && !element.firstChild ? "" : "clickable";
}

// An empty element with no room, such as a stop that keeps the focus in a dialog.
function isNothingToSee({ element, notes }) {
  if (element.firstElementChild || element.shadowRoot || notes.before || notes.after || element.textContent.trim()) return false;
  const { width, height } = element.getBoundingClientRect();
  const isBare = ["::before", "::after"].every((part) => getComputedStyle(element, part).content === "none");
  return (width <= 1 || height <= 1) && !(element instanceof SVGElement) && isBare;
}

// A drawn scroll bar, which repeats its pane.
const isScrollBar = (element) =>
  /scroll-?bar|(horizontal|vertical)-scroll/i.test(element.getAttribute("class")) && !element.textContent.trim();

// A part of a widget that listens only to pass the click on, such as the stroke between the segments of a date.
function isTrimming({ element, style, parent, cursor }) {
  if (style.pointerEvents === "none" && parent.style?.pointerEvents !== "none" && !element.textContent.trim()) return true;
  if (element.ariaHidden !== "true") return isScrollBar(element);
  const onlyKeepsFocus = parent.control && [...(listenersOn.get(element)?.types ?? [])].join() === "mousedown";
  return onlyKeepsFocus || isScrollBar(element) || (cursor !== "pointer" && /^\s*[/.:,-]\s*$/.test(element.textContent));
}

// A row of a grid, unlike a week of a calendar.
const holdsData = (row) => [...row.querySelectorAll(`td, ${A_GRID_CELL}`)].some((cell) => cell.textContent.trim().length > 4);

// A grid listens on every cell. The row stands for them, unless they are marked editable or a click has only focused one.
function isLeftToItsRow({ element, kind, parent, cursor }) {
  const row = (kind === "gridcell" || kind === "rowheader" || (kind === "td" && parent.control)) && element.closest("tr, [role=row]");
  if (!row || !holdsData(row)) return false;
  if ((cursor === "pointer" && parent.cursor !== cursor) || element.hasAttribute("ondblclick")) return false;
  const isEditable = /editable/i.test(element.getAttribute("class")) || element.ariaReadOnly === "false";
  const focused = focusedElement();
  return !isEditable && !(row.ariaSelected !== "true" && row.contains(focused) && focused.matches(A_GRID_CELL));
}

function roleOfGridRow(element, role) {
  const cell = element.querySelector(A_GRID_CELL);
  if (!cell) return element.querySelector("[role=columnheader]") ? "" : role;
  return role || (isActive(listenersOn.get(cell)) && holdsData(element) ? "clickable" : "");
}

export function looseRole(box, notes) {
  const { element } = box;
  const tag = element.localName;
  if (tag === "html" || tag === "body" || (tag === "label" && element.control)) return "";
  const role = statedLooseRole(box, notes);
  if (box.kind === "row") return roleOfGridRow(element, role);
  if (role === "scrollable") return isScrollBar(element) ? "" : role;
  return role === "clickable" && (isLeftToItsRow(box) || isNothingToSee(box) || isCaption(box) || isTrimming(box)) ? "" : role;
}

// Reports, during a take-over, what no screenshot shows: the cursor, native lists, pickers, menus and the clipboard.
import { COVER_MARK, withoutEchoes } from "./concealed.js";
import { clip, closest, elementAt, focusedElement, hold, isFrame, queryAll, squeeze } from "./dom.js";
import { boxOf, operated } from "./facts.js";
import { atFocus, atPoint } from "./locate.js";
import { nameOf } from "./names.js";
import { PICKERS, controlRole, isField, fieldKind, isMasked, takesText } from "./roles.js";
import { valueOf } from "./values.js";

const MOST_LISTED_OPTIONS = 5000;
let takeoverListeners = null;
let unreported = {};

const dropsDown = (element) =>
  element?.localName === "select" && !element.multiple && element.size <= 1 && !element.disabled &&
  getComputedStyle(element).appearance !== "base-select";

export function selectedText() {
  const field = focusedElement();
  if (field && (isMasked(field) || field.hasAttribute(COVER_MARK))) return "";
  const inField = field && isField(field) && typeof field.selectionStart === "number";
  return inField ? field.value.slice(field.selectionStart, field.selectionEnd) : withoutEchoes(String(getSelection()));
}

// Takes copied text for the operator. The browser's clipboard is shared by all sessions, so nothing may reach it.
function takeCopy(event) {
  const pagesOwn = event.defaultPrevented;
  unreported.copied = pagesOwn ? event.clipboardData.getData("text/plain") : selectedText();
  event.clipboardData.clearData();
  event.preventDefault();
  if (event.type === "cut" && !pagesOwn && unreported.copied) document.execCommand("delete");
}

// Adds a handler that runs after the page's own: at the window, or wherever the page stops the event.
function afterThePage(type, handler) {
  const { signal } = takeoverListeners;
  const atStart = (event) => {
    const over = new AbortController();
    const atEach = (seen) => seen === event && (seen.cancelBubble || seen.currentTarget === window) && handler(seen);
    for (const stop of event.composedPath()) stop.addEventListener(type, atEach, { signal: over.signal });
    setTimeout(() => over.abort());
  };
  addEventListener(type, atStart, { capture: true, signal });
}

function startAttending() {
  if (takeoverListeners) return;
  takeoverListeners = new AbortController();
  afterThePage("copy", takeCopy);
  afterThePage("cut", takeCopy);
  afterThePage("contextmenu", (event) => {
    if (!event.defaultPrevented) unreported.menu = menuFacts(event.clientX, event.clientY);
    event.preventDefault();
  });
  afterThePage("mousedown", (event) => {
    const select = elementAt(event.clientX, event.clientY);
    if (event.button || event.defaultPrevented || !dropsDown(select)) return;
    event.preventDefault();
    select.focus();
    unreported.opened = popupFacts(select);
  });
  const takeText = (event) => {
    if (!navigator.userActivation.isActive) return; // as in any browser, a page copies only after a click or a key
    unreported.copied = String(event.detail);
    event.preventDefault();
  };
  addEventListener("pilothouse:copied", takeText, { signal: takeoverListeners.signal });
}

function stopAttending() {
  takeoverListeners?.abort();
  [takeoverListeners, unreported] = [null, {}];
}

function menuFacts(x, y) {
  const element = elementAt(x, y) ?? document.documentElement;
  const link = closest(element, (outer) => outer.matches("a[href], area[href]"));
  const selection = getSelection();
  const selected = takesText(element) || !selection.rangeCount ? element : selection.getRangeAt(0);
  return {
    link: link ? (URL.parse(link.getAttribute("href"), document.baseURI)?.href ?? "") : "",
    image: element.localName === "img" ? clip(element.currentSrc, 8000) : "",
    selection: clip(selectedText(), 2000),
    editable: takesText(element),
    box: boxOf(selected.getBoundingClientRect()),
  };
}

function popupFacts(field) {
  const shared = { handle: hold(field), name: clip(nameOf(field), 100), box: boxOf(field.getBoundingClientRect()) };
  const { type, value, min, max, step } = field;
  if (field.localName === "input") return { ...shared, kind: "picker", input: { type, value, min, max, step } };
  const shown = [...field.options].filter((option) => getComputedStyle(option).display !== "none");
  const options = shown.slice(0, MOST_LISTED_OPTIONS).map((option) => ({
    index: option.index, label: clip(squeeze(option.label), 200), group: option.closest("optgroup")?.label ?? "",
    disabled: option.matches(":disabled"), selected: option.selected,
  }));
  return { ...shared, kind: "list", options };
}

// A list or picker that the browser has opened in a window of its own, which no picture shows.
function openedNatively() {
  const open = CSS.supports("selector(:open)") ? queryAll("select:open, input:open") : [];
  const field = open.find((each) => dropsDown(each) || PICKERS.has(each.type));
  return field && { ...popupFacts(field), native: true };
}

function cursorOver(element, x, y) {
  const stated = getComputedStyle(element).cursor.split(",").at(-1).trim();
  if (stated !== "auto") return stated;
  if (takesText(element)) return "text";
  const range = document.createRange();
  const isUnder = (node) => {
    range.selectNodeContents(node);
    return [...range.getClientRects()].some((box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom);
  };
  return [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && isUnder(node)) ? "text" : "default";
}

function describeBriefly(element) {
  const control = operated(element);
  const role = controlRole(control);
  const name = clip(squeeze(role ? nameOf(control) : control.children.length ? "" : withoutEchoes(control.textContent)), 60);
  return name ? `${role} "${name}"`.trim() : role;
}

// Describes what is at the point, or at the focus if x is null. `pressed` is whether a list or picker may have opened.
function lookByHand(x, y, pressed) {
  startAttending();
  const element = (x === null ? focusedElement() : elementAt(x, y)) ?? document.documentElement;
  if (isFrame(element)) return x === null ? atFocus() : atPoint(x, y);
  const news = unreported;
  unreported = {};
  if (pressed) news.opened ??= openedNatively();
  const link = closest(element, (outer) => outer.matches("a[href]"));
  return {
    ...news,
    what: describeBriefly(element),
    cursor: x === null ? null : cursorOver(element, x, y),
    tip: clip(closest(element, (outer) => outer.hasAttribute("title"))?.getAttribute("title") ?? "", 300),
    link: link ? clip(URL.parse(link.getAttribute("href"), document.baseURI)?.href ?? "", 300) : "",
    editable: takesText(element),
    kind: x === null ? fieldKind(element) : "",
    name: element.getAttribute("name") ?? "",
    password: x === null && isMasked(element) ? valueOf(element) : null,
  };
}

// Fires a paste event, and returns false if the page handled it, as editors and boxes for a code do.
function offerPaste(text) {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const paste = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true });
  return (focusedElement() ?? document.documentElement).dispatchEvent(paste);
}

export const takeoverCalls = { lookByHand, offerPaste, stopAttending };

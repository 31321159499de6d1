// Accessible names, and guesses for the controls that have none.
import { readableText } from "./concealed.js";
import { cssText, cssWords } from "./css_text.js";
import { parentOf, shadowOf, squeeze } from "./dom.js";
import { actionInClass, iconName, isLabelledIcon, lookOfEmpty, plainWordsInClass } from "./icon_names.js";
import { tooltipAround, tooltipOf } from "./icon_names.js";
import { controlRole, isField, takesNameFromContent } from "./roles.js";

const UNSPOKEN = new Set(["script", "style", "template", "noscript", "select", "textarea", "input"]);
const A_DRAWN_LIST = "[role=combobox], [aria-haspopup=listbox]";
const A_DRAWN_TICK = "[role=checkbox], [role=radio], [role=switch]";
export const hasWords = (text) => /[\p{L}\p{N}]/u.test(text);

export const isLineNumbers = (element) =>
  element.getAttribute("aria-hidden") === "true" && /gutter/.test(element.className);

export function childrenOf(element) {
  const assigned = element.localName === "slot" ? element.assignedNodes() : [];
  return assigned.length ? assigned : (shadowOf(element) ?? element).childNodes;
}

function spoken(node, evenHidden) {
  if (node.nodeType === Node.TEXT_NODE) return readableText(node);
  if (node.nodeType !== Node.ELEMENT_NODE || UNSPOKEN.has(node.localName)) return "";
  const { display, visibility } = getComputedStyle(node);
  if (!evenHidden && (display === "none" || visibility !== "visible")) return "";
  const stated = node.getAttribute("aria-label") ?? node.getAttribute("alt");
  if (stated && isLabelledIcon(node) && node.firstElementChild?.dataset.icon === stated) return "";
  const text = stated ?? [...childrenOf(node)].map((child) => spoken(child, evenHidden)).join("");
  return display === "inline" && stated === null && node.localName !== "br" ? text : ` ${text} `;
}

export function contentOf(element) {
  const evenHidden = !element.checkVisibility();
  return squeeze([...childrenOf(element)].map((child) => spoken(child, evenHidden)).join(""));
}

// The label's own words, or else those that a style sheet gives it or its parts.
function wordsOfLabel(label) {
  const generated = (part) => [cssWords(part, "::before"), cssWords(part, "::after")];
  return contentOf(label) || squeeze([label, ...label.querySelectorAll("*")].flatMap(generated).join(" "));
}

// The widget that a library draws beside or around a native field, which it keeps only for the form.
function drawnTwinOf(field) {
  const selector = field.localName === "select" ? A_DRAWN_LIST : A_DRAWN_TICK;
  const { nextElementSibling: next, previousElementSibling: previous } = field;
  const beside = field.localName === "select" ? [next] : [previous, next];
  const twin = field.parentElement?.closest(selector) ??
    beside.map((other) => (other?.matches(selector) ? other : other?.querySelector(selector))).find(Boolean);
  return twin?.checkVisibility() ? twin : null;
}

export const opensList = (element) => element.getAttribute("aria-haspopup") === "listbox";
export const hasDrawnTwin = (field) => drawnTwinOf(field) !== null;

// The name of the hidden field that this widget is drawn for.
function nameOfNativeTwin(widget) {
  for (let from = widget, level = 0; from && level < 5; from = from.parentElement, level++) {
    const near = [from.previousElementSibling, ...(level ? [] : [from.nextElementSibling, from.querySelector("select")])];
    const field = near.find((other) => other?.matches("select, input") && drawnTwinOf(other) === widget);
    const isHidden = field && (field.ariaHidden === "true" || field.offsetWidth <= 1);
    if (isHidden) return authoredName(field, field.labels ?? []);
  }
  return "";
}

// The segments of a date are named only "Month" or "Day".
function nameOfGroup(segment) {
  const group = segment.closest("[role=group]");
  return group ? authoredName(group, []) : "";
}

// The name of a part of a widget: that of its combobox, of the column that it is in, or its wrapper's label.
function nameFromWhole(element) {
  const role = element.getAttribute("role");
  if (!role) return "";
  const column = role === "gridcell" && element.ariaColIndex &&
    `[role=columnheader][aria-colindex="${CSS.escape(element.ariaColIndex)}"]`;
  const header = column && element.closest("[role$=grid]")?.querySelector(column);
  const own = role === "listbox" && element.id && CSS.escape(element.id);
  const list = own
    ? element.getRootNode().querySelector(`[role=combobox]:is([aria-controls~="${own}"], [aria-owns~="${own}"])`)
    : isField(element) && element.parentElement?.closest("[role=combobox]");
  const id = controlRole(element) && !isField(element) && (element.getAttribute("id") || element.parentElement?.getAttribute("id"));
  const label = header || (id && element.getRootNode().querySelector(`label[for="${CSS.escape(id)}"]`));
  return label ? contentOf(label) : list && authoredName(list, list.labels ?? []);
}

export function authoredName(element, labels) {
  const ids = element.getAttribute("aria-labelledby");
  const role = element.getAttribute("role");
  const lent = role && /^(combobox|checkbox|radio|switch)$/.test(role) && nameOfNativeTwin(element);
  if (lent) return lent;
  if (ids) {
    // A list that is labelled by its own content has that as its value.
    const isValue = (source) => (role === "combobox" || (source !== element && opensList(element))) && element.contains(source);
    const sources = ids.split(/\s+/).map((id) => element.getRootNode().getElementById(id)).filter((source) => !isValue(source));
    const name = squeeze(sources.map((source) => (source ? source.ariaLabel || wordsOfLabel(source) : "")).join(" "));
    if (name) return name;
  }
  const name = squeeze(element.getAttribute("aria-label") ?? "") || squeeze([...labels].map(wordsOfLabel).join(" "));
  if (name && role === "spinbutton" && !isField(element)) return squeeze(`${name} ${nameOfGroup(element)}`);
  if (name || element.localName !== "input" || controlRole(element) !== "button") return name;
  return squeeze(element.alt || element.value) || { submit: "Submit", reset: "Reset" }[element.type] || "";
}

// The text that a reader would take for the field's label: just before it, or just after a tick box.
function nearbyText(field) {
  const ticks = ["checkbox", "radio"].includes(controlRole(field));
  return (ticks && textBeside(field, "nextSibling")) || textBeside(field, "previousSibling");
}

function textBeside(field, step) {
  for (let from = field, level = 0; from && level < 3; from = parentOf(from), level++) {
    for (let node = from[step], seen = 0; node && seen < 6; node = node[step], seen++) {
      if (node instanceof Element && isLineNumbers(node)) continue;
      if (node instanceof Element && node.type !== "hidden") {
        if (controlRole(node) || node.querySelector("input, select, textarea, button")) return "";
        if (level > 0 && (node.matches("h1, h2") || node.querySelector("h1, h2"))) return ""; // the page's title
      }
      const text = squeeze(spoken(node, false));
      if (hasWords(text)) return text.length <= 80 ? text : "";
    }
  }
  return "";
}

// An editor is often labelled only through the section that it fills.
function nameOfSection(editor) {
  const section = editor.isContentEditable && editor.parentElement?.closest("section[aria-labelledby], [role=group], [role=region]");
  return section && section.querySelectorAll("[contenteditable=true]").length === 1 ? authoredName(section, []) : "";
}

// A drag handle is told by the entry that it moves.
function entryOfHandle(handle) {
  for (let outer = parentOf(handle), level = 0; outer && level < 3; outer = parentOf(outer), level++) {
    const text = outer.textContent.length <= 500 && contentOf(outer);
    if (text && hasWords(text)) return squeeze(text.replace(handle.textContent.trim(), ""));
  }
  return "";
}

// Guesses a name from tooltips, icons and nearby text. `content` is the control's own text: empty, or only a symbol.
export function guessedName(element, content, role = controlRole(element)) {
  const first = (...names) => names.map((name) => element.getAttribute(name)).find(Boolean);
  const stated = tooltipOf(element) || first("placeholder", "aria-placeholder", "data-placeholder", "alt");
  const fromContent = takesNameFromContent(element, role);
  const icon = /\p{Co}/u.test(content) ? "" : content;
  if (stated) return squeeze(icon ? `${icon} ${stated}` : stated);
  const guess = fromContent
    ? (role === "draggable" && !element.querySelector("button, a[href]") && entryOfHandle(element)) ||
      [contentOf(element)].find(hasWords) || squeeze(`${icon} ${tooltipAround(element)}`) ||
      iconName(element) || cssText(element, "::before") || cssText(element, "::after")
    : "";
  const beside = !guess && role !== "canvas" && (isField(element) || !fromContent || element.hasAttribute("aria-checked"));
  const byKind = element.type === "password" ? "Password" : element === document.body && frameElement?.title;
  const inMarkup = () => {
    const id = first("id") ?? "";
    const telling = first("name", "data-testid") || (/\d|:/.test(id) ? "" : id);
    const href = first("href") ?? "";
    const byClass = /^(button|link)$/.test(role) && /^(#|javascript:|$)/.test(href);
    const byLook = () => fromContent && role !== "frame" && (actionInClass(element) || lookOfEmpty(element));
    return telling || byLook() || (byClass && plainWordsInClass(element)) || id || href;
  };
  const inView = guess || nameFromWhole(element) || (beside && nearbyText(element));
  return squeeze(inView || byKind || nameOfSection(element) || inMarkup() || (role === "searchbox" ? "Search" : ""));
}

export function nameOf(element) {
  const content = () => (takesNameFromContent(element, controlRole(element)) ? contentOf(element) : "");
  const name = authoredName(element, element.labels ?? []) || content();
  return hasWords(name) ? name : guessedName(element, name);
}

// Reads an element's role and states.
import { COVER_MARK, holdsCode } from "./concealed.js";
import { closest } from "./dom.js";

const WIDGETS = new Set(
  `button link checkbox radio switch textbox searchbox combobox listbox option menuitem menuitemcheckbox menuitemradio
   tab treeitem slider spinbutton`.split(/\s+/),
);
const INPUT_ROLES = {
  button: "button", submit: "button", reset: "button", image: "button", checkbox: "checkbox", radio: "radio",
  range: "slider", number: "spinbutton", search: "searchbox", file: "file", color: "color", date: "date",
  time: "time", month: "month", week: "week", "datetime-local": "datetime",
};
const TAG_ROLES = { button: "button", summary: "button", textarea: "textbox", canvas: "canvas" };
const STRUCTURE_ROLES = {
  h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading", img: "img", li: "listitem",
  ul: "list", ol: "list", table: "table", tr: "row", td: "cell", th: "columnheader", nav: "navigation", main: "main",
  form: "form", dialog: "dialog", article: "article", header: "banner", footer: "contentinfo", option: "option",
  aside: "complementary", section: "region", fieldset: "group", p: "paragraph", progress: "progressbar",
};
export const CHECKABLE = new Set(["checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"]);
export const PICKERS = new Set(["date", "time", "month", "week", "datetime-local", "range", "color"]);
const NAMED_BY_AUTHOR = new Set(["textbox", "searchbox", "combobox", "listbox", "slider", "spinbutton", "canvas"]);

// The role of something that can be operated, else "".
export function controlRole(element, tag = element.localName) {
  const stated = element.getAttribute("role")?.trim().split(" ")[0];
  if (stated && WIDGETS.has(stated)) return stated;
  if (tag === "a" || tag === "area") return element.hasAttribute("href") ? "link" : "";
  if (tag === "input") return INPUT_ROLES[element.type] ?? (element.list ? "combobox" : "textbox");
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if ((tag === "body" || element.hasAttribute("contenteditable")) && element.isContentEditable) return "textbox";
  if (tag === "video" || tag === "audio") return element.controls ? tag : "";
  return Object.hasOwn(TAG_ROLES, tag) ? TAG_ROLES[tag] : "";
}

export const anyRole = (element) =>
  controlRole(element) || element.getAttribute("role") || STRUCTURE_ROLES[element.localName] || "";

export const isField = (element) => ["input", "select", "textarea"].includes(element.localName);
export const takesNameFromContent = (element, role) => !isField(element) && !NAMED_BY_AUTHOR.has(role);

export function takesText(element) {
  if (element.localName !== "input") return element.localName === "textarea" || element.isContentEditable === true;
  return !Object.hasOwn(INPUT_ROLES, element.type) || element.type === "number" || element.type === "search";
}

export const isDisabled = (element) =>
  element.matches(":disabled") || closest(element, (outer) => outer.getAttribute("aria-disabled") === "true") !== null;

export function isChecked(element) {
  if (element.localName === "input" && CHECKABLE.has(element.type)) return element.checked;
  const stated = element.getAttribute("aria-checked") ?? element.getAttribute("aria-pressed");
  if (stated === null) return CHECKABLE.has(controlRole(element)) ? false : null;
  return stated === "true";
}

export const isMixed = (element) => element.indeterminate === true || element.ariaChecked === "mixed";

export const FEWEST_BOXES = 4;
const MOST_BOXES = 10;

// Whether it is one of a row of boxes for one character each.
function isInCodeRow(input) {
  const count = (outer) => outer.querySelectorAll("input[maxlength='1']").length;
  const row = input.maxLength === 1 && closest(input, (outer) => count(outer) >= FEWEST_BOXES);
  return Boolean(row) && count(row) <= MOST_BOXES;
}

export function fieldKind(element) {
  if (element.localName !== "input" || !takesText(element)) return "";
  if (holdsCode(element) || (isInCodeRow(element) && !isMasked(element))) return "code";
  const hints = ["autocomplete", "name", "id", "aria-label", "placeholder"].map((name) => element.getAttribute(name));
  const words = `${hints.join(" ")} ${element.labels?.[0]?.textContent ?? ""}`.toLowerCase();
  if (/one-time-code|\bt?otp\b|\b[2m]fa\b|(verification|authenticat\w+).?code|验证码|код подтв/.test(words)) return "code";
  if (/cc-(number|csc)|card.?(number|no\b)|\bcv[cv]\b|卡号|номер карты/.test(words)) return "card";
  if (isMasked(element)) return "password";
  return /\busername\b/.test(hints[0] ?? "") ? "username" : "";
}

// "Show password" turns the field into a text field, and the value must stay masked then too.
const onceMasked = new WeakSet();
export const noteMasked = (field) => void (field.localName === "input" && onceMasked.add(field));
export const forgetMasked = (field) => void onceMasked.delete(field);

export function isMasked(element) {
  if (element.localName !== "input") return false;
  // Ant Design marks the field of each list as a new password, to keep the browser's suggestions away.
  const masked = element.type === "password" || (/(current|new)-password/.test(element.autocomplete) && element.role !== "combobox");
  const hasDots = () => !element.hasAttribute(COVER_MARK) && getComputedStyle(element).webkitTextSecurity !== "none";
  if (masked || hasDots()) onceMasked.add(element);
  return onceMasked.has(element);
}

export function statesOf(element, role) {
  const states = [];
  const aria = (name) => element.getAttribute(`aria-${name}`);
  if (CHECKABLE.has(role) || (role === "treeitem" && aria("checked"))) {
    if (isMixed(element)) states.push("mixed");
    else states.push(isChecked(element) ? "checked" : "unchecked");
  }
  const expanded = element.localName === "summary" ? String(element.parentNode.open === true) : aria("expanded");
  if (expanded) states.push(expanded === "true" ? "expanded" : "collapsed");
  if (aria("selected") === "true") states.push("selected");
  if (aria("pressed") === "true") states.push("pressed");
  if (aria("current") && aria("current") !== "false") states.push("current");
  if (aria("disabled") === "true" || (role !== "link" && element.matches(":disabled"))) states.push("disabled");
  if (role === "link") return states;
  if (element.type === "password") states.push("password");
  if (element.readOnly === true || aria("readonly") === "true") states.push("readonly");
  if (element.required === true || aria("required") === "true") states.push("required");
  if (aria("invalid") === "true" || element.matches(":user-invalid")) states.push("invalid");
  return states;
}

// What the browser itself says about a target. The gate and the approval card are built from this.
import { readCell } from "./cell_text.js";
import { concealedValue, readableMarkup, withoutEchoes } from "./concealed.js";
import { controlOf, recordName } from "./control.js";
import { cssWords } from "./css_text.js";
import { clip, closest, elementOf, isVisible, shadowOf, squeeze } from "./dom.js";
import { asEdit, listEdits } from "./edits.js";
import { noteTarget } from "./form_state.js";
import { contentOf, nameOf } from "./names.js";
import { isAsPictured } from "./pictured.js";
import { CHECKABLE, anyRole, controlRole, fieldKind, isChecked, isDisabled, isField, isMasked } from "./roles.js";
import { isMixed } from "./roles.js";
import { acceptsText, isReadOnly, shownValue, valueOf } from "./values.js";

const MOST_FIELDS = 60;
const LABEL_WIDTH = 160;
const JUST_NOW_MS = 250;
export const touched = new WeakSet();

let scrolledAt = -Infinity;
addEventListener("scroll", () => (scrolledAt = performance.now()), { capture: true, passive: true });

export const boxOf = ({ x, y, width, height }) => ({ x, y, width, height });
const isSubmitter = (element) => isField(element) || element.localName === "button"
  ? Boolean(element.form) && ["submit", "image"].includes(element.type) : false;

// The control that a click operates: the button around an icon, or the field of a label.
export function operated(element) {
  const control = closest(element, (outer) => controlRole(outer) || (outer.localName === "label" && outer.control));
  return control?.localName === "label" ? control.control : (control ?? element);
}

const FIELDS = "input, select, textarea, [contenteditable]:not([contenteditable=false])";

// A field named "elements" hides the property.
const elementsOf = (form) => Reflect.get(HTMLFormElement.prototype, "elements", form);

function roomAround(element, holder) {
  const inner = element.getBoundingClientRect();
  const rects = [...(holder?.querySelectorAll(FIELDS) ?? [])].slice(-MOST_FIELDS)
    .map((part) => part.getBoundingClientRect()).filter(({ width, bottom, top }) => width && bottom > 0 && top < innerHeight);
  const beyond = (side, sign) => Math.max(0, ...rects.map((rect) => sign * (rect[side] - inner[side])));
  return [beyond("left", -1) + LABEL_WIDTH, beyond("top", -1), beyond("right", 1), beyond("bottom", 1)];
}

function fieldsAround(holder, form) {
  const all = new Set([...(form ? elementsOf(form) : []), ...(holder?.querySelectorAll(FIELDS) ?? [])]);
  const shown = [...all].filter((field) => {
    if (!field.matches(FIELDS) || controlRole(field) === "button" || field.type === "hidden") return false;
    if (CHECKABLE.has(field.type) && !field.checked && !touched.has(field)) return false;
    return touched.has(field) || isVisible(field);
  });
  return shown.filter((field, index) => index < MOST_FIELDS || touched.has(field)).map((field) => ({
    label: clip(nameOf(field), 100),
    name: field.getAttribute("name") ?? "",
    value: CHECKABLE.has(field.type) ? (field.checked ? "checked" : "unchecked") : clip(shownValue(field), 2000),
    kind: fieldKind(field),
    changed: touched.has(field),
  }));
}

function formFacts(element, withSubmitter) {
  const { form } = element;
  if (!(form instanceof HTMLFormElement)) return null;
  const elements = [...elementsOf(form)];
  const submitter = isSubmitter(element) ? element : elements.find(isSubmitter);
  const attribute = (name) => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name) ?? "";
  return {
    action: URL.parse(attribute("action"), document.baseURI)?.href ?? "",
    method: attribute("method").toUpperCase() || "GET",
    submit_label: submitter ? clip(nameOf(submitter), 100) : "",
    submit_names: elements.filter(isSubmitter).map(({ name }) => name).filter(Boolean),
    submit_control: withSubmitter && submitter ? controlOf(submitter) : null,
  };
}

// `withSubmitter` is for a key, since Enter in a field presses the form's button.
export function factsOf(target, withSubmitter = false) {
  const element = operated(target);
  const name = nameOf(element);
  const form = formFacts(element, withSubmitter);
  const link = closest(element, (outer) => outer.localName === "a" && outer.hasAttribute("href"));
  const holder = link ? null : ((form && element.form) ?? closest(element, (outer) => outer.querySelector(FIELDS)));
  return {
    serial: noteTarget(element),
    role: anyRole(element) || "element",
    name: clip(name, 100),
    text: isField(element) || acceptsText(element) ? "" : clip(squeeze(withoutEchoes(element.innerText ?? "")), 100),
    tag: element.localName,
    type: isField(element) ? element.type : "",
    field_name: element.getAttribute("name") ?? "",
    kind: fieldKind(element),
    editable: acceptsText(element),
    read_only: isReadOnly(element),
    disabled: isDisabled(element),
    checked: isChecked(element),
    mixed: isMixed(element),
    submits: isSubmitter(element),
    href: link ? (URL.parse(link.getAttribute("href"), document.baseURI)?.href ?? "") : "",
    origin: self.origin,
    form,
    control: controlOf(element, name),
    field: asEdit(element),
    edits: listEdits(false),
    fields: link ? [] : fieldsAround(holder, form && element.form),
    record: recordName(element),
    room_around: roomAround(element, holder),
    box: boxOf(element.getBoundingClientRect()),
    as_pictured: isAsPictured(),
    just_scrolled: performance.now() - scrolledAt < JUST_NOW_MS,
  };
}

export const describe = (handle) => factsOf(elementOf(handle), true);

const STYLES = ["display", "position", "color", "background-color", "font-family", "font-size", "font-weight", "width",
  "height", "margin", "padding", "border", "border-radius", "opacity", "visibility", "overflow", "z-index", "cursor"];

const isComposed = (element) => shadowOf(element) || element.querySelector("slot");
const MOST_ASKED_FOR_CSS_TEXT = 500;

function hasCssText(element) {
  const parts = [element, ...element.querySelectorAll("*")];
  const hasOwn = (part) => cssWords(part, "::before") || cssWords(part, "::after");
  return parts.length <= MOST_ASKED_FOR_CSS_TEXT && parts.some((part) => hasOwn(part) && part.checkVisibility());
}

function textOf(element) {
  if (isComposed(element)) return contentOf(element);
  return hasCssText(element) ? readCell(element).text : (element.innerText ?? element.textContent);
}

export function inspect(handle, what, attribute) {
  const element = elementOf(handle);
  const style = getComputedStyle(element);
  const masked = (value) => {
    if (attribute !== "value" || !value) return value;
    return isMasked(element) ? "••••••••" : concealedValue(element, value);
  };
  return {
    text: () => (isField(element) ? shownValue(element) : withoutEchoes(textOf(element))),
    html: () => readableMarkup(element, shownValue),
    entered: () => valueOf(element),
    attr: () => masked(element.getAttribute(attribute)),
    box: () => boxOf(element.getBoundingClientRect()),
    styles: () => Object.fromEntries(STYLES.map((name) => [name, style.getPropertyValue(name)])),
    visible: () => isVisible(element),
    fallback: () => Boolean(element.parentElement?.closest("canvas")),
    enabled: () => !isDisabled(element),
    checked: () => isChecked(operated(element)),
    ticked: () => (isMixed(operated(element)) ? null : isChecked(operated(element))),
  }[what]();
}

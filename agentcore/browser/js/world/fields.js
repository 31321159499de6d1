// The page's side of filling fields. The input itself comes from the browser, so it is trusted.
import { readCode } from "./code_editors.js";
import { holdsCode } from "./concealed.js";
import { Refusal, clip, closest, contains, elementOf, focusedElement, heldElement, hold } from "./dom.js";
import { allRoots, isVisible, parentOf, queryAll, shadowOf } from "./dom.js";
import { touched } from "./facts.js";
import { PICKERS, fieldKind, isChecked, isField, takesText } from "./roles.js";
import { codeAround } from "./secret_places.js";
import { reaction, reactionToInput, watchEntry } from "./settle.js";
import { acceptsText, valueOf } from "./values.js";

const KINDS = {
  text: "input, textarea, [contenteditable]:not([contenteditable=false]), [role=textbox], [role=spinbutton], [role=slider]",
  choice: "select",
  tick: "input[type=checkbox], input[type=radio], [aria-checked]",
  file: "input[type=file]",
};

const LIKENESS = ["id", "name", "type", "placeholder", "aria-label"];
const WIDEST_CODE_BOX = 80;

// The editable element around a paragraph. A date's segment and an editor inside another count for themselves.
const editingHost = (part) =>
  closest(part, (outer) => outer.hasAttribute("contenteditable") || outer === document.body);

// An editor and a date field have helpers beside what takes the keys, and a date is typed from its first segment.
function mainTextFields(fields) {
  const segment = fields.find(({ role }) => role === "spinbutton");
  const own = fields.filter((field) => field.ariaHidden !== "true" && field.checkVisibility({ visibilityProperty: true }));
  const outermost = own.filter((field) => !own.some((other) => other !== field && other.contains(field)));
  const isDate = segment && own.every(({ role }) => role === "spinbutton") && fields.length > 1 && !isField(segment);
  return isDate ? [segment] : outermost.length ? outermost : fields;
}

// Resolves a label or a wrapper to the one field that it holds.
export function fieldWithin(handle, kind) {
  const element = elementOf(handle);
  if (kind === "text" && !isField(element) && element.isContentEditable) return hold(editingHost(element));
  const segment = kind === "text" && element.ariaHidden === "true" && parentOf(element)?.querySelector("[role=spinbutton]");
  if (segment) return hold(segment);
  // A tree's entry states whether it is ticked, but a click on it selects it.
  const [tick, ...more] = (kind === "tick" && element.closest("[role=treeitem]")?.querySelectorAll(KINDS.tick)) || [];
  if (tick && !more.length) return hold(tick);
  if (isField(element) || acceptsText(element) || isChecked(element) !== null) return handle;
  const roots = [element, ...(shadowOf(element) ? allRoots(shadowOf(element)) : [])];
  const all = roots.flatMap((root) => [...root.querySelectorAll(KINDS[kind])]).filter(({ type }) => type !== "hidden");
  const inside = kind === "text" ? mainTextFields(all) : all;
  const field = element.control ?? (inside.length === 1 ? inside[0] : element);
  return kind === "choice" && !isVisible(field) ? handle : hold(field);
}

export function focus(handle) {
  const element = elementOf(handle);
  element.focus();
  return contains(element, focusedElement());
}

// The field, or its focused replacement: some pages re-create a field whenever it is used.
export function fieldOrCopy(handle) {
  const [field, focused] = [heldElement(handle), focusedElement()];
  const same = (name) => field.getAttribute(name) === focused.getAttribute(name);
  const copied = field?.isConnected === false && field.localName === focused?.localName && LIKENESS.every(same);
  return copied ? focused : elementOf(handle);
}

// Focuses and selects the field after the click. Some fields pass the focus to another that opens over them.
function prepareTyping(handle, replace) {
  let field = fieldOrCopy(handle);
  const focused = focusedElement();
  const [mine, theirs] = [field.getBoundingClientRect(), focused.getBoundingClientRect()];
  const overlaps =
    theirs.top < mine.bottom && theirs.bottom > mine.top && theirs.left < mine.right && theirs.right > mine.left;
  if (acceptsText(focused) && (overlaps || !acceptsText(field))) field = focused;
  else if (!focus(hold(field))) throw new Refusal("The page moved the focus from the field, so nothing was typed.");
  if (!acceptsText(field)) throw new Refusal("The target takes no text. Choose a textbox.");
  if (field.readOnly) throw new Refusal("The field is read-only.");
  touched.add(field);
  if (readCode(field)) return { handle: hold(field), isCode: true };
  if (isField(field)) field.select();
  else getSelection().selectAllChildren(field);
  if (!replace) getSelection().collapseToEnd();
  const oneLine = field.localName === "input";
  return { handle: hold(field), isCode: false, before: valueOf(field), oneLine, most: field.maxLength ?? -1 };
}

let lastBox = null;

// Selects the box for a code's next character. Not every page moves the focus on, or does so at once.
function selectBox(isFirst) {
  const boxes = queryAll("input").filter((each) => each.maxLength === 1 && !each.disabled && isVisible(each));
  const next = !isFirst && lastBox?.value && boxes.includes(lastBox) ? boxes[boxes.indexOf(lastBox) + 1] : null;
  if (next && focusedElement() === lastBox && fieldKind(lastBox) === "code" && fieldKind(next) === "code") next.focus();
  lastBox = focusedElement();
  lastBox?.select?.();
}

// The field's value after typing. A row of one-character boxes, as for a code, is read as one field.
async function readBack(handle, wait) {
  if (wait) await reactionToInput();
  const field = fieldOrCopy(handle);
  watchEntry(field);
  if (holdsCode(field)) return codeAround(field, queryAll("input"));
  const isBox = (input) =>
    input.maxLength === 1 || (input.value.length === 1 && takesText(input) && input.offsetWidth <= WIDEST_CODE_BOX);
  if (field.localName !== "input" || !isBox(field) || field === focusedElement()) return valueOf(field);
  const boxes = (outer) => [...outer.querySelectorAll("input")].filter(isBox);
  const row = boxes(closest(field, (outer) => boxes(outer).length > 1) ?? field.parentNode);
  const last = row.indexOf(focusedElement());
  return row.slice(row.indexOf(field), last < 0 ? undefined : last + 1).map(valueOf).join("");
}

const FORMATS = {
  date: "2026-03-31", time: "14:30", month: "2026-03", week: "2026-W14", "datetime-local": "2026-03-31T14:30",
  color: "#336699",
};

// The value that a date, time, range or colour field would take for the text. Refuses one that it cannot hold.
function pickerValue(handle, text) {
  const field = elementOf(handle);
  if (!PICKERS.has(field.type) || field.readOnly) throw new Refusal("The field is read-only.");
  const probe = field.cloneNode();
  probe.value = text;
  const altered = { range: Number(probe.value) !== Number(text), color: probe.value !== text.toLowerCase() };
  if (altered[field.type] || (text && !probe.value)) {
    const { min, max, step } = field;
    const form = FORMATS[field.type] ?? `a number from ${min || 0} to ${max || 100} in steps of ${step || 1}`;
    throw new Refusal(`A ${field.type} field cannot hold "${clip(text, 40)}". Write it as ${form}.`);
  }
  if (probe.validity.rangeUnderflow || probe.validity.rangeOverflow) throw new Refusal(probe.validationMessage);
  return probe.value;
}

async function sliderState(handle) {
  await reaction();
  const { ariaValueNow, ariaValueMin, ariaValueMax, role } = elementOf(handle);
  const [least, most] = role === "slider" ? [0, 100] : [Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER];
  return [ariaValueNow, ariaValueMin ?? least, ariaValueMax ?? most].map(Number);
}

let muted = null;

// Sets the value with the page's listeners muted. A key then moves it one step, still muted, and the opposite key
// brings it back with trusted events. That works in every locale, which typing the digits would not.
function setSilently(handle, value) {
  const field = elementOf(handle);
  field.focus();
  muted = new AbortController();
  for (const type of ["input", "change", "keydown", "keyup"]) {
    addEventListener(type, (event) => event.stopImmediatePropagation(), { capture: true, signal: muted.signal });
  }
  field.value = value;
  return field.type === "range" && Number(value) === Number(field.min || 0);
}

const unmute = () => muted?.abort();

export function announce(field) {
  touched.add(field);
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

function setValue(handle, value) {
  const field = elementOf(handle);
  field.value = value;
  announce(field);
}

export const fieldCalls = {
  fieldWithin, focus, pickerValue, prepareTyping, readBack, selectBox, setSilently, setValue, sliderState, unmute,
};

// The fields that were edited since the last released write, each with its value before the first edit.
import { changedSinceReading, codeReadings } from "./code_editors.js";
import { concealedValue } from "./concealed.js";
import { columnOf } from "./context.js";
import { groupNameOf, radiosWith } from "./control.js";
import { clip, closest, focusedElement } from "./dom.js";
import { nameOf } from "./names.js";
import { controlRole, fieldKind, isChecked, isField, takesText } from "./roles.js";
import { isRichText, structuredValue, valueOf } from "./values.js";

const VALUE_ROLES = new Set(["textbox", "searchbox", "combobox", "slider", "spinbutton"]);
const edits = new Map(); // by field, the latest last. A group of radio buttons goes by its first
let valuesAtStart = new WeakMap(); // values when the action began, for a field that changes before any event
let aimedAt = null;
let counter = 0;

const nameIn = (field) => field.getAttribute("name") ?? "";
const isRadio = (field) => controlRole(field) === "radio";
const holdsValue = (element) =>
  isChecked(element) !== null || VALUE_ROLES.has(controlRole(element)) || (isField(element) && controlRole(element) !== "button");

function stateOf(field) {
  if (isRadio(field)) return radiosWith(field).filter(isChecked).map(nameOf).join(", ");
  if (isChecked(field) !== null) return isChecked(field) ? "checked" : "unchecked";
  const code = codeReadings.get(field);
  if (code) return changedSinceReading.has(field) ? `${code.last}\n[and what keys have changed since]` : code.last;
  return isRichText(field) ? structuredValue(field) : concealedValue(field, valueOf(field));
}

// An edit of a code editor begins with the lines in view. Its whole text takes their place once that has been read.
function completeBefore(edit) {
  if (edit.isWhole || !codeReadings.has(edit.field)) return;
  const { first } = codeReadings.get(edit.field);
  Object.assign(edit, { isWhole: true }, first !== null && { before: first, atStart: first });
}

function fieldLabel(field) {
  if (isRadio(field)) return groupNameOf(field);
  const column = !field.labels?.length && !field.ariaLabel && columnOf(field);
  const record = column && field.closest("tr, [role=row]")?.firstElementChild.innerText.trim();
  return column ? [column, record].filter(Boolean).join(", ") : nameOf(field);
}

// `worked` is whether this action changes the field itself, as opposed to only finding the focus in it.
function noteEdit(element, worked) {
  const control = element instanceof Element && closest(element, (outer) => controlRole(outer) || outer.ariaPressed);
  if (!control || control.type === "hidden" || !holdsValue(control)) return;
  const field = isRadio(control) ? radiosWith(control)[0] : control;
  let edit = edits.get(field);
  if (!edit) {
    const label = clip(fieldLabel(field), 100);
    const isWhole = codeReadings.has(field);
    const before = (isWhole ? null : valuesAtStart.get(field)) ?? stateOf(field);
    // A page may draw a field anew whenever it is used.
    edit = [...edits.values()].find((old) => old.label === label && !old.field.isConnected && !old.gone);
    edit ??= { id: (counter += 1), label, before, atStart: before, version: 0, worked: false, gone: false, isWhole };
  }
  edits.delete(edit.field);
  edits.set(field, Object.assign(edit, { field, worked: edit.worked || worked, version: edit.version + Number(worked) }));
}

for (const type of ["input", "change", "focusin"]) {
  // A text field's `change` comes only when a later action takes the focus from it.
  const isWork = (field) => type === "input" || (type === "change" && !takesText(field));
  addEventListener(type, (event) => noteEdit(event.composedPath()[0], isWork(event.composedPath()[0])), true);
}

export const aimEdit = (element) => void (aimedAt = element);

// The latest field is kept even if it is unchanged: its list or calendar may be open.
export function beginEdits() {
  const latest = [...edits.values()].at(-1);
  for (const edit of edits.values()) {
    completeBefore(edit);
    Object.assign(edit, { atStart: stateOf(edit.field), worked: false, gone: !edit.field.isConnected });
    if (edit.atStart === edit.before && edit !== latest) edits.delete(edit.field);
  }
  valuesAtStart = new WeakMap();
  for (const field of document.querySelectorAll("input:not([type=hidden], [type=radio]), select, textarea")) {
    valuesAtStart.set(field, stateOf(field));
  }
  if (aimedAt) noteEdit(aimedAt, true);
  else noteEdit(focusedElement(), false);
  aimedAt = null;
}

// The edits that changed a value. With `duringAction`, a field that the page reset on submit gives what it held.
export function listEdits(duringAction) {
  edits.forEach(completeBefore);
  return [...edits.values()].flatMap(({ id, field, label, before, atStart, version, worked, gone }) => {
    const now = stateOf(field);
    const after = duringAction && !worked && (now === "" || now === before) ? atStart : now;
    return after === before ? [] : [{ id, version, label, name: nameIn(field), before, after, kind: fieldKind(field), gone }];
  });
}

// The element as an edit that has changed nothing yet.
export function asEdit(element) {
  if (!holdsValue(element)) return null;
  const [label, value] = [clip(fieldLabel(element), 100), stateOf(element)];
  return { id: 0, version: 0, label, name: nameIn(element), before: value, after: value, kind: fieldKind(element), gone: false };
}

// Drops the edits that were sent. A field that was edited again since continues from the value that was sent.
function forgetEdits(sent) {
  for (const edit of edits.values()) {
    const listed = sent.find(({ id }) => id === edit.id);
    if (listed?.version === edit.version) edits.delete(edit.field);
    else if (listed) edit.before = listed.after;
    if (listed) valuesAtStart.delete(edit.field);
  }
}

// Asks js/timers.js which timers may have sent the call.
function sendersOf(call) {
  let senders = [];
  const hear = ({ detail }) => (senders = JSON.parse(detail));
  addEventListener("pilothouse:senders", hear);
  dispatchEvent(new CustomEvent("pilothouse:who-sent", { detail: JSON.stringify(call) }));
  removeEventListener("pilothouse:senders", hear);
  return senders;
}

export const editCalls = {
  forgetEdits, listEdits,
  sendingState: (call) => ({ edits: listEdits(true), clockMs: Date.now(), timers: sendersOf(call) }),
};

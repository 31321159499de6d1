// Every field that goes with a target, hidden ones too: what it shows, and what its form would send for it.
import { clip, squeeze } from "./dom.js";
import { nameOf } from "./names.js";
import { isChecked, isField } from "./roles.js";
import { valueOf } from "./values.js";

const MOST_HOLDERS = 5000;
const MOST_LABELLED = 300;
const REMEMBERED_TARGETS = 200;
const BUTTON_TYPES = new Set(["submit", "image", "button", "reset"]);
const serials = new WeakMap();
const targetsBySerial = new Map();
const editedByInput = new WeakSet();
let lastSerial = 0;

addEventListener("input", (event) => event.isTrusted && editedByInput.add(event.composedPath()[0]), true);

function serialOf(element) {
  if (!serials.has(element)) serials.set(element, (lastSerial += 1));
  return serials.get(element);
}

// A number by which `formState` finds the target of an action again.
export function noteTarget(element) {
  const serial = serialOf(element);
  targetsBySerial.delete(serial);
  targetsBySerial.set(serial, new WeakRef(element));
  if (targetsBySerial.size > REMEMBERED_TARGETS) targetsBySerial.delete(targetsBySerial.keys().next().value);
  return serial;
}

const isNativeButton = (element) => element.localName === "button" || (isField(element) && BUTTON_TYPES.has(element.type));

function holderKind(element) {
  if (isNativeButton(element)) return "button";
  if (element.localName === "select") return element.multiple ? "lists" : "list";
  if (isChecked(element) !== null) return "box";
  return element.type === "hidden" ? "hidden" : "text";
}

function holderFacts(element, isTarget, isLabelled) {
  const kind = holderKind(element);
  const ofOption = ({ value, label, title }) => ({ value, label: squeeze(label), title });
  let [held, offered] = [[], []];
  if (element.localName === "select") {
    held = [...element.selectedOptions].filter((option) => !option.matches(":disabled")).map(ofOption);
    if (isTarget || (element.multiple && !held.length)) offered = [...element.options].map(ofOption);
  } else if (kind === "box") {
    offered = [{ value: isField(element) ? element.value : "on", label: "checked" }];
    if (isChecked(element)) held = offered;
  } else {
    const value = kind === "button" ? element.value : valueOf(element);
    held = [{ value, label: value }];
  }
  const isSent = (isField(element) || kind === "button") && !element.matches(":disabled");
  return {
    serial: serialOf(element),
    name: isSent ? (element.getAttribute("name") ?? "") : "",
    label: isLabelled && kind !== "hidden" ? clip(nameOf(element), 100) : "",
    is_radio: element.type === "radio",
    edited: editedByInput.has(element),
    kind, held, offered,
  };
}

// `byKey` is for Enter in a field, which presses the form's first button.
function formState(serial, byKey) {
  const target = targetsBySerial.get(serial)?.deref();
  const form = target?.form instanceof HTMLFormElement ? target.form : null;
  const all = form ? [...Reflect.get(HTMLFormElement.prototype, "elements", form)] : [...document.querySelectorAll("input, select, textarea")];
  const pressed = form && byKey ? all.find(({ type }) => type === "submit") : target;
  const holders = all.filter((element) => (isNativeButton(element) ? element === pressed : isField(element))).slice(0, MOST_HOLDERS);
  const others = [...targetsBySerial.values()].map((each) => each.deref())
    .filter((each) => each?.isConnected && !holders.includes(each) && (each === target || !isNativeButton(each)))
    .filter((each) => each === target || isField(each) || each.isContentEditable || isChecked(each) !== null);
  const describeAll = (elements) => elements.map((each, at) => holderFacts(each, each === target, at < MOST_LABELLED || each === target));
  return { address: location.href, fields: describeAll(holders), others: describeAll(others) };
}

export const formStateCalls = { formState };

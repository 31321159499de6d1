// Reads what a field, an editor or a widget holds.
import { clip, squeeze } from "./dom.js";
import { isField, isMasked } from "./roles.js";

export function valueOf(element) {
  if (element.localName === "select") return [...element.selectedOptions].map(({ label }) => squeeze(label)).join(", ");
  if (element.type === "file") return [...element.files].map(({ name }) => name).join(", ");
  if (isField(element)) return element.value;
  return element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow") ?? element.innerText ?? "";
}

export function shownValue(element) {
  const value = valueOf(element);
  return value && isMasked(element) ? "••••••••" : value;
}

// The value on one line, as a snapshot gives it. A field's spaces and line breaks are part of its value.
export function valueInSnapshot(element, options) {
  const value = shownValue(element);
  return isField(element) ? clip(value.replaceAll("\n", "\\n"), 500) : clip(squeeze(value), 100);
}

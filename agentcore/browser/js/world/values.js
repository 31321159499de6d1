// Reads what a field, an editor or a widget holds.
import { mayBeCodeEditor, readCode } from "./code_editors.js";
import { DOTS, concealedValue } from "./concealed.js";
import { clip, squeeze } from "./dom.js";
import { markdownOf } from "./markdown.js";
import { isField, isMasked, takesText } from "./roles.js";

const LONGEST_VALUE = 500;

// An element with an EditContext gets text from the keyboard, though it is neither a field nor editable.
export const acceptsText = (element) => takesText(element) || Boolean(element.editContext);
export const isReadOnly = (element) => element.readOnly === true || element.ariaReadOnly === "true";
export const isRichText = (element) =>
  !isField(element) && (element.isContentEditable || element.role === "textbox") && element.role !== "spinbutton";

export function valueOf(element) {
  if (element.localName === "select") return [...element.selectedOptions].map(({ label }) => squeeze(label)).join(", ");
  if (element.type === "file") return [...element.files].map(({ name }) => name).join(", ");
  if (isField(element)) return element.value;
  return element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow") ?? element.innerText ?? "";
}

export function shownValue(element) {
  const value = valueOf(element);
  return value && isMasked(element) ? DOTS : concealedValue(element, value);
}

export const structuredValue = (element) => (isRichText(element) ? markdownOf(element) : shownValue(element));

// The value on one line, as a snapshot gives it. A field's spaces and line breaks are part of its value.
// `drawn` is the text that a code editor shows, if that has no lines of its own in the snapshot.
export function valueInSnapshot(element, { whole_values: isWhole, reads_code: readsCode }, drawn = "") {
  if (!isField(element) && !isRichText(element)) return clip(squeeze(shownValue(element)), 100);
  const value = (readsCode ? readCode(element)?.text : null) ?? structuredValue(element);
  const [line, drawnLine] = [value, drawn].map((text) => text.replaceAll("\n", "\\n"));
  if (isWhole) return readsCode ? line || drawnLine : drawnLine || line;
  if (mayBeCodeEditor(element)) {
    const shown = drawn ? clip(drawnLine, LONGEST_VALUE) : clip(line, 100);
    return `${shown} [may be only a part; read_field or get value reads all]`.trim();
  }
  if (line.length <= LONGEST_VALUE) return line;
  return `${clip(line, LONGEST_VALUE)} [${[...value].length} characters; read_field or get value reads all]`;
}

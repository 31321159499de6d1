// The page's side of editing long or formatted text. A field, rich text and a code editor all give a plain string here,
// and take a selection as offsets into it.
import { isDrawnElsewhere, readCode, selectOnlyCode, selectionIn } from "./code_editors.js";
import { Refusal, closest, contains, elementAt, elementOf, focusedElement, hold, isFrame, parentOf } from "./dom.js";
import { aimEdit } from "./edits.js";
import { factsOf, touched } from "./facts.js";
import { fieldOrCopy, fieldWithin, focus } from "./fields.js";
import { keepsSpaces } from "./markdown.js";
import { aim, aimIfReady } from "./pointer.js";
import { endExactEdit, keepEditExact, readRichText, selectRichText, selectedRangeIn, textBesideCaret } from "./rich_text.js";
import { controlRole, isField } from "./roles.js";
import { segmentCalls } from "./segments.js";
import { nextFrame, reaction } from "./settle.js";
import { acceptsText, isReadOnly, structuredValue } from "./values.js";

// The field that the target stands for. A place to click comes with it, which saves a round trip.
async function textTarget(handle, toAct) {
  const inner = fieldWithin(handle, "text");
  // A control and a whole date are read as they are shown, whatever inside them takes the keys.
  const field = !toAct && (controlRole(elementOf(handle)) || elementOf(inner).role === "spinbutton") ? handle : inner;
  const element = elementOf(field);
  const frames = isFrame(element) ? [element] : acceptsText(element) ? [] : [...element.querySelectorAll("iframe")];
  if (frames.length === 1) return { handle: hold(frames[0]), frame: true };
  const spot = toAct ? (aimIfReady(field) ?? aimAtUndrawn(element) ?? (await aim(field))) : null;
  return { handle: field, frame: false, spot };
}

// Stands in for `aim` where no click reaches the field itself. Null if it is hidden or covered in earnest.
function aimAtUndrawn(field) {
  if (!field.checkVisibility({ visibilityProperty: true }) || !isDrawnElsewhere(field)) return null;
  const isRoomy = ({ offsetWidth, offsetHeight }) => offsetWidth > 8 && offsetHeight > 8;
  const drawing = closest(parentOf(field), isRoomy) ?? field;
  drawing.scrollIntoView({ block: "nearest", behavior: "instant" });
  const { x, y, width, height } = drawing.getBoundingClientRect();
  const hit = elementAt(x + width / 2, (Math.max(y, 0) + Math.min(y + height, innerHeight)) / 2);
  if (hit && !contains(parentOf(drawing) ?? drawing, hit)) return null;
  touched.add(field);
  aimEdit(field);
  return { x, y, undrawn: true, facts: { ...factsOf(field), box: { x, y, width, height } } };
}

// Some fields are read-only until they are entered, against autofill. One with a picker is left alone: it would open.
async function unlockField(handle) {
  const field = elementOf(handle);
  const attributes = (...names) => names.map((name) => field.getAttribute(name) ?? "").join(" ");
  if (/readonly/i.test(attributes("onclick", "onmousedown", "onfocus"))) return true;
  const words = `${attributes("class", "id", "name", "type", "role", "placeholder")} ${parentOf(field)?.className}`;
  const isForSignIn = /password|email|user|login/i.test(`${words} ${attributes("autocomplete")}`);
  if (!isForSignIn && (field.ariaHasPopup || /date|time|pickr?|calendar|combobox|select|yy/i.test(words))) return false;
  const shown = () => document.body.innerText;
  const before = shown();
  field.focus();
  await reaction();
  if (!isReadOnly(field)) return true;
  // The focus has opened something after all. These are the ways to close it that leave a dialog around it open.
  field.blur();
  const around = closest(field, (outer) => parentOf(outer).matches("dialog, [role=dialog], html"));
  for (const type of shown() === before ? [] : ["mousedown", "mouseup"]) {
    around.dispatchEvent(new MouseEvent(type, { bubbles: true }));
  }
  return false;
}

// Email and number fields do not tell their selection.
function readField({ value, selectionStart, selectionEnd }) {
  return { text: value, start: selectionStart ?? value.length, end: selectionEnd ?? value.length };
}

async function contentIn(handle) {
  await reaction();
  endExactEdit();
  const element = fieldOrCopy(handle);
  const code = readCode(element);
  const content = code ?? (isField(element) ? readField(element) : readRichText(element));
  const kind = code ? "code" : isField(element) ? "field" : "rich";
  return { ...content, kind, one_line: element.localName === "input", most: code ? -1 : (element.maxLength ?? -1) };
}

// Gives the field the focus. Its caret stays where it was, or goes to the end if it has had none.
async function enterText(handle) {
  const element = elementOf(handle);
  const hadFocus = contains(element, focusedElement());
  const range = !isField(element) && selectedRangeIn(element);
  if (!focus(handle)) throw new Refusal("The page moved the focus from the field, so nothing was changed.");
  touched.add(element);
  if (isReadOnly(element)) throw new Refusal("The field is read-only.");
  const isUnused = !hadFocus && (isField(element) ? !element.selectionEnd : !range);
  if (isUnused && !readCode(element)) {
    if (isField(element)) selectInField(element, element.value.length, element.value.length);
    else selectionIn(element).collapse(element, element.childNodes.length);
  }
  if (!hadFocus) await nextFrame();
  return contentIn(handle);
}

function selectInField(field, start, end) {
  if (field.selectionStart !== null) return field.setSelectionRange(start, end);
  field.select();
  getSelection().modify("move", "backward", "lineboundary");
  for (let at = 0; at < end; at++) getSelection().modify(at < start ? "move" : "extend", "forward", "character");
  return undefined;
}

// Selects from `start` to `end`. `replacement` is the text that is about to be typed over that, if any.
async function selectText(handle, kind, start, end, leansBack, replacement) {
  const element = fieldOrCopy(handle);
  if (!focus(hold(element))) throw new Refusal("The page moved the focus from the field.");
  if (kind === "code") return { reached: selectOnlyCode(element, start, end) };
  if (kind === "field") selectInField(element, start, end);
  const edges = kind === "rich" && selectRichText(element, start, end, leansBack);
  await nextFrame(); // editors learn of the selection by an event
  const isExact = kind === "rich" && replacement !== null && keepEditExact(element, start, end, replacement);
  return { reached: true, starts_link: false, ends_link: false, ...(!isExact && edges) };
}

function pasteEvent(text, html) {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  if (html) clipboardData.setData("text/html", html);
  return new ClipboardEvent("paste", { bubbles: true, cancelable: true, composed: true, clipboardData });
}

// Offers the content as a paste, which editors read from the event. Returns false if plain text is left to be inserted.
function pasteInto(handle, text, html) {
  const element = fieldOrCopy(handle);
  const event = pasteEvent(text, html);
  const options = { bubbles: true, cancelable: true, composed: true };
  const target = (!isField(element) && closest(selectedRangeIn(element)?.startContainer, (node) => node.matches)) || element;
  if (!target.dispatchEvent(event)) return true;
  if (isField(element)) return false;
  const input = new InputEvent("beforeinput", { ...options, inputType: "insertFromPaste", dataTransfer: event.clipboardData });
  if (!element.dispatchEvent(input)) return true;
  return Boolean(html) && element.contentEditable !== "plaintext-only" && document.execCommand("insertHTML", false, html);
}

// Pastes on what is no field, such as a grid: on its cell that has the focus, if any. Returns whether it was taken.
function pasteOnto(handle, text, html) {
  const element = elementOf(handle);
  const target = contains(element, focusedElement()) ? focusedElement() : element;
  target.focus({ preventScroll: true });
  return !target.dispatchEvent(pasteEvent(text, html));
}

// Gives the caret an empty line, since an editor with a model of its own joins a pasted heading to the caret's line.
// It is split by pasting a line break. Enter might send a message. Returns whether it added a line.
async function openLine(handle) {
  const editor = fieldOrCopy(handle);
  if (!keepsSpaces(getComputedStyle(editor))) return false;
  const [isAfterText, isBeforeText] = textBesideCaret(editor);
  for (let splits = isAfterText + isBeforeText; splits; splits--) {
    if (!pasteInto(handle, "\n", "")) return false;
    await nextFrame();
  }
  if (isBeforeText) selectionIn(editor).modify("move", "backward", "character");
  await nextFrame();
  return isAfterText || isBeforeText;
}

async function isOnEmptyLine(handle) {
  await nextFrame();
  const editor = fieldOrCopy(handle);
  return Boolean(selectedRangeIn(editor)) && !textBesideCaret(editor).includes(true);
}

function wholeValue(handle) {
  const element = fieldOrCopy(handle);
  return readCode(element)?.text ?? (element.localName === "select" ? element.value : structuredValue(element));
}

export const editingCalls = {
  contentIn, enterText, isOnEmptyLine, openLine, pasteInto, pasteOnto, selectText, textTarget, unlockField, wholeValue,
  ...segmentCalls,
};

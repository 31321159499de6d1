// Reads and selects in code editors, which draw only the lines in view. Each handles its keys and `copy` in script, so
// dispatched events can select its text and take a copy, with no access to the editor's object or to the clipboard.
import { focusedElement, parentOf } from "./dom.js";

const IS_MAC = navigator.platform.startsWith("Mac");
const KEY_CODES = {
  PageUp: 33, PageDown: 34, End: 35, Home: 36, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, a: 65,
};
const COMMAND = IS_MAC ? { metaKey: true } : { ctrlKey: true };
const [TO_TOP, TO_BOTTOM] = IS_MAC ? ["ArrowUp", "ArrowDown"] : ["Home", "End"];
const SHIFT = { shiftKey: true };

// Whether the field only takes the keys, while something else draws it.
export function isDrawnElsewhere(field) {
  const isSpeck = ({ offsetWidth, offsetHeight }) => offsetWidth <= 1 || offsetHeight <= 1;
  const { clip, clipPath, zIndex } = getComputedStyle(field);
  if (field.editContext || isSpeck(field) || clip !== "auto" || clipPath !== "none" || zIndex < 0) return true;
  const outer = parentOf(field);
  const isClipped = outer && isSpeck(outer) && getComputedStyle(outer).overflow !== "visible";
  return isClipped || !field.checkVisibility({ opacityProperty: true });
}

export function mayBeCodeEditor(element) {
  if (element.localName === "textarea") return element.ariaHidden !== "true" && isDrawnElsewhere(element);
  if (element.editContext || element.classList.contains("cm-content")) return true;
  const hasLines = element.isContentEditable && element.firstElementChild && !element.querySelector(":scope > :not(div)");
  return Boolean(hasLines) && getComputedStyle(element).fontFamily.includes("monospace");
}

// Returns whether the editor handled the key.
function offerKey(editor, key, modifiers = {}) {
  const about = { key, code: key === "a" ? "KeyA" : key, keyCode: KEY_CODES[key], which: KEY_CODES[key], ...modifiers };
  const send = (type) => editor.dispatchEvent(new KeyboardEvent(type, { ...about, bubbles: true, cancelable: true }));
  const handled = !send("keydown");
  send("keyup");
  return handled;
}

function selectedCode(editor) {
  // CodeMirror 5 keeps the selection in its field, for the browser to copy.
  if (editor.matches(".CodeMirror textarea")) return editor.value.slice(editor.selectionStart, editor.selectionEnd);
  // With nothing selected, editors copy the caret's line.
  if (editor.matches("[contenteditable]") && selectionIn(editor).type !== "Range") return "";
  const clipboardData = new DataTransfer();
  editor.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true, cancelable: true }));
  if (clipboardData.getData("vscode-editor-data").includes('"isFromEmptySelection":true')) return "";
  return clipboardData.getData("text/plain").replaceAll("\r\n", "\n");
}

export const selectionIn = (element) => element.getRootNode().getSelection?.() ?? getSelection();
export const selectAllCode = (editor) => offerKey(editor, "a", COMMAND);

const lineBreaksIn = (text) => text.split("\n").length - 1;
const charactersIn = (text) => [...new Intl.Segmenter().segment(text)].length;
const TALLEST_PAGE = 50; // lines
const STRIDES = [
  ["PageDown", "PageUp", (rest) => Math.floor(lineBreaksIn(rest) / TALLEST_PAGE)],
  ["ArrowDown", "ArrowUp", (rest) => lineBreaksIn(rest) - 1],
  ["ArrowRight", "ArrowLeft", charactersIn],
];

// Selects `wanted`, which follows the caret. Wrapped and folded lines make a key's reach uneven, so it is measured.
function extendOver(editor, wanted) {
  const repeat = (key, times) => Array.from({ length: times }, () => offerKey(editor, key, SHIFT));
  let reached = 0;
  for (const [forward, back, stepsIn] of STRIDES) {
    for (let steps = stepsIn(wanted.slice(reached)); steps > 0; ) {
      repeat(forward, steps);
      const now = selectedCode(editor).length;
      if (now <= reached) break;
      if (now > wanted.length) repeat(back, steps);
      else reached = now;
      steps = now > wanted.length ? steps >> 1 : Math.min(steps, stepsIn(wanted.slice(reached)));
    }
  }
  return selectedCode(editor) === wanted;
}

// Returns false if the keys do not reach that place, as in a folded block.
export function selectCode(editor, text, start, end) {
  if (start === 0 && end === text.length) return selectAllCode(editor);
  if (start === text.length) return offerKey(editor, TO_BOTTOM, COMMAND) || true;
  offerKey(editor, TO_TOP, COMMAND);
  if (!extendOver(editor, text.slice(0, start))) return false;
  if (start) offerKey(editor, "ArrowRight");
  return extendOver(editor, text.slice(start, end));
}

// Selects from the caret to each end in turn, which leaves the caret where it was.
function readAroundCaret(editor) {
  const selected = selectedCode(editor);
  const toEnd = (key) => [offerKey(editor, key, { ...COMMAND, ...SHIFT }), selectedCode(editor)];
  const [[wentUp, before], [wentDown, after]] = [toEnd(TO_TOP), toEnd(TO_BOTTOM)];
  if (!wentUp && !wentDown) {
    const text = selectAllCode(editor) ? selectedCode(editor) : null;
    return text === null ? null : { text, start: 0, end: text.length };
  }
  const [text, start] = [before + after, before.length - (after.startsWith(selected) ? 0 : selected.length)];
  if (after) offerKey(editor, "ArrowLeft");
  if (selected) selectCode(editor, text, start, start + selected.length);
  return { text, start, end: start + selected.length };
}

// What each editor held when it was first and last read. A card cannot have it read again in the middle of an action.
export const codeReadings = new WeakMap();
export const changedSinceReading = new WeakSet();

function noteCodeChange(event) {
  const { key = "", ctrlKey, metaKey, isTrusted } = event;
  const onlyMoves =
    /^(Arrow|Page|Home|End|Esc|Shift|Control|Meta|Alt)/.test(key) || ((ctrlKey || metaKey) && /^[acfs]$/.test(key));
  const [editor] = event.composedPath();
  if (key === "Tab") setTimeout(() => event.defaultPrevented && changedSinceReading.add(editor)); // else it only left
  else if (isTrusted && !onlyMoves) changedSinceReading.add(editor);
}

for (const type of ["keydown", "beforeinput"]) addEventListener(type, noteCodeChange, true);

// The whole text and the selection. Null if the element is no such editor, and so holds its text itself.
export function readCode(editor) {
  if (!mayBeCodeEditor(editor)) return null;
  const focused = focusedElement();
  editor.focus({ preventScroll: true });
  if (focusedElement() !== editor) selectionIn(editor).collapse(editor, 0); // a read-only one may take no focus
  const content = readAroundCaret(editor);
  if (focused !== editor) {
    editor.blur();
    focused?.focus({ preventScroll: true });
  }
  if (!content) return null;
  const wasChanged = changedSinceReading.delete(editor);
  const { first } = codeReadings.get(editor) ?? { first: wasChanged ? null : content.text };
  codeReadings.set(editor, { first, last: content.text });
  return content;
}

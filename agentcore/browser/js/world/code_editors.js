// Reads and selects in code editors, which draw only the lines in view. Each handles its keys and `copy` in script, so
// dispatched events can select its text and take a copy, with no access to the editor's object or to the clipboard.
import { Refusal, focusedElement, parentOf } from "./dom.js";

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
const LONGEST_WALK = 40; // characters, beyond which going by lines is faster
const LONGEST_SELECTING_MS = 5000;

// Selects `wanted`, which follows the caret. Wrapped and folded lines make a key's reach uneven, so it is measured.
function extendOver(editor, wanted, isAtTop, deadline) {
  let reached = 0;
  const extend = (key, times) => {
    for (let count = 0; count < times && performance.now() < deadline; count++) offerKey(editor, key, SHIFT);
    const before = reached;
    reached = selectedCode(editor).length;
    return reached - before;
  };
  const stride = (forward, back, isFar) => {
    for (let steps = 1, pace = 0; isFar(wanted.slice(reached)); ) {
      const gained = extend(forward, steps);
      if (gained <= 0 || reached > wanted.length) break;
      pace = Math.max(pace, gained / steps);
      steps = Math.max(1, Math.min(4 * steps, Math.floor((wanted.length - reached) / pace)));
    }
    while (reached > wanted.length) if (extend(back, 1) >= 0) break;
  };
  stride("PageDown", "PageUp", (rest) => lineBreaksIn(rest) > TALLEST_PAGE);
  // Elsewhere than at the top, a step back from the last line could pass the selection's other end.
  stride("ArrowDown", "ArrowUp", (rest) => lineBreaksIn(rest) > 1 || (isAtTop && rest.length > LONGEST_WALK));
  while (reached < wanted.length) if (extend("ArrowRight", charactersIn(wanted.slice(reached))) <= 0) break;
  return selectedCode(editor) === wanted;
}

// Returns false if the keys do not reach that place, as in a folded block.
function selectCode(editor, text, start, end) {
  if (start === 0 && end === text.length) return selectAllCode(editor);
  if (start === text.length) return offerKey(editor, TO_BOTTOM, COMMAND) || true;
  offerKey(editor, TO_TOP, COMMAND);
  const deadline = performance.now() + LONGEST_SELECTING_MS;
  if (!extendOver(editor, text.slice(0, start), true, deadline)) return false;
  if (start) offerKey(editor, "ArrowRight");
  return extendOver(editor, text.slice(start, end), start === 0, deadline);
}

// Selects in the text as it was last read. Where that fails, nothing stays selected for a key to type over.
export function selectOnlyCode(editor, start, end) {
  const isReached = selectCode(editor, codeReadings.get(editor).last, start, end);
  if (!isReached) offerKey(editor, "ArrowLeft");
  return isReached;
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
  if (selected && !selectCode(editor, text, start, start + selected.length)) {
    offerKey(editor, "ArrowLeft"); // so that no key types over another selection
    throw new Refusal("The editor's selection was lost in reading it. Place the caret again.");
  }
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

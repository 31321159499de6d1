// Maps rich text to a plain string and back, so that a phrase can be selected by its offsets.
import { selectionIn } from "./code_editors.js";
import { Refusal, closest } from "./dom.js";
import { isBlockStyle, isLeftOutOfText, keepsSpaces } from "./markdown.js";

// The editor's characters, each with its text node and offsets. The end of a block is one line break, with no node.
function charactersOf(editor) {
  const found = [];
  const endLine = () => {
    if (found.at(-1)?.collapses) found.pop();
    if (found.length && found.at(-1).character !== "\n") found.push({ character: "\n" });
  };
  const addText = (node, collapses) => {
    for (const { 0: run, index } of node.data.matchAll(collapses ? /[ \t\r\n]+|[^\u200b\ufeff]/g : /[^\u200b\ufeff]/g)) {
      const isSpace = collapses && /[ \t\r\n]/.test(run);
      const last = found.at(-1);
      if (isSpace && (!last || last.collapses || last.character === "\n")) continue;
      found.push({ character: isSpace ? " " : run, node, from: index, to: index + run.length, collapses: isSpace });
    }
  };
  const visit = (element, style) => {
    const isEdge = isBlockStyle(style) || element.localName === "br" || element === editor;
    if (isEdge) endLine();
    for (const child of element.childNodes) {
      const inner = child.nodeType === Node.ELEMENT_NODE && getComputedStyle(child);
      if (child.nodeType === Node.TEXT_NODE) addText(child, !keepsSpaces(style));
      else if (inner && !isLeftOutOfText(child, inner)) visit(child, inner);
    }
    if (isEdge) endLine();
  };
  visit(editor, getComputedStyle(editor));
  return found.at(-1)?.node ? found : found.slice(0, -1);
}

export function selectedRangeIn(editor) {
  const selection = selectionIn(editor);
  return selection.rangeCount && editor.contains(selection.anchorNode) ? selection.getRangeAt(0) : null;
}

const blockAround = (node) => closest(node, (outer) => outer instanceof Element && isBlockStyle(getComputedStyle(outer)));

export function readRichText(editor) {
  const [characters, range] = [charactersOf(editor), selectedRangeIn(editor)];
  const offsetOf = (container, offset) => {
    const point = new Range();
    point.setStart(container, offset);
    const last = characters.findLastIndex(({ node, from }) => node && point.comparePoint(node, from) < 0);
    const isOnNextLine =
      last >= 0 && !characters[last + 1]?.node && blockAround(container) !== blockAround(characters[last].node);
    return Math.min(characters.length, last + 1 + isOnNextLine);
  };
  return {
    text: characters.map(({ character }) => character).join(""),
    start: range ? offsetOf(range.startContainer, range.startOffset) : characters.length,
    end: range ? offsetOf(range.endContainer, range.endOffset) : characters.length,
  };
}

// Whether the selection's paragraph has text before it, and whether after it.
export function textBesideCaret(editor) {
  const range = selectedRangeIn(editor);
  if (!range) return [false, false];
  const [before, after] = [new Range(), new Range()];
  before.selectNodeContents(blockAround(range.startContainer));
  before.setEnd(range.startContainer, range.startOffset);
  after.selectNodeContents(blockAround(range.endContainer));
  after.setStart(range.endContainer, range.endOffset);
  return [before, after].map((part) => /[^\s\u200b]/.test(part));
}

// A caret stays with the character before it if `leansBack`. Returns which edges of a link the selection reaches.
export function selectRichText(editor, start, end, leansBack) {
  const [characters, selection] = [charactersOf(editor), selectionIn(editor)];
  const before = (at) => characters[at]?.node && [characters[at].node, characters[at].from];
  const after = (at) => characters[at]?.node && [characters[at].node, characters[at].to];
  const from = start === end && leansBack ? (after(start - 1) ?? before(start)) : (before(start) ?? after(start - 1));
  const to = start === end ? from : (after(end - 1) ?? before(end));
  if (!from || !to) {
    selection.collapse(editor, editor.childNodes.length);
    return {};
  }
  if ([from, to].some(([node]) => !node.parentElement.isContentEditable)) {
    throw new Refusal("That phrase is in a part that the editor keeps from typing, such as a mention or an embed.");
  }
  selection.setBaseAndExtent(...from, ...to);
  to[0].parentElement.scrollIntoView({ block: "nearest", behavior: "instant" });
  const link = to[0].parentElement.closest("a");
  const isEdge = (beyond) => Boolean(link?.contains(from[0]) && !link.contains(characters[beyond]?.node ?? null));
  return { starts_link: isEdge(start - 1), ends_link: isEdge(end) };
}

function undoMutation({ type, target, oldValue, attributeName, addedNodes, removedNodes, nextSibling }) {
  if (type === "characterData") target.data = oldValue;
  else if (type === "attributes" && oldValue === null) target.removeAttribute(attributeName);
  else if (type === "attributes") target.setAttribute(attributeName, oldValue);
  for (const node of addedNodes) node.remove();
  for (const node of removedNodes) target.insertBefore(node, nextSibling);
}

function rewriteCharacters(editor, replaced, text) {
  const [{ node: first, from: start }] = replaced;
  for (const { node, from, to } of replaced.toReversed()) node.deleteData(from, to - from);
  first.insertData(start, text);
  selectionIn(editor).collapse(first, start + text.trimEnd().length); // TinyMCE makes a space before the caret no-break
  for (const node of new Set(replaced.map((each) => each.node))) {
    const isEmpty = (each) => each && each !== editor && !each.hasChildNodes() && !each.data;
    for (let each = node, outer; isEmpty(each); each = outer) {
      outer = each.parentNode;
      each.remove();
    }
  }
}

let exactEdit = null;
export const endExactEdit = () => exactEdit?.abort();

// Makes the browser's next edit replace exactly those characters. Left alone, it also swaps the spaces and no-break
// spaces beside them, and rebuilds an element whose whole text goes. The page hears `input` after the correction.
// Returns false where it does not apply: an editor that keeps spaces has a model of its own, which decides.
export function keepEditExact(editor, start, end, text) {
  endExactEdit();
  const characters = charactersOf(editor);
  const replaced = characters.slice(start, end);
  const emptiesLine = !text && !characters[start - 1]?.node && !characters[end]?.node;
  if (!replaced.length || emptiesLine || text.includes("\n") || replaced.some(({ node }) => !node)) return false;
  const [{ node, from }] = replaced;
  if (keepsSpaces(getComputedStyle(node.parentElement))) return false;
  const expected = node.data.slice(0, from) + text + node.data.slice(replaced.at(-1).to);
  const records = [];
  const observer = new MutationObserver((more) => records.push(...more));
  const correct = () => {
    records.push(...observer.takeRecords());
    endExactEdit();
    if (!records.length || (records.every(({ target }) => target === node) && node.data === expected)) return;
    records.toReversed().forEach(undoMutation);
    rewriteCharacters(editor, replaced, text);
  };
  exactEdit = new AbortController();
  exactEdit.signal.onabort = () => observer.disconnect();
  const options = { capture: true, signal: exactEdit.signal };
  const changes = { subtree: true, childList: true, attributeOldValue: true, characterDataOldValue: true };
  // This runs after the page's own listeners. An editor that cancels the event makes the edit itself.
  const watch = (event) => (event.defaultPrevented ? endExactEdit() : observer.observe(editor, changes));
  addEventListener("beforeinput", watch, { signal: exactEdit.signal });
  addEventListener("input", ({ isTrusted }) => (isTrusted ? correct() : endExactEdit()), options);
  return true;
}

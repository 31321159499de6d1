// What js/listeners.js reports about each node's mouse listeners, and what their code shows.
import { closest, shadowOf } from "./dom.js";

const PRESS_TYPES = new Set(["click", "dblclick", "contextmenu", "mousedown", "pointerdown"]);
const HOVER_TYPES = new Set(["mouseenter", "mouseover"]);
const MOST_SOURCES = 500;
const EMPTY_FUNCTION = /^[^{]{0,40}\{\s*\}$/; // React's stand-in for a handler that it keeps elsewhere
const HARMLESS_CALL = /^(focus|stop\w*Propagation|preventDefault|getElementById|querySelector|function|if|\$|jQuery)$/;
const PASSES_EVENT = /[\w$]\((e|ev|evt|event)[,)](?!\s*(\{|=>))/;
// The ways in which a listener picks what was clicked. One that is negated looks for a click outside.
const TARGET_TESTS = [
  [/(![\w$.?()]{0,40})?\.(?:closest|matches|is)\(\s*(["'`])(.+?)\2\s*\)/g, (selector) => selector],
  [/(![\w$.?]{0,20})?\btarget\.classList\.contains\(\s*(["'`])([\w-]+)\2/g, (name) => `.${name}`],
  [/()\b(?:tag|node|local)Name(?:\.\w+\(\))?\s*[!=]==?\s*(["'`])(\w+)\2/g, (tag) => tag.toLowerCase()],
  [/()\.className\s*===?\s*(["'`])([\w-]+)\2/g, (name) => `.${name}`],
  [/()\btarget\.(?:get|has)Attribute\(\s*(["'`])(data-[\w-]+)\2/g, (name) => `[${name}]`],
  [/()()\btarget\.dataset\.(\w+)/g, (key) => `[data-${key.replace(/[A-Z]/g, "-$&").toLowerCase()}]`],
];

export const listenersOn = new WeakMap();
const readSources = new Map();
const askedRoots = new WeakSet();

// Whether the code does nothing but move the focus or keep the event from others.
function doesOnlyFocus(source) {
  const body = source.length > 200 ? "" : source.slice(Math.max(0, source.search(/\{|=>/)));
  const assigns = /[^=!<>]=[^=>]|\+\+|--/.test(body);
  const calls = [...body.matchAll(/([\w$]+)(?:\?\.)?\(/g)].map(([, name]) => name);
  return !assigns && /\.(focus|stop\w*Propagation)\(/.test(body) && calls.every((name) => HARMLESS_CALL.test(name));
}

function readHandler(source) {
  if (!readSources.has(source)) {
    const readsTarget = /\btarget\b|\bcomposedPath\b/.test(source);
    const picks = (readsTarget ? TARGET_TESTS : []).flatMap(([test, selectorOf]) =>
      [...source.matchAll(test)].filter(([, negated]) => !negated).map((found) => selectorOf(found[3])));
    if (readSources.size >= MOST_SOURCES) readSources.clear();
    readSources.set(source, {
      onlyFocuses: doesOnlyFocus(source), isEmpty: EMPTY_FUNCTION.test(source),
      passesEvent: PASSES_EVENT.test(source), readsTarget, picks,
    });
  }
  return readSources.get(source);
}

export function noteListener(node, type, source, selector = "") {
  if (!listenersOn.has(node)) {
    listenersOn.set(node, {
      types: new Set(),
      acts: false, // a press or the pointer does something
      presses: false,
      onlyFocuses: false,
      hasEmptyHandler: false,
      readsTarget: false, // it looks at what was clicked
      passesEvent: false, // to code that may do so
      selectors: new Set(), // of what jQuery serves from here
      picks: new Set(), // selectors found in the code, which may be there for another purpose
    });
  }
  const heard = listenersOn.get(node);
  if (selector) {
    if (PRESS_TYPES.has(type)) heard.selectors.add(selector);
    return;
  }
  heard.types.add(type);
  heard.acts ||= HOVER_TYPES.has(type);
  if (!PRESS_TYPES.has(type)) return;
  const { onlyFocuses, isEmpty, passesEvent, readsTarget, picks } = readHandler(source);
  if (onlyFocuses) heard.onlyFocuses = true;
  else if (isEmpty) heard.hasEmptyHandler = true;
  else heard.acts = heard.presses = true;
  heard.readsTarget ||= readsTarget;
  heard.passesEvent ||= passesEvent;
  for (const pick of picks) heard.picks.add(pick);
}

function hearListener({ target, detail }) {
  const [type, selector, source] = String(detail).split("\0");
  noteListener(target, type, source ?? "", selector);
}

// Asks for the listeners that were added in the document or in one shadow tree since the last scan.
export function askForListeners(root) {
  const asked = root === document ? window : root;
  // `document.open` removes the window's listeners.
  if (root === document || !askedRoots.has(root)) asked.addEventListener("pilothouse:listens", hearListener, true);
  askedRoots.add(root);
  asked.dispatchEvent(new Event("pilothouse:listeners"));
}

const isUnheard = (element) =>
  !closest(element, shadowOf) && !element.dispatchEvent(new Event("pilothouse:unheard", { bubbles: true, cancelable: true }));

// Whether a click and a key would do nothing in a field but focus it: nothing listens, and nothing would close.
export function needsOnlyFocus(field) {
  if (window !== top || !field.matches("input, textarea") || !isUnheard(field)) return false;
  if (document.querySelector(":popover-open, dialog[closedby]")) return false;
  const hovered = [...document.querySelectorAll(":hover:not(html)")].at(-1);
  return !hovered || hovered.contains(field) || (hovered.form === field.form && hovered.matches("input, textarea") && isUnheard(hovered));
}

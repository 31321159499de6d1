// Finds the fields and the elements that show a secret.
import { DOTS, concealedFields, echoes, holdsCode } from "./concealed.js";
import { childElements, closest, contains } from "./dom.js";
import { FEWEST_BOXES, fieldKind, forgetMasked, isMasked, noteMasked, takesText } from "./roles.js";

const WIDEST_BOX = 80;
const LONGEST_CODE = 12;
const NAMED_PASSWORD = /pass(word|wd|phrase)|\bpwd?\b/i;
const UNDRAWN = new Set(["script", "style", "title", "noscript", "textarea"]);

// Fields with a password or a code, which the page may repeat. Each has its last `value`, its `home` (its form, or what
// is around it) with that form's `buttons`, the `innocent` elements, which had that text before it did, and its
// `identity`.
const sources = new Map();
const typedValues = new WeakMap();
const codeRows = new Map(); // the element around a code's boxes, with their label

const isBox = (field) =>
  field.localName === "input" && takesText(field) && (field.maxLength === 1 || (field.offsetWidth > 0 && field.offsetWidth <= WIDEST_BOX));
const ownText = (element) =>
  [...element.childNodes, ...(element.shadowRoot?.childNodes ?? [])]
    .filter(({ nodeType }) => nodeType === Node.TEXT_NODE).map(({ data }) => data).join("").trim();

function homeOf(field) {
  let levels = 0;
  return closest(field, (outer) => outer.localName === "form" || outer === document.body || ++levels > 3) ?? field;
}

const identityOf = ({ name, id }) => `${name} ${id}`;

function sourceOf(field, value, innocent) {
  const home = homeOf(field);
  const buttons = [...home.querySelectorAll("button, [role=button], input[type=submit]")];
  return { value, home, buttons, innocent: new Set(innocent), identity: identityOf(field) };
}

function textNodesIn(roots) {
  const nodes = [];
  for (const root of roots) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) if (walker.currentNode.data.trim()) nodes.push(walker.currentNode);
  }
  return nodes;
}

const elementAround = (node) => node.parentElement ?? node.parentNode.host;

// The smallest elements whose text passes the test, also if it runs over several nodes.
export function elementsShowing(roots, shows) {
  const found = [];
  const visit = (element) => {
    const inner = childElements(element).filter((child) => shows(child.textContent));
    const own = [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && shows(node.data));
    if (own || !inner.length) found.push(element instanceof ShadowRoot ? element.host : element);
    inner.forEach(visit);
  };
  const tops = roots.map((root) => (root === document ? root.documentElement : root));
  tops.filter((top) => top && shows(top.textContent)).forEach(visit);
  return found.filter(({ localName }) => !UNDRAWN.has(localName)).map((each) => each.closest("select") ?? each);
}

function rowAround(field, fields) {
  const boxes = isBox(field) ? fields.filter(isBox) : [];
  const hasRow = (outer) => boxes.filter((box) => contains(outer, box)).length >= FEWEST_BOXES;
  return boxes.length >= FEWEST_BOXES ? closest(field, hasRow) : null;
}

// Notes that a code is about to be typed into the field, and so into the boxes beside it.
export function concealCode(field, label, { roots, fields }) {
  const row = rowAround(field, fields);
  if (row) codeRows.set(row, label);
  concealedFields.set(field, { label });
  if (row || sources.has(field)) return;
  const short = textNodesIn(roots).filter(({ data }) => data.trim().length <= LONGEST_CODE).map(elementAround);
  sources.set(field, sourceOf(field, "", short.filter((each) => !echoes.has(each))));
}

// What the code's field holds, or all the boxes of its row.
export function codeAround(field, fields) {
  const row = rowAround(field, fields);
  return row ? fields.filter((each) => isBox(each) && contains(row, each)).map(({ value }) => value).join("") : field.value;
}

export const noteTypedInto = (field) => void typedValues.set(field, field.value);

// Marks the boxes of a code, also those that the page has drawn anew.
function noteCodeBoxes(fields, codes) {
  const digits = fields.filter(({ value }) => value.length === 1);
  for (const code of codes) {
    const at = digits.map(({ value }) => value).join("").indexOf(code);
    for (const box of at < 0 ? [] : digits.slice(at, at + code.length)) {
      if (!concealedFields.has(box)) concealedFields.set(box, { label: DOTS });
    }
  }
  for (const [row, label] of codeRows) {
    if (!row.isConnected) codeRows.delete(row);
    for (const box of fields) if (!concealedFields.has(box) && contains(row, box) && isBox(box)) concealedFields.set(box, { label });
  }
}

// Returns whether a source has another value.
function noteSources({ roots, fields }) {
  let changed = false;
  for (const field of fields) {
    const [{ value }, known] = [field, sources.get(field)];
    if (!value || known?.value === value || !(holdsCode(field) ? known : isMasked(field))) continue;
    changed = true;
    if (holdsCode(field)) {
      known.value = value;
      continue;
    }
    const had = textNodesIn(roots).filter(({ data }) => data.includes(value)).map(elementAround);
    const innocent = [...had.filter((each) => !echoes.has(each)), ...fields.filter((each) => each.value === value && !isMasked(each))];
    sources.set(field, sourceOf(field, value, innocent));
  }
  return changed;
}

// Once the form has gone, the same word is more likely the name of who signed in.
function mayRepeat(field, { home, buttons, innocent }, element) {
  if (innocent.has(element)) return false;
  if (holdsCode(field)) return field.checkVisibility() && contains(home, element);
  if (field.checkVisibility()) return true;
  return contains(home, element) && (takesText(element) || !buttons.length || buttons.some((each) => each.checkVisibility()));
}

// A field that the page has filled from a password field is one too, as after "Show password".
function noteCopies(fields) {
  for (const [source, about] of sources) {
    const isCopy = (field) => field.value === about.value && typedValues.get(field) !== field.value;
    for (const field of about.value ? fields.filter(isCopy) : []) {
      if (field === source || !mayRepeat(source, about, field)) continue;
      if (!holdsCode(source)) noteMasked(field);
      else if (!concealedFields.has(field)) concealedFields.set(field, concealedFields.get(source));
    }
  }
}

// The part of the text that repeats the source, if any.
function repeatedIn(text, source, { value, innocent }) {
  if (holdsCode(source)) return value.includes(text.replace(/[\s-]/g, "") || "\0") ? text : null;
  // With the same word as the user's name, "No such user as admin" is about the name.
  const isAlsoName = [...innocent].some((each) => each.value === value && takesText(each));
  if (text === value || value.length <= 3 || isAlsoName) return text === value ? value : null;
  const at = text.indexOf(value);
  return at >= 0 && !/[\p{L}\p{N}]/u.test((text[at - 1] ?? "") + (text[at + value.length] ?? "")) ? value : null;
}

export function noteEchoes(roots, isTelling) {
  for (const [element, { text }] of echoes) if (!element.isConnected || ownText(element) !== text) echoes.delete(element);
  const filled = [...sources].filter(([field, { value }]) => value && (holdsCode(field) || !isTelling(value)));
  for (const node of filled.length ? textNodesIn(roots) : []) {
    const element = elementAround(node);
    for (const [source, about] of UNDRAWN.has(element.localName) ? [] : filled) {
      const secret = repeatedIn(node.data.trim(), source, about);
      if (secret && mayRepeat(source, about, element)) echoes.set(element, { text: ownText(element), secret });
    }
  }
}

// A framework can empty a field and use it for the next screen's search.
function forgetReusedFields() {
  for (const [field, { value, identity }] of sources) {
    if (!value || field.value || identityOf(field) === identity) continue;
    sources.delete(field);
    concealedFields.delete(field);
    forgetMasked(field);
  }
}

// Brings the marks of fields up to date. Returns whether the page's text must be looked at again.
export function noteFields(page, codes) {
  forgetReusedFields();
  for (const field of page.fields) {
    if (field.type === "text" && field.value && NAMED_PASSWORD.test(`${field.name} ${field.id}`)) noteMasked(field);
  }
  noteCodeBoxes(page.fields, codes);
  noteCopies(page.fields);
  return noteSources(page);
}

// Call it after a sweep, in which what took a field's place has been found.
export function forgetRemovedFields() {
  for (const field of sources.keys()) if (!field.isConnected) sources.delete(field);
}

export const hasSecretField = () => codeRows.size > 0 || [...sources.keys()].some((field) => field.value);

export function showsSecret(field, isTelling) {
  if (!field.value || field.type === "password") return false;
  const { label, word } = concealedFields.get(field) ?? {};
  return (label && field.value.includes(word ?? "")) || isMasked(field) || isTelling(field.value) || fieldKind(field) === "card";
}

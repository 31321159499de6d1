// What the page holds of secrets, so that it is read with a label in their place. covers.js keeps this up to date.

export const COVER_MARK = "data-pilothouse-cover";
export const DOTS = "••••••••";

// Fields that a secret was typed into, each with `{ label, word }`. One with no word holds a one-time code.
export const concealedFields = new WeakMap();
export const holdsCode = (field) => concealedFields.has(field) && !concealedFields.get(field).word;

// Elements whose text repeats a password field or a code's field, each with `{ text, secret }`.
export const echoes = new Map();

export function concealedValue(field, value) {
  const { label, word } = concealedFields.get(field) ?? {};
  if (!label || !value) return value;
  if (word) return value.replaceAll(word, () => label);
  return value.length === 1 ? "•" : label;
}

const withoutEcho = (text, { secret }) => text.replaceAll(secret, secret.length === 1 ? "•" : DOTS);

export function readableText(node) {
  const echo = echoes.size && echoes.get(node.parentElement ?? node.parentNode?.host);
  return echo ? withoutEcho(node.data, echo) : node.data;
}

// For text that the browser has put together. A code's digits are left to Python, which knows them as a sequence.
export const withoutEchoes = (text) =>
  [...echoes.values()].filter(({ secret }) => secret.length > 3).reduce(withoutEcho, text);

// The element's markup with neither our marks nor what they cover.
export function readableMarkup(element, valueShownBy) {
  if (!element.querySelector(`[${COVER_MARK}]`) && !echoes.has(element)) return element.innerHTML;
  const copy = document.implementation.createHTMLDocument().importNode(element, true);
  const [parts, copies] = [element, copy].map((top) => [top, ...top.querySelectorAll("*")]);
  for (const [at, part] of parts.entries()) {
    if (!part.hasAttribute(COVER_MARK)) continue;
    copies[at].removeAttribute(COVER_MARK);
    if (part.localName === "input" && part.defaultValue) copies[at].setAttribute("value", valueShownBy(part));
    for (const node of echoes.has(part) ? copies[at].childNodes : []) {
      if (node.nodeType === Node.TEXT_NODE) node.data = withoutEcho(node.data, echoes.get(part));
    }
  }
  return copy.innerHTML;
}

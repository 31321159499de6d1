// Finds elements by ref, by CSS, or by what a reader sees.
import { Refusal, contains, elementAt, focusedElement, hold } from "./dom.js";
import { isFrame, isVisible, queryAll, squeeze } from "./dom.js";
import { authoredName, nameOf } from "./names.js";
import { anyRole, isField } from "./roles.js";
import { controlsOn, read, unchangedReading } from "./scan_cache.js";

export const childFrames = (salt) =>
  controlsOn(salt).flatMap(({ role, element, ref }) => (role === "frame" ? [{ handle: hold(element), salt: ref }] : []));

const located = (element) => ({ handle: hold(element), is_field: isField(element) });

export function byRef(salt, ref) {
  const unchanged = unchangedReading(salt);
  const control = unchanged?.byRef.has(ref) ? unchanged.resolve(ref, { isUnchanged: true }) : read(salt).resolve(ref);
  return control ? [located(control.element)] : [];
}

function byCss(selector) {
  try {
    return queryAll(selector);
  } catch (error) {
    if (error.name !== "SyntaxError") throw error;
    throw new Refusal("That is neither a ref nor a valid CSS selector. To match text, use `find text`.", "bad_selector");
  }
}

// An exact match beats a partial one, so that "Save" is not ambiguous beside "Save as".
function bestMatches(elements, textOf, wanted, exact) {
  const texts = elements.map((element) => squeeze(textOf(element) ?? ""));
  const lower = squeeze(wanted).toLowerCase();
  const tests = [(text) => text === squeeze(wanted)];
  if (!exact) tests.push((text) => text.toLowerCase() === lower, (text) => text.toLowerCase().includes(lower));
  for (const test of tests) {
    const found = elements.filter((_, index) => test(texts[index]));
    if (found.length) return found;
  }
  return [];
}

function byText(wanted, exact) {
  const showsValue = ({ localName, type }) => localName === "input" && (type === "submit" || type === "button");
  const textOf = (element) => (showsValue(element) ? element.value : (element.innerText ?? element.textContent));
  const word = squeeze(wanted).toLowerCase().split(" ")[0];
  const holders = queryAll("*").filter(
    (element) => `${element.value ?? ""}${element.textContent}`.toLowerCase().includes(word) && isVisible(element),
  );
  const found = bestMatches(holders, textOf, wanted, exact);
  return found.filter((outer, index) => !(found[index + 1] && contains(outer, found[index + 1])));
}

const isShown = (element) => isVisible(element) || [...(element.labels ?? [])].some(isVisible);

function matching({ by, value, name, exact }) {
  if (by === "css") return byCss(value);
  if (by === "text") return byText(value, exact);
  if (by === "testid") return queryAll("[data-testid]").filter(({ dataset }) => dataset.testid === value);
  if (by === "placeholder") {
    return bestMatches(queryAll("[placeholder]").filter(isShown), (field) => field.placeholder, value, exact);
  }
  if (by === "label") {
    const labelled = queryAll("input, select, textarea, button, [aria-label], [aria-labelledby]").filter(isShown);
    return bestMatches(labelled, (field) => authoredName(field, field.labels ?? []), value, exact);
  }
  const withRole = queryAll("*").filter((element) => anyRole(element) === value && isShown(element));
  return name === null ? withRole : bestMatches(withRole, nameOf, name, exact);
}

export function byQuery(query) {
  const found = matching(query);
  if (query.nth !== null) return [found.at(query.nth)].filter(Boolean).map(located);
  const visible = found.length > 1 ? found.filter(isShown) : found;
  return (visible.length ? visible : found).map(located);
}

export const countMatches = (selector) => byCss(selector).length;

function reach(element, x = 0, y = 0) {
  if (!element) return null;
  if (!isFrame(element)) return { handle: hold(element), frame: false };
  const { left, top, scale } = contentOrigin(element);
  return { handle: hold(element), frame: true, x: (x - left) / scale, y: (y - top) / scale };
}

export const atPoint = (x, y) => reach(elementAt(x, y), x, y);
export const atFocus = () => reach(focusedElement() ?? document.documentElement);

export function contentOrigin(frame) {
  const rect = frame.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const scale = rect.width / frame.offsetWidth || 1;
  return {
    left: rect.left + (frame.clientLeft + Number.parseFloat(paddingLeft)) * scale,
    top: rect.top + (frame.clientTop + Number.parseFloat(paddingTop)) * scale,
    scale,
  };
}

export const linkedOrigins = () => [...new Set(queryAll("a[href]").map(({ origin }) => origin).filter(Boolean))];

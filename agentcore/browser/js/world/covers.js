// Covers secrets in the page itself, before each frame is drawn, so that no picture of it can show one. Only the style
// of an element changes: the page keeps its values. Nothing here runs until Python calls `keepCovered`.
import { COVER_MARK, concealedFields, echoes } from "./concealed.js";
import { allRoots, elementOf, focusedElement } from "./dom.js";
import { isMasked, takesText } from "./roles.js";
import { codeAround, concealCode, elementsShowing, forgetRemovedFields, hasSecretField } from "./secret_places.js";
import { noteEchoes, noteFields, noteTypedInto, showsSecret } from "./secret_places.js";

// In a layer, `!important` beats that of the page's style sheets. Text is not turned into dots, since the page would
// read those from `innerText`. It keeps its `color`, or a snapshot would take it for hidden, and it gets letters of one
// width, which tell only its length.
const COVER_STYLE = `@layer {
  [${COVER_MARK}], [${COVER_MARK}] *, [${COVER_MARK}]::before, [${COVER_MARK}]::after {
    -webkit-text-fill-color: transparent !important; fill: #1f2937 !important;
    -webkit-text-stroke-width: 0 !important; text-shadow: none !important; stroke: none !important;
    background: #1f2937 !important; transition: none !important;
  }
  [${COVER_MARK}]:not(input, textarea), [${COVER_MARK}] * { font-family: monospace !important; }
  [${COVER_MARK}]::selection, [${COVER_MARK}] *::selection {
    color: transparent !important; -webkit-text-fill-color: transparent !important;
  }
  [${COVER_MARK}]:is(svg *) { fill: transparent !important; }
  [${COVER_MARK}]:is(input, textarea) {
    -webkit-text-security: disc !important; color: #fff !important; -webkit-text-fill-color: #fff !important;
  }
}`;
const ALERT_MS = 5000; // after input or a new secret
const ANSWER_MS = 1000; // after an answer from the network
const RESTING_MS = 200;
const COVERED_CHANGES = { subtree: true, childList: true, characterData: true, attributeFilter: [COVER_MARK, "type", "name", "id"] };

let toCover = null; // `{ texts, codes, watched }`
let coverSheet = null;
let coveredElements = new Set();
let pageParts = { roots: [], fields: [] };
let tellingElements = [];
let textHasChanged = true;
let marksHaveChanged = false;
let sweptValues = [];
let sweepIsDue = false;
let alertUntil = 0;
let restingTimer = 0;

const changesToCover = new MutationObserver((records) => {
  noteChanges(records);
  sweepBeforeNextFrame();
});
// It reports after the page's animation callbacks, and before the frame is drawn.
const lastBeforeDrawing = new ResizeObserver(() => sweepSecrets());

function noteChanges(records) {
  marksHaveChanged ||= records.length > 0;
  textHasChanged ||= records.some(({ type }) => type !== "attributes");
}

function isTellingText(text) {
  const lower = text.toLowerCase();
  if (toCover.texts.some((wanted) => lower.includes(wanted))) return true;
  const compact = toCover.codes.length ? text.replace(/[\s-]+/g, "") : "";
  return toCover.codes.some((code) => compact.includes(code));
}

export const tellsSecret = (text) => toCover !== null && isTellingText(text);

function readParts() {
  const roots = allRoots();
  for (const root of roots) changesToCover.observe(root, COVERED_CHANGES);
  return { roots, fields: roots.flatMap((root) => [...root.querySelectorAll("input, textarea")]).filter(isTextField) };
}

const isTextField = (field) => field.type !== "hidden" && takesText(field);

function markCovered(elements) {
  for (const element of coveredElements.difference(elements)) element.removeAttribute(COVER_MARK);
  for (const element of elements) {
    if (!element.hasAttribute(COVER_MARK)) element.setAttribute(COVER_MARK, "");
    const sheets = element.getRootNode().adoptedStyleSheets;
    if (sheets && !sheets.includes(coverSheet)) sheets.push(coverSheet);
  }
  coveredElements = elements;
}

const valuesAreAsSwept = () => pageParts.fields.every(({ value }, at) => value === sweptValues[at]);

export function sweepSecrets() {
  if (!toCover) return;
  noteChanges(changesToCover.takeRecords());
  markCovered(!textHasChanged && !marksHaveChanged && valuesAreAsSwept() ? coveredElements : findCovered());
  changesToCover.takeRecords();
}

function findCovered() {
  if (textHasChanged) {
    pageParts = readParts();
    tellingElements = elementsShowing(pageParts.roots, isTellingText);
  }
  if (noteFields(pageParts, toCover.codes) || textHasChanged) noteEchoes(pageParts.roots, isTellingText);
  forgetRemovedFields();
  [textHasChanged, marksHaveChanged, sweptValues] = [false, false, pageParts.fields.map(({ value }) => value)];
  const fields = pageParts.fields.filter((field) => showsSecret(field, isTellingText));
  return new Set([...tellingElements, ...echoes.keys(), ...fields]);
}

// No event tells when a script sets a field's value, so fields are looked at in every frame while the page may be
// reacting to something. That makes the browser draw without end, so a page at rest is looked at by a timer.
function keepLooking() {
  clearTimeout(restingTimer);
  if (!hasSecretField() && !(toCover.watched && pageParts.fields.length)) return;
  if (performance.now() < alertUntil) sweepBeforeNextFrame();
  else restingTimer = setTimeout(() => (valuesAreAsSwept() ? keepLooking() : stayAlert(0)), RESTING_MS);
}

function stayAlert(ms) {
  alertUntil = Math.max(alertUntil, performance.now() + ms);
  sweepBeforeNextFrame();
}

function sweepBeforeNextFrame() {
  if (sweepIsDue) return;
  sweepIsDue = true;
  requestAnimationFrame(() => {
    sweepIsDue = false;
    sweepSecrets();
    lastBeforeDrawing.disconnect();
    if (document.documentElement) lastBeforeDrawing.observe(document.documentElement);
    keepLooking();
  });
}

function startCovering() {
  coverSheet = new CSSStyleSheet();
  coverSheet.replaceSync(COVER_STYLE);
  addEventListener("input", (event) => {
    if (event.isTrusted && focusedElement()) noteTypedInto(focusedElement());
    sweepSecrets();
    stayAlert(ALERT_MS);
  }, true);
  addEventListener("click", () => {
    textHasChanged = true; // a new shadow root is no mutation
  }, true);
  for (const type of ["click", "pointerdown", "pointerup", "pointerover", "keydown", "focusin", "focusout"]) {
    addEventListener(type, () => stayAlert(ALERT_MS), true);
  }
  new PerformanceObserver(() => stayAlert(ANSWER_MS)).observe({ type: "resource" });
}

// Returns the time, and whether something was covered just now, which earlier frames may show.
function keepCovered(wanted) {
  if (!toCover) startCovering();
  const before = coveredElements;
  [toCover, textHasChanged] = [wanted, true];
  sweepSecrets();
  stayAlert(ALERT_MS);
  return { now: Date.now() / 1000, found: coveredElements.difference(before).size > 0 };
}

// Notes that a secret is about to be typed into the field, or at the focus. Returns the code that is there already.
function concealField(handle, label, word) {
  const field = handle === null ? focusedElement() : elementOf(handle);
  if (!field || !isTextField(field)) return "";
  marksHaveChanged = true;
  if (word) {
    if (!isMasked(field)) concealedFields.set(field, { label, word });
    return "";
  }
  if (field.localName !== "input") return "";
  const parts = readParts();
  concealCode(field, label, parts);
  return codeAround(field, parts.fields);
}

function coveredBoxes() {
  sweepSecrets();
  const rects = [...coveredElements].map((element) => element.getBoundingClientRect());
  return rects.filter(({ width }) => width).map(({ x, y, width, height }) => ({ x, y, width, height }));
}

// A frame has been handed to the compositor once the one after the next begins.
async function untilDrawn() {
  const frame = () => new Promise(requestAnimationFrame);
  await frame().then(frame).then(frame);
}

// Before "Show password" can hide what they are.
addEventListener("pointerdown", () => document.querySelectorAll("input[type=password]").forEach(isMasked), true);

export const coverCalls = {
  concealField, coveredBoxes, keepCovered, untilDrawn,
  coversAny: () => coveredElements.size > 0,
  isConcealed: (handle) => concealedFields.has(elementOf(handle)) && coveredElements.has(elementOf(handle)),
};

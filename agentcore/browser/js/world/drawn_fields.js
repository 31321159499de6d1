// Finds the fields whose real element is transparent, clipped or tiny, and the element that is drawn for each.
import { elementAt, parentOf, squeeze } from "./dom.js";
import { hasDrawnTwin } from "./names.js";
import { controlRole, isField } from "./roles.js";
import { styleSheetFacts } from "./style_rules.js";
import { isClippedAway } from "./visibility.js";

const FIELD_SELECTORS = ["input", "select", "textarea", "div[role=textbox]"];
const DRAWN_BY_LABEL = new Set(["checkbox", "radio", "file"]);
const DRAWN_IN_PLACE = new Set([...DRAWN_BY_LABEL, "range", "select-one", "select-multiple", "color", "date", "time"]);
const NEVER_A_DRAWING = new Set(["html", "body", "main", "form", "dialog", "tr", "ul", "table"]);
const DEEPEST_FIELD = 4;
const TALLEST_TICK = 80;
const TALLEST_CHOOSER = 200;
const TALLEST_LINE = 30;
const NARROW_FIELD = 20;
const PARTS_TO_ASK = 60;
const SEEN = { visibilityProperty: true, opacityProperty: true };

// By its own position, and not because its pane has scrolled.
const isMovedOffPage = (element, { right, bottom }) =>
  (right < 0 || bottom < 0) && Math.min(element.offsetLeft, element.offsetTop) < -500;

function takesUpRoom(element) {
  const rect = element.getBoundingClientRect();
  return rect.width > 3 && rect.height > 3 && !isMovedOffPage(element, rect) && !isClippedAway(element, 1);
}

function isOutOfSight(field, labels, notes) {
  const rect = field.getBoundingClientRect();
  if (rect.width <= 1 || rect.height <= 1 || isMovedOffPage(field, rect)) return true;
  // Monaco's field grows with its text, behind the drawn lines.
  if (field.localName !== "input" && getComputedStyle(field).zIndex < 0) return true;
  if (labels && DRAWN_BY_LABEL.has(field.type)) return rect.right <= 0 || isClippedAway(field);
  const wrapper = field.parentNode;
  const isSuspect = notes.has(field) || notes.has(wrapper) || notes.has(wrapper.parentNode);
  return (isSuspect || (styleSheetFacts.hasUnread && wrapper.clientWidth === 1)) && isClippedAway(field);
}

// The ancestors that may be drawn for the field, the nearest first. Hidden ones with words hide the field too.
function framesAround(field) {
  const frames = [];
  let outer = parentOf(field);
  for (let level = 0; outer && level < DEEPEST_FIELD && !NEVER_A_DRAWING.has(outer.localName); level++) {
    if (controlRole(outer) || getComputedStyle(outer).opacity === "0") break;
    if (takesUpRoom(outer)) frames.push(outer);
    else if (isClippedAway(outer, 1) && outer.textContent.trim() !== field.textContent.trim()) break;
    outer = parentOf(outer);
  }
  return frames;
}

const isAloneIn = (frame, field) =>
  [...frame.querySelectorAll("input, select, textarea")].every((other) =>
    other === field || other.ariaHidden === "true" || other.tabIndex < 0 || !other.checkVisibility());

function isOutlined(element) {
  const { borderLeftWidth, borderBottomWidth, boxShadow, backgroundColor } = getComputedStyle(element);
  return borderLeftWidth !== "0px" || borderBottomWidth !== "0px" || boxShadow !== "none" || !/^rgba.*, 0\)$/.test(backgroundColor);
}

// The box of a searchable list, whose choice is drawn beside or under its field.
function chooserAround(field) {
  const frames = framesAround(field).filter((frame) => frame.offsetHeight <= TALLEST_CHOOSER && isAloneIn(frame, field));
  return frames.find(isOutlined) ?? frames.find((frame) => frame.textContent.trim() && !frame.querySelector("label"));
}

// The box of an editor. Without a sign of one, a concealed text field is a trap for robots.
function editorAround(field) {
  const showsCaret = (part) => !isField(part) && getComputedStyle(part).cursor === "text";
  const frames = framesAround(field);
  const typedIn = frames.find((frame) =>
    (field.localName !== "input" || isAloneIn(frame, field)) &&
    [frame, ...frame.querySelectorAll("div, span, pre")].slice(0, PARTS_TO_ASK).some(showsCaret));
  const isFramed = (frame) => isAloneIn(frame, field) && !frame.querySelector("button, a[href]") && isOutlined(frame);
  return typedIn ?? (field.getBoundingClientRect().right > 0 ? frames.slice(0, 2).find(isFramed) : null);
}

// One transparent field for a code, over the boxes that are drawn for its digits.
function liesOverDigits(field) {
  const { x, y, width, height } = field.getBoundingClientRect();
  if (field.autocomplete === "one-time-code") return true;
  const floats = getComputedStyle(field).position === "absolute" && field.offsetParent !== document.body;
  return floats && elementAt(x + width / 2, y + height / 2) === field;
}

function fillsItsWrapper(field) {
  const [wrapper] = framesAround(field);
  const fits = (size) => wrapper[size] <= field[size] + 12;
  return wrapper === field.parentElement && fits("offsetHeight") && fits("offsetWidth") && isAloneIn(wrapper, field);
}

function drawingOfField(field, labels) {
  const label = DRAWN_BY_LABEL.has(field.type) && labels?.find((each) => !isClippedAway(each, 1));
  const isForScripts = field.ariaHidden === "true";
  if ((isForScripts || field.localName === "select") && hasDrawnTwin(field)) return null;
  if (label) return label;
  if (!field.checkVisibility({ visibilityProperty: true })) return null;
  const isInPlace = takesUpRoom(field) && !isClippedAway(field);
  if (DRAWN_IN_PLACE.has(field.type)) {
    if (isInPlace && isForScripts && !labels) return null;
    if (isInPlace) return field.localName === "select" && fillsItsWrapper(field) ? field.parentElement : field;
    if (isForScripts || (field.tabIndex < 0 && !labels)) return null;
    const isItsOwn = (frame) => isAloneIn(frame, field) && (field.type === "file" || frame.offsetHeight <= TALLEST_TICK);
    const beside = field.nextElementSibling;
    const [frame] = framesAround(field);
    if (frame && isItsOwn(frame)) return frame;
    return beside && !controlRole(beside) && takesUpRoom(beside) && isItsOwn(beside) && !beside.textContent.trim() ? beside : null;
  }
  if (isForScripts || (field.tabIndex < 0 && isField(field))) return null;
  if (controlRole(field) === "combobox" || field.ariaHasPopup === "listbox") return chooserAround(field);
  return isInPlace && field.localName === "input" && liesOverDigits(field) ? field : editorAround(field);
}

// A searchable list may keep its field in sight, but narrow, or lying over the choice.
function sharesItsBox(field) {
  if (field.getAttribute("role") !== "combobox" || field.localName !== "input") return false;
  const floats = (element) => element && getComputedStyle(element).position === "absolute";
  return !isOutlined(field) && (field.offsetWidth <= NARROW_FIELD || !field.value && (floats(field) || floats(field.parentElement)
    || getComputedStyle(field).gridArea !== "auto"));
}

export function noteDrawnFields(root, labelsByField, notes) {
  for (const selector of FIELD_SELECTORS) {
    for (const field of root.querySelectorAll(selector)) {
      const labels = labelsByField.get(field);
      const isSeen = field.checkVisibility(SEEN);
      if (!isSeen && !labels && !field.checkVisibility()) continue;
      const isConcealedField = !isSeen || isOutOfSight(field, labels, notes);
      const drawing = isConcealedField ? drawingOfField(field, labels) : sharesItsBox(field) && chooserAround(field);
      if (!drawing || notes.get(drawing)?.draws) continue;
      notes.add(drawing, { draws: field });
      if (drawing !== field) notes.add(field, { isDrawn: true });
    }
  }
}

// An empty date field hides its segments behind its label until it has the focus.
export const holdsDateSegments = (element) =>
  element.parentElement?.role === "group" && element.querySelector("[role=spinbutton][contenteditable]") !== null;

function isPlaceholder({ box }, drawing) {
  for (let inner = box; inner && inner !== drawing; inner = inner.parent) {
    if (/placeholder/i.test(`${inner.element.getAttribute("class")} ${inner.element.getAttribute("id")}`)) return true;
  }
  return false;
}

// Splits the lines of text in a drawing into the value that they show, which may be only a part, and a placeholder.
export function textOfDrawing({ role, box }, lines) {
  const texts = lines.filter((line) => !line.role && /[^\s\u200b×✕▼▾]/.test(line.text));
  const hints = texts.filter((line) => isPlaceholder(line, box));
  let shown = texts.filter((line) => !hints.includes(line));
  if (role !== "combobox" && shown.some((line) => line.box.cursor === "text")) {
    // An editor's lines are not in order once it has scrolled, and their numbers stand beside them.
    const top = (line) => line.box.element.getBoundingClientRect().top;
    shown = shown.filter((line) => line.box.cursor === "text").sort((a, b) => top(a) - top(b));
  }
  let isPart = false;
  for (let inner = role === "combobox" ? null : shown[0]?.box; inner && inner !== box; inner = inner.parent) {
    isPart ||= inner.element.offsetHeight > box.element.offsetHeight + TALLEST_LINE;
  }
  return {
    isPart,
    value: shown.map(({ text }) => text).join(role === "combobox" ? ", " : "\n"),
    placeholder: squeeze(hints.map(({ text }) => text).join(" ")),
  };
}

// The text that a field shows, and where it is drawn. No range reaches into a field, so its font is measured instead.
import { concealedFields } from "./concealed.js";
import { fieldKind, isMasked, takesText } from "./roles.js";

const LINE_PIECES = /\n|[^\S\n]+|[\u3000-\u9fff]|[^\s\u3000-\u9fff-]+-*|-+/gu; // a line may break after each
const DAY = { year: "numeric", month: "2-digit", day: "2-digit" };
const TIME = { hour: "2-digit", minute: "2-digit" };
const DATE_FORMATS = { date: DAY, time: TIME, "datetime-local": { ...DAY, ...TIME }, month: { year: "numeric", month: "long" }, week: {} };

// As the browser writes it in the field.
function dateInField({ type, valueAsNumber, valueAsDate, value }) {
  if (type === "week") return value.replace(/(\d+)-W(\d+)/, "Week $2, $1");
  const second = /:\d\d:/.test(value) ? "2-digit" : undefined;
  return (valueAsDate ?? new Date(valueAsNumber)).toLocaleString(undefined, { ...DATE_FORMATS[type], second, timeZone: "UTC" });
}

// Empty for a password, a code or card details.
export function textInField(field) {
  if (field.localName === "option") return field.label;
  if (field.localName === "select") return field.selectedOptions[0]?.label ?? "";
  if (/^(button|submit|reset)$/.test(field.type)) return field.value;
  if (Object.hasOwn(DATE_FORMATS, field.type) && field.value && !/\bcc-/.test(field.autocomplete)) {
    return concealedFields.has(field) ? "" : dateInField(field);
  }
  if (field.type === "hidden" || !takesText(field)) return "";
  if (!field.value) return field.placeholder;
  return isMasked(field) || concealedFields.has(field) || /^(code|card)$/.test(fieldKind(field)) ? "" : field.value;
}

// The offsets at which the lines of a text area start.
function lineStartsIn(text, room, widthOf) {
  const starts = [0];
  let used = 0;
  const place = (piece, at) => {
    const width = widthOf(piece, piece.trim() ? 0 : used);
    if (used && used + width > room && piece.trim()) [starts[starts.length], used] = [at, 0];
    used += width;
  };
  for (const { 0: piece, index } of text.matchAll(LINE_PIECES)) {
    if (piece === "\n") [starts[starts.length], used] = [index + 1, 0];
    else if (widthOf(piece) <= room) place(piece, index);
    else {
      used &&= Infinity; // a word that is longer than a line starts a new one
      for (const letter of piece.matchAll(/./gu)) place(letter[0], index + letter.index);
    }
  }
  return starts;
}

// Returns a function that gives the rectangles of a part of the field's text, one for each line.
export function measureField(field, text) {
  const style = getComputedStyle(field);
  if (!takesText(field) || style.direction === "rtl") return () => [field.getBoundingClientRect()];
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
  if (style.letterSpacing !== "normal") pen.letterSpacing = style.letterSpacing;
  const tab = (Number(style.tabSize) || 8) * pen.measureText(" ").width;
  const widthOf = (part, from = 0) =>
    part.split("\t").reduce((x, run, at) => (at ? (Math.floor(x / tab + 0.01) + 1) * tab : x) + pen.measureText(run).width, from) - from;
  const [left, right, top, bottom] = ["Left", "Right", "Top", "Bottom"].map((side) => Number.parseFloat(style[`padding${side}`]));
  const [room, isArea] = [field.clientWidth - left - right, field.localName === "textarea"];
  const starts = isArea ? lineStartsIn(text, style.whiteSpace === "pre" ? Infinity : room, widthOf) : [0];
  const { fontBoundingBoxAscent, fontBoundingBoxDescent } = pen.measureText("");
  const usual = Number.parseFloat(style.lineHeight) || fontBoundingBoxAscent + fontBoundingBoxDescent;
  // The real height keeps a line that was broken elsewhere from adding up.
  const height = isArea && field.scrollHeight <= field.clientHeight ? usual : (field.scrollHeight - top - bottom) / starts.length;
  const share = { center: 0.5, right: 1, end: 1 }[style.textAlign] ?? 0;
  return (from, to) => {
    const { x, y } = field.getBoundingClientRect();
    const [originX, originY] = [x + field.clientLeft + left - field.scrollLeft, y + field.clientTop + top - field.scrollTop];
    const rects = [];
    for (let line = starts.findLastIndex((start) => start <= from); starts[line] < to; line++) {
      const [start, end] = [starts[line], starts[line + 1] ?? text.length];
      const indent = share && share * Math.max(0, room - widthOf(text.slice(start, end).trimEnd()));
      const [first, last] = [Math.max(from, start), Math.min(to, end)].map((at) => widthOf(text.slice(start, at)));
      rects.push(new DOMRect(originX + indent + first, originY + line * height, last - first, height));
    }
    return rects;
  };
}

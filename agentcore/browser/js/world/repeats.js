// Keeps a text from standing twice in a snapshot: once in a row or a card, and again in a control's line.
import { clip, squeeze } from "./dom.js";
import { isField } from "./roles.js";

const LONGEST_FULL_NAME = 500;
const LONE_AT = /(?<=^| )@(?= |$)/g;

const isHeader = ({ box, cells }) =>
  box.parent.kind === "thead" || cells.every(({ kind }) => kind === "th" || kind === "columnheader");

// Whether the row only lays out a form, as pairs of a label and the field that is named after it.
function isFormRow({ cells }) {
  const isPair = (label, { lines }) => {
    const [field] = lines;
    if (!field?.role || !isField(field.element) || !lines.every(({ role }) => role)) return false;
    return label.lines.length ? label.text === field.name : field.element.labels.length > 0;
  };
  return cells.length % 2 === 0 && cells.every((cell, at) => at % 2 === 0 || isPair(cells[at - 1], cell));
}

// The text lines that a control's name was made from, or cut from.
function linesInName({ name, lines }) {
  const end = lines.findIndex(({ role }) => role);
  const leading = end < 0 ? lines : lines.slice(0, end);
  const text = squeeze(leading.map((line) => line.text).join(" "));
  const isName = name && clip(text, name.length) === name;
  return isName && !leading.some(({ box }) => box.verbatim) ? { leading, text } : null;
}

export class Repeats {
  said = new Set(); // the text lines that another line says in full
  names = new Map(); // the controls that say more than their name, and what
  #isShown;

  constructor(scan, isShown) {
    this.#isShown = isShown;
    // Inner controls first, since a row's text depends on what its controls say.
    for (const control of scan.controls.toReversed()) if (control.lines && isShown(control)) this.#fold(control);
    for (const line of scan.lines) {
      if (line.cells && isFormRow(line) && line.controls.every(isShown)) this.said.add(line);
    }
  }

  #fold(control) {
    const [first] = control.lines;
    const isRow = first.cells && first.box === control.box && !control.hasAuthoredName;
    const found = isRow ? { leading: [first], text: this.textOf(first) } : linesInName(control);
    if (!found || found.text.length > LONGEST_FULL_NAME) return;
    this.names.set(control, found.text);
    for (const line of found.leading) this.said.add(line);
  }

  // A line's text. In a row, "@" stands for each control in turn. A header keeps its words, since they name the columns.
  textOf(line) {
    if (!line.cells || isHeader(line)) return line.text;
    let text = "|";
    for (const { lines } of line.cells) text += ` ${this.#cellText(lines)} |`;
    return text;
  }

  #cellText(lines) {
    let text = "";
    for (let at = 0; at < lines.length; at++) {
      const line = lines[at];
      const part = this.#partOf(line);
      if (part) text += text ? ` ${part}` : part;
      if (line.cells) at += line.controls.length; // an inner table's row has marked them already
    }
    return text;
  }

  #partOf(line) {
    if (line.cells) return line.cells.map(({ lines }) => this.#cellText(lines)).join(" ¦ ");
    if (line.role === "frame" || this.said.has(line)) return "";
    if (line.role && this.#isShown(line)) return "@";
    const text = squeeze(line.role ? line.inRow : line.text);
    return /[|@]/.test(text) ? text.replaceAll("|", "¦").replace(LONE_AT, "(at)") : text;
  }
}

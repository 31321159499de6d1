// Gathers runs of text into a scan's lines.
import { squeeze } from "./dom.js";

const isDigit = (character) => character >= "0" && character <= "9";

// The separator between digits that a reader sees apart: $19 with a raised 99 is not $1999.
function between(before, box) {
  if (box.kind === "sup" || box.style.verticalAlign === "super") return "^";
  const gaps = [before.style.marginRight, before.style.paddingRight, box.style.marginLeft, box.style.paddingLeft];
  const sizesDiffer = before.style.fontSize !== box.style.fontSize;
  return sizesDiffer || gaps.some((gap) => Number.parseFloat(gap) > 1) ? " " : "";
}

export class LineWriter {
  lines = []; // {text, box}, a row, which also has `cells` and `controls`, or a control, which has `role`
  prefix = ""; // of the next line
  inScope = true;
  #text = "";
  #firstBox = null;
  #lastBox = null;
  #digitBox = null; // of the text so far, if that ends in a digit

  write(text, box) {
    if (box.quiet) return;
    this.#firstBox ??= box;
    this.#lastBox = box;
    if (isDigit(text[0]) && this.#digitBox && this.#digitBox !== box) this.#text += between(this.#digitBox, box);
    this.#digitBox = isDigit(text[text.length - 1]) ? box : null;
    this.#text += text;
  }

  space(text = " ") {
    if (this.#firstBox) this.#text += text;
    this.#digitBox = null;
  }

  flush() {
    const box = this.#firstBox;
    if (!box) return;
    const text = box.verbatim ? this.#text.replace(/^\n+/, "").trimEnd() : squeeze(this.#text);
    if (text) {
      this.lines.push({ text, prefix: this.prefix, box, lastBox: this.#lastBox, inScope: this.inScope });
      this.prefix = "";
    }
    this.#text = "";
    this.#firstBox = this.#digitBox = null;
  }

  // Replaces the lines from `firstLine` on by what `rewrite` makes of them.
  rewrite(firstLine, rewrite) {
    this.flush();
    for (const line of rewrite(this.lines.splice(firstLine))) this.lines.push(line);
  }
}

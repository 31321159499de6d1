// Walks the page once, and collects lines in reading order and the facts that refs are made from.
import { readableText } from "./concealed.js";
import { CONTAINERS, completeControl } from "./control_lines.js";
import { cssWords } from "./css_text.js";
import { isFrame, listed, seenShadowRoots, shadowOf } from "./dom.js";
import { holdsDateSegments, noteDrawnFields } from "./drawn_fields.js";
import { areasOf, embeddedLine, hasFallbackContent, wordsOfImage } from "./embedded.js";
import { LineWriter } from "./line_writer.js";
import { looseRole, noteServedFrom, roleByListener } from "./loose_roles.js";
import { askForListeners, listenersOn } from "./mouse_targets.js";
import { hasDrawnTwin, isLineNumbers } from "./names.js";
import { NO_NOTES, Notes } from "./notes.js";
import { controlRole } from "./roles.js";
import { CELLS, GRIDS, arrangeRows, foldRow, noteCell, roleOfRow, textOfLines } from "./rows.js";
import { noteStyledElements } from "./style_rules.js";
import { escapesClip, isHiddenByGeometry, isHiddenByStyle, isLegible } from "./visibility.js";

const NO_LABELS = [];
const SKIPPED = new Set(["script", "style", "head", "template", "noscript", "datalist", "defs", "title", "desc", "area"]);
const LEAVES = new Set(["input", "select", "textarea", "video", "audio", "img", "object", "embed"]);
const RECORDS = new Set(["li", "listitem", "tr", "row", "article", "dialog", "alertdialog", "treeitem"]);
const SECTIONS = new Set(["main", "nav", "aside", "header", "footer", "section", "article", "form", "fieldset", "ul",
  "ol", "dl", "table", "dialog", "details"]);
const WRAPPERS = new Set(["span", "div", "p", "code", "pre", "em", "strong", "b", "i", "dt", "dd", "small"]);
const STRUCTURAL = new Set(["td", "th", "tr", "li", "ul", "ol", "dl", "section", "h2", "h3", "h4", "br"]);
const STRUCK = new Set(["del", "s", "strike"]);
const STYLING = new Set(["class", "style", "id"]);
const MORE_THAN_COLOUR = ":not(span), [style], [role], [tabindex], [onclick]";

const styleOf = getComputedStyle.bind(window);

// Whether to read inside an SVG: a chart has labels of its own, and an icon adds to its control's name.
const hasMoreToRead = (image, box) => image.localName === "svg" && (box.control || image.querySelector("text, g, a"));

// Whether nothing but its tag could give it a role.
function isPlain({ element, kind, cursor, parent, scrolls, listensAs, notes }) {
  if (cursor !== parent.cursor || listensAs || (scrolls && kind !== "pre")) return false;
  if (notes !== NO_NOTES && (notes.role || notes.cursor || notes.draws)) return false;
  return !element.hasAttributes() || element.getAttributeNames().every((name) => STYLING.has(name));
}

export class Scan {
  #writer = new LineWriter();
  lines = this.#writer.lines;
  controls = [];
  pieces = []; // every run of visible text
  headings = new Set(); // the indexes of the pieces that start a heading
  overlays = [];
  roots = [document];
  modal = null;
  hasInert = document.querySelector("[inert]") !== null;
  viewportHeight = innerHeight;
  #labels = new Map();
  #notes = new Notes();
  #scope;
  #heading = "";
  #dragging;
  #inCanvas = false; // where nothing has a size

  constructor(root, scope = null) {
    this.#scope = scope;
    this.#writer.inScope = !scope;
    this.#dragging = document.querySelector("[draggable=true]") !== null;
    this.#enter(document);
    this.#element(root, { depth: 0, level: 0, cursor: "auto", shown: true, start: 0, end: 0 });
    this.#writer.flush();
  }

  #enter(root) {
    askForListeners(root);
    noteServedFrom(root, this.#notes);
    noteStyledElements(root, this.#notes);
    for (const label of root.querySelectorAll("label")) {
      const field = label.control;
      if (field && (label.checkVisibility() || styleOf(label).display === "contents")) {
        this.#labels.set(field, [...(this.#labels.get(field) ?? []), label]);
      }
    }
    noteDrawnFields(root, this.#labels, this.#notes);
  }

  #text(text, box) {
    if (!/\S/.test(text)) this.#writer.space(text);
    else if (box.shown && (box.legible ??= isLegible(box))) {
      this.pieces.push({ text, plain: !box.control });
      this.#writer.write(text, box);
    }
  }

  #children(element, tag, box) {
    const shadow = shadowOf(element);
    if (shadow) {
      this.roots.push(shadow);
      seenShadowRoots.add(shadow);
      this.#enter(shadow);
    }
    if (box.notes.before) this.#generated("::before", box);
    const assigned = tag === "slot" ? element.assignedNodes() : NO_LABELS;
    if (assigned.length) for (const node of assigned) this.#node(node, box);
    else if (tag === "details" && !element.open) this.#node(element.querySelector(":scope > summary"), box);
    else if (tag === "canvas") this.#fallback(element, box);
    else this.#siblings((shadow ?? element).firstChild, box);
    if (box.notes.after) this.#generated("::after", box);
  }

  // A field is named by its label's own words, so what a style sheet adds to those, such as "required", is still text.
  #generated(part, box) {
    const isBesideName = box.quiet && box.element.closest("label")?.textContent.trim();
    this.#text(cssWords(box.element, part), isBesideName ? { ...box, quiet: false } : box);
  }

  #fallback(canvas, box) {
    if (!hasFallbackContent(canvas)) return;
    this.#inCanvas = true;
    box.control = box.parent.control;
    this.#siblings(canvas.firstChild, box);
    this.#inCanvas = false;
  }

  #siblings(first, box) {
    for (let node = first; node; node = node.nextSibling) this.#node(node, box);
  }

  #node(node, box) {
    const type = node?.nodeType;
    if (type === 3) this.#text(readableText(node), box);
    else if (type === 1) this.#element(node, box);
  }

  #element(element, parent) {
    const tag = element.localName;
    if (SKIPPED.has(tag)) return;
    const style = styleOf(element);
    const display = style.display;
    if (display === "none") return;
    const inline = display === "inline";
    const notes = this.#notes.get(element) ?? NO_NOTES;
    const box = {
      element, style, parent, notes, kind: tag, depth: parent.depth + 1, level: parent.level, cursor: style.cursor,
      shown: style.visibility === "visible", clipped: parent.clipped && !escapesClip(element, style),
      start: this.pieces.length, end: 0, control: parent.control, editing: parent.editing,
      quiet: parent.quiet, verbatim: parent.verbatim || tag === "pre", inPane: parent.inPane, scrolls: false,
      legible: undefined, record: false, nests: false, suspect: parent.suspect || notes.suspect, listensAs: "", serves: false,
      floats: false, isBelow: undefined,
    };
    if (notes.isDrawn || (notes.suspect && isHiddenByStyle(box))) return;
    // Styled tick boxes and file buttons lie transparent over what the reader sees.
    if (style.opacity === "0" && notes.draws !== element && !holdsDateSegments(element)) return;
    if (!inline && !this.#inCanvas && display !== "table-row") {
      if (isHiddenByGeometry(box, this.overlays) || (display !== "table-cell" && style.contentVisibility === "hidden")) return;
    }
    const heard = listenersOn.get(element);
    if (heard && !box.editing) box.listensAs = roleByListener(box, heard, this.#notes);
    if (box.clipped) box.shown = false;
    box.inPane ||= box.scrolls;
    const block = !inline && !display.startsWith("inline") && display !== "contents";
    const edge = block || tag === "br" || element === this.#scope;
    const writer = this.#writer;
    if (edge) writer.flush();
    else if (!inline) writer.space();
    if (element === this.#scope) writer.inScope = true;
    this.#content(element, tag, box, block);
    if (edge) writer.flush();
    else if (!inline) writer.space();
    if (element === this.#scope) writer.inScope = false;
    box.end = this.pieces.length;
  }

  #roleOf(element, tag, box) {
    // What is typed into an editor is its value. Only the widgets set into it are controls.
    if (box.editing && element.isContentEditable && box.parent.element.isContentEditable) return "";
    const role = controlRole(element, tag) || roleOfRow(box) || looseRole(box, this.#notes);
    return role || (this.#dragging && !box.control && element.hasAttribute("aria-label") && tag !== "body" ? "region" : "");
  }

  #content(element, tag, box, block) {
    const { notes } = box;
    // Most elements are bare wrappers, which need none of the checks below.
    const isWrapper = WRAPPERS.has(tag);
    const plain = (isWrapper || (STRUCTURAL.has(tag) && box.cursor !== "pointer")) && isPlain(box);
    if (isWrapper && plain) {
      // Highlighted code is a span for each word, which the browser reads faster than we can.
      const highlighted = (tag === "pre" || tag === "code") && !element.querySelector(MORE_THAN_COLOUR);
      return highlighted ? this.#text(element.innerText, box) : this.#children(element, tag, box);
    }
    if (tag === "div" && isLineNumbers(element)) return undefined;
    const writer = this.#writer;
    const kind = (box.kind = (!plain && element.getAttribute("role")) || tag);
    if (SECTIONS.has(tag)) box.level += 1;
    if (RECORDS.has(kind) || RECORDS.has(tag)) this.#startRecord(box);
    if (kind.endsWith("dialog") && (element.ariaModal === "true" || element.matches(":modal"))) this.modal = element;
    if ((tag === "embed" || tag === "object") && this.#embedded(element, box)) return undefined;
    if (isFrame(element, tag)) return box.shown && this.#control(element, "frame", box);
    if (tag === "label" && element.control) {
      if (notes.draws && box.shown) this.#control(notes.draws, controlRole(notes.draws), box, false);
      box.quiet ||= Boolean(notes.draws) || this.#isNamedByLabel(element.control);
      if (notes.draws) return this.#children(element, tag, box);
    }
    const role = !plain && box.shown && (notes.draws ? controlRole(notes.draws) : this.#roleOf(element, tag, box));
    const firstLine = this.lines.length;
    const heading = /^h[1-6]$/.test(tag);
    if (block && (heading || tag === "li")) writer.prefix = heading ? `${"#".repeat(Number(tag[1]))} ` : "- ";
    if (role) this.#control(notes.draws ?? element, role, box);
    else if (kind === "tr" || kind === "row") this.#row(element, box);
    else if (tag === "img" || (kind === "img" && !hasMoreToRead(element, box))) this.#image(element, box);
    else if (kind === "progressbar" && element.ariaValueNow) writer.write(` [progress ${element.ariaValueNow}] `, box);
    else if (tag === "progress" || tag === "meter") writer.write(` [${tag} ${element.value}/${element.max}] `, box);
    else if (STRUCK.has(tag)) this.#struck(element, tag, box);
    else if (!LEAVES.has(tag)) this.#children(element, tag, box);
    if (tag === "img" && element.useMap && box.shown) for (const area of areasOf(element)) this.#control(area, "link", box, false);
    if (block) {
      writer.flush();
      if (heading || tag === "li") writer.prefix = "";
    }
    if (heading) this.headings.add(box.start);
    if (heading || tag === "legend") this.#heading = textOfLines(this.lines, firstLine);
    if (CELLS.has(kind)) {
      writer.flush();
      noteCell(box, this.lines.slice(firstLine));
    } else if (GRIDS.has(kind)) writer.rewrite(firstLine, (lines) => arrangeRows(box, lines));
    return undefined;
  }

  #embedded(element, box) {
    const line = box.shown && embeddedLine(element);
    if (!line) return false;
    this.#writer.flush();
    this.#text(line, box);
    this.#writer.flush();
    return true;
  }

  // Marks struck-through text, such as an old price beside the new one.
  #struck(element, tag, box) {
    const isMarked = box.shown && !box.control && !element.firstElementChild && /\S/.test(element.textContent);
    if (isMarked) this.#writer.write("~~", box);
    this.#children(element, tag, box);
    if (isMarked) this.#writer.write("~~", box);
  }

  #isNamedByLabel(field) {
    if (field.hasAttribute("aria-label") || field.hasAttribute("aria-labelledby")) return false;
    const { width, height } = field.getBoundingClientRect();
    if (width > 1 && height > 1 && field.checkVisibility({ visibilityProperty: true, opacityProperty: true })) return true;
    const { isDrawn, draws } = this.#notes.get(field) ?? NO_NOTES;
    return isDrawn || draws !== null || hasDrawnTwin(field);
  }

  #startRecord(box) {
    box.record = true;
    for (let outer = box.parent; outer && !outer.nests; outer = outer.parent) outer.nests = true;
  }

  #image(element, box) {
    const text = box.shown && wordsOfImage(element, Boolean(box.control));
    if (!text) return;
    this.pieces.push({ text, plain: !box.control });
    this.#writer.write(box.control ? ` ${text} ` : ` [image: ${text}] `, box);
  }

  #row(element, box) {
    const firstLine = this.lines.length;
    box.cells = [];
    this.#children(element, element.localName, box);
    if (this.#writer.inScope) this.#writer.rewrite(firstLine, (inner) => foldRow(box, inner));
  }

  // Lists a control. `box` is its own or that of its drawing, whose content belongs to it if `readsInside`.
  #control(element, role, box, readsInside = role !== "frame") {
    this.#writer.flush();
    this.#writer.prefix = "";
    const control = {
      element, role, box, name: "", inRow: "", inScope: this.#writer.inScope, heading: this.#heading,
      start: this.pieces.length, end: 0, ref: "", follows: this.controls.at(-1),
      lines: null, // the lines inside it, if they are kept and its name may repeat them
      inCanvas: this.#inCanvas,
      isDrawn: readsInside && box.element !== element,
      drawnValue: "", // the text of its drawing, or null if that is so long that it keeps its lines
      entry: null, // the entry of a menu or a tree that it stands for, and whose states it has
      title: null, // the part of such an entry that takes the click
    };
    const index = this.controls.push(control) - 1;
    listed.add(element);
    const firstLine = this.lines.push(control);
    const tag = box.element.localName;
    if (readsInside && !LEAVES.has(tag)) {
      if (!CONTAINERS.has(role)) Object.assign(box, { control, quiet: false });
      if (role === "textbox" && element.isContentEditable) box.editing = true;
      if (box.kind === "tr" || box.kind === "row") this.#row(box.element, box);
      else this.#children(box.element, tag, box);
      this.#writer.flush();
    }
    completeControl(this, control, firstLine, index, this.#labels.get(element) ?? NO_LABELS);
  }
}

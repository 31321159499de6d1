// Walks the page once, and collects lines in reading order and the facts that refs are made from.
import { clip, elementAt, isFrame, listed, ownProperty, shadowOf, squeeze } from "./dom.js";
import { findListening, roleByListener } from "./mouse_targets.js";
import { authoredName, guessedName, hasWords } from "./names.js";
import { CHECKABLE, controlRole, isField, takesNameFromContent } from "./roles.js";
import { CELLS, GRIDS, arrangeRows, foldRow, noteCell, roleOfRow, textOfLines } from "./rows.js";
import { shownValue } from "./values.js";
import { escapesClip, findSuspects, isClippedAway, isHiddenByStyle, isLegible, isHiddenByGeometry } from "./visibility.js";

const LONGEST_NAME = 100;
const NO_LABELS = [];
const SKIPPED = new Set(["script", "style", "head", "template", "noscript", "datalist", "defs", "title", "desc"]);
const LEAVES = new Set(["input", "select", "textarea", "canvas", "video", "audio", "img", "object", "embed"]);
const RECORDS = new Set(["li", "listitem", "tr", "row", "article", "dialog", "alertdialog", "treeitem"]);
const SECTIONS = new Set(["main", "nav", "aside", "header", "footer", "section", "article", "form", "fieldset", "ul",
  "ol", "dl", "table", "dialog", "details"]);
const WRAPPERS = new Set(["span", "div", "p", "code", "pre", "em", "strong", "b", "i", "dt", "dd", "small"]);
const CONTAINERS = new Set(["scrollable", "region", "listbox", "dropzone"]);
const NESTING = new Set(["clickable", "treeitem", "menuitem"]);
const STRUCK = new Set(["del", "s", "strike"]);
const STYLING = new Set(["class", "style", "id"]);
const MORE_THAN_COLOUR = ":not(span), [style], [role], [tabindex], [onclick]";
const MORE_THAN_A_CONTROL = "a[href], button, input, select, textarea, table, code";
const HANDLERS = ["onclick", "onmousedown", "ondblclick", "onmouseover", "onmouseenter"];

const styleOf = getComputedStyle.bind(window);

// Whether to read inside an SVG: a chart has labels of its own, and an icon adds to its control's name.
const hasMoreToRead = (image, box) => image.localName === "svg" && (box.control || image.querySelector("text, g, a"));

const isDigit = (character) => character >= "0" && character <= "9";

// The separator between digits that a reader sees apart: $19 with a raised 99 is not $1999.
function between(before, box) {
  if (box.kind === "sup" || box.style.verticalAlign === "super") return "^";
  const gaps = [before.style.marginRight, before.style.paddingRight, box.style.marginLeft, box.style.paddingLeft];
  const sizesDiffer = before.style.fontSize !== box.style.fontSize;
  return sizesDiffer || gaps.some((gap) => Number.parseFloat(gap) > 1) ? " " : "";
}

export class Scan {
  lines = []; // {text, box}, a row, which also has `cells` and `controls`, or a control, which has `role`
  controls = [];
  pieces = []; // every run of visible text
  headings = new Set(); // the indexes of the pieces that start a heading
  rows = []; // the box of each row of a table or grid, with its `cells`
  overlays = [];
  roots = [document];
  modal = null;
  hasInert = document.querySelector("[inert]") !== null;
  viewportHeight = innerHeight;
  #labels = new Map();
  #suspects = new Set(); // elements that a style may hide
  #listening = new Set();
  #text = "";
  #textBox = null;
  #digitBox = null; // of the text so far, if that ends in a digit
  #prefix = "";
  #inScope;
  #scope;
  #heading = "";
  #dragging;

  constructor(root, scope = null) {
    this.#scope = scope;
    this.#inScope = !scope;
    this.#dragging = document.querySelector("[draggable=true]") !== null;
    this.#enter(document);
    findListening(this.#listening);
    this.#element(root, { depth: 0, level: 0, cursor: "auto", shown: true, start: 0, end: 0 });
    this.#flush();
  }

  #enter(root) {
    findSuspects(root, this.#suspects);
    for (const label of root.querySelectorAll("label")) {
      const field = label.control;
      if (field && label.checkVisibility()) this.#labels.set(field, [...(this.#labels.get(field) ?? []), label]);
    }
  }

  #write(text, box) {
    if (box.quiet) return;
    this.#textBox ??= box;
    if (isDigit(text[0]) && this.#digitBox && this.#digitBox !== box) this.#text += between(this.#digitBox, box);
    this.#digitBox = isDigit(text[text.length - 1]) ? box : null;
    this.#text += text;
  }

  #flush() {
    const box = this.#textBox;
    if (!box) return;
    const text = box.verbatim ? this.#text.replace(/^\n+/, "").trimEnd() : squeeze(this.#text);
    if (text) {
      this.lines.push({ text, prefix: this.#prefix, box, inScope: this.#inScope });
      this.#prefix = "";
    }
    this.#text = "";
    this.#textBox = this.#digitBox = null;
  }

  #textNode(node, box) {
    const text = node.data;
    if (!/\S/.test(text)) {
      if (this.#textBox) this.#text += text;
      this.#digitBox = null;
    } else if (box.shown && (box.legible ??= isLegible(box))) {
      this.pieces.push({ text, plain: !box.control });
      this.#write(text, box);
    }
  }

  #children(element, tag, box) {
    const shadow = shadowOf(element);
    if (shadow) {
      this.roots.push(shadow);
      this.#enter(shadow);
    }
    const assigned = tag === "slot" ? element.assignedNodes() : NO_LABELS;
    if (assigned.length) for (const node of assigned) this.#node(node, box);
    else if (tag === "details" && !element.open) this.#node(element.querySelector(":scope > summary"), box);
    else this.#siblings(tag === "form" ? ownProperty(element, "firstChild") : (shadow ?? element).firstChild, box);
  }

  #siblings(first, box) {
    for (let node = first; node; ) {
      const isForm = node instanceof HTMLFormElement;
      if (isForm) this.#element(node, box, "form");
      else this.#node(node, box);
      node = isForm ? ownProperty(node, "nextSibling") : node.nextSibling;
    }
  }

  #node(node, box) {
    const type = node?.nodeType;
    if (type === 3) this.#textNode(node, box);
    else if (type === 1) this.#element(node, box);
  }

  #element(element, parent, tag = element.localName) {
    if (SKIPPED.has(tag)) return;
    const style = styleOf(element);
    const display = style.display;
    if (display === "none") return;
    const inline = display === "inline";
    const box = {
      element, style, parent, kind: tag, depth: parent.depth + 1, level: parent.level, cursor: style.cursor,
      shown: style.visibility === "visible", clipped: parent.clipped && !escapesClip(element, style),
      start: this.pieces.length, end: 0, control: parent.control,
      quiet: parent.quiet, verbatim: parent.verbatim || tag === "pre", inPane: parent.inPane, scrolls: false,
      legible: undefined, record: false, nests: false, suspect: parent.suspect, listensAs: "",
    };
    if (this.#suspects.has(element)) {
      if (isHiddenByStyle(box)) return;
      box.suspect = true;
    }
    if (this.#listening.has(element) && (!box.control || box.control.role === "clickable")) {
      box.listensAs = roleByListener(element);
    }
    // Styled tick boxes and file buttons lie transparent over what the reader sees.
    if (style.opacity === "0" && !this.#isStandIn(element, tag)) return;
    if (!inline && (isHiddenByGeometry(box, this.overlays) || style.contentVisibility === "hidden")) return;
    if (box.clipped) box.shown = false;
    box.inPane ||= box.scrolls;
    const block = !inline && !display.startsWith("inline") && display !== "contents";
    const edge = block || tag === "br" || element === this.#scope;
    if (edge) this.#flush();
    else if (!inline) this.#textNode({ data: " " }, box);
    if (element === this.#scope) this.#inScope = true;
    this.#content(element, tag, box, block);
    if (edge) this.#flush();
    else if (!inline) this.#textNode({ data: " " }, box);
    if (element === this.#scope) this.#inScope = false;
    box.end = this.pieces.length;
  }

  #isStandIn(element, tag) {
    if (tag !== "select" && tag !== "input") return false;
    const { x, y, width, height } = element.getBoundingClientRect();
    if (width <= 1 || height <= 1) return false;
    if (tag === "select" || ["checkbox", "radio", "file", "range"].includes(element.type)) {
      return !this.#labels.has(element);
    }
    // One field for a code, over the boxes that are drawn for its digits.
    const isOnTop = styleOf(element).position === "absolute" && elementAt(x + width / 2, y + height / 2) === element;
    return element.autocomplete === "one-time-code" || (isOnTop && element.offsetParent !== document.body);
  }

  // The field that this label stands in for, because the real one is hidden and CSS draws it. Otherwise null.
  #fieldDrawnBy(label) {
    const field = label.control;
    if (!field || !["checkbox", "radio", "file"].includes(field.type)) return null;
    if (this.#labels.get(field)?.[0] !== label) return null;
    const { width, height, right } = field.getBoundingClientRect();
    const drawn = field.checkVisibility({ visibilityProperty: true, opacityProperty: true });
    return drawn && width > 1 && height > 1 && right > 0 && !isClippedAway(field) ? null : field;
  }

  #looseRole(element, tag, box) {
    if (tag === "label" && element.control) return "";
    if (tag === "html" || tag === "body") return "";
    const own = box.cursor !== box.parent.cursor;
    if (element.getAttribute("draggable") === "true" || (own && /^(grab|move)$/.test(box.cursor))) return "draggable";
    if (own && box.cursor === "pointer") return "clickable";
    if (HANDLERS.some((name) => element.hasAttribute(name))) return "clickable";
    if (element.hasAttribute("ondrop") || element.hasAttribute("ondragover")) return "dropzone";
    if (box.scrolls) {
      const hidden = Math.max(element.scrollHeight - element.clientHeight, element.scrollWidth - element.clientWidth);
      if (hidden > 20 && tag !== "pre") return "scrollable";
    }
    if (box.listensAs) return box.listensAs;
    // A menu that listens once for all its entries.
    if (tag === "li" && box.cursor === "pointer" && box.control?.role === "clickable") return "clickable";
    // Panels, tables and code take the focus only so that keys can scroll them.
    const focusable = element.hasAttribute("tabindex") && element.tabIndex >= 0 && !box.control;
    if (focusable && box.kind !== "tabpanel" && !element.querySelector(MORE_THAN_A_CONTROL)) return "clickable";
    return this.#dragging && element.hasAttribute("aria-label") && !box.control ? "region" : "";
  }

  #content(element, tag, box, block) {
    // Most elements are bare wrappers, which need none of the checks below.
    const bare = WRAPPERS.has(tag) && box.cursor === box.parent.cursor && (!box.scrolls || tag === "pre");
    if (bare && !box.listensAs && element.getAttributeNames().every((name) => STYLING.has(name))) {
      // Highlighted code is a span for each word, which the browser reads faster than we can.
      const highlighted = (tag === "pre" || tag === "code") && !element.querySelector(MORE_THAN_COLOUR);
      return highlighted ? this.#textNode({ data: element.innerText }, box) : this.#children(element, tag, box);
    }
    const kind = (box.kind = element.getAttribute("role") || tag);
    if (SECTIONS.has(tag)) box.level += 1;
    if (RECORDS.has(kind) || RECORDS.has(tag)) this.#startRecord(box);
    if (kind.endsWith("dialog") && (element.ariaModal === "true" || element.matches(":modal"))) this.modal = element;
    if (isFrame(element, tag)) return box.shown && this.#control(element, "frame", box);
    if (tag === "label" && element.control) {
      const field = box.shown && this.#fieldDrawnBy(element);
      if (field) this.#control(field, controlRole(field), box);
      box.quiet ||= Boolean(field) || this.#isNamedByLabel(element.control);
      if (field) return this.#children(element, tag, box);
    }
    const role = box.shown && (controlRole(element, tag) || roleOfRow(box) || this.#looseRole(element, tag, box));
    const label = role && tag === "input" && this.#labels.get(element)?.[0];
    if (label && this.#fieldDrawnBy(label)) return undefined;
    const firstLine = this.lines.length;
    const heading = /^h[1-6]$/.test(tag);
    if (block && (heading || tag === "li")) this.#prefix = heading ? `${"#".repeat(Number(tag[1]))} ` : "- ";
    if (role) this.#control(element, role, box);
    else if (kind === "tr" || kind === "row") this.#row(element, box);
    else if (tag === "img" || (kind === "img" && !hasMoreToRead(element, box))) this.#image(element, box);
    else if (kind === "progressbar" && element.ariaValueNow) this.#write(` [progress ${element.ariaValueNow}] `, box);
    else if (tag === "progress" || tag === "meter") this.#write(` [${tag} ${element.value}/${element.max}] `, box);
    else if (STRUCK.has(tag)) this.#struck(element, tag, box);
    else if (!LEAVES.has(tag)) this.#children(element, tag, box);
    if (block) {
      this.#flush();
      this.#prefix = heading || tag === "li" ? "" : this.#prefix;
    }
    if (heading) this.headings.add(box.start);
    if (heading || tag === "legend") this.#heading = this.#textFrom(firstLine);
    if (CELLS.has(kind)) {
      this.#flush();
      noteCell(box, this.lines.slice(firstLine));
    } else if (GRIDS.has(kind)) this.#rewrite(firstLine, (lines) => arrangeRows(box, lines));
    return undefined;
  }

  // Marks struck-through text, such as an old price beside the new one.
  #struck(element, tag, box) {
    const isMarked = box.shown && !box.control && !element.firstElementChild && /\S/.test(element.textContent);
    if (isMarked) this.#write("~~", box);
    this.#children(element, tag, box);
    if (isMarked) this.#write("~~", box);
  }

  #isNamedByLabel(field) {
    const renamed = field.hasAttribute("aria-label") || field.hasAttribute("aria-labelledby");
    const { width, height } = field.getBoundingClientRect();
    return !renamed && width > 1 && height > 1 && field.checkVisibility({ visibilityProperty: true });
  }

  #startRecord(box) {
    box.record = true;
    for (let outer = box.parent; outer && !outer.nests; outer = outer.parent) outer.nests = true;
  }

  #image(element, box) {
    const text = squeeze(element.getAttribute("alt") ?? element.getAttribute("aria-label") ?? "");
    if (!text || !box.shown) return;
    this.pieces.push({ text, plain: !box.control });
    this.#write(box.control ? ` ${text} ` : ` [image: ${text}] `, box);
  }

  #textFrom(firstLine) {
    return textOfLines(this.lines, firstLine);
  }

  // Replaces the lines from `firstLine` on by what `rewrite` makes of them.
  #rewrite(firstLine, rewrite) {
    this.#flush();
    for (const line of rewrite(this.lines.splice(firstLine))) this.lines.push(line);
  }

  #row(element, box) {
    const firstLine = this.lines.length;
    box.cells = [];
    this.rows.push(box);
    this.#children(element, element.localName, box);
    if (this.#inScope) this.#rewrite(firstLine, (inner) => foldRow(box, inner));
  }

  #control(element, role, box) {
    this.#flush();
    this.#prefix = "";
    const tag = element.localName;
    const control = {
      element, role, box, name: "", inRow: "", inScope: this.#inScope, heading: this.#heading,
      start: this.pieces.length, end: 0, ref: "", follows: this.controls.at(-1),
      lines: null, // the lines inside it, if they are kept and its name may repeat them
    };
    this.controls.push(control);
    listed.add(element);
    const firstLine = this.lines.push(control);
    const controlsBefore = this.controls.length;
    const container = CONTAINERS.has(role);
    const fromContent = !container && role !== "frame" && takesNameFromContent(element, role);
    if (box.element === element && !LEAVES.has(tag) && role !== "frame") {
      if (!container) Object.assign(box, { control, quiet: false });
      if (box.kind === "tr" || box.kind === "row") this.#row(element, box);
      else this.#children(element, tag, box);
      this.#flush();
    }
    const content = container ? "" : this.#textFrom(firstLine);
    const authored = authoredName(element, this.#labels.get(element) ?? NO_LABELS);
    const nested = this.controls.length > controlsBefore;
    const around = nested && NESTING.has(role) && this.#textAround(control, this.controls.slice(controlsBefore));
    const name = authored || around || (fromContent ? content : "");
    if (container && role !== "listbox") control.name = clip(name || this.#containerName(control), LONGEST_NAME);
    else control.name = clip(hasWords(name) ? name : guessedName(element, name), LONGEST_NAME);
    const saidByName = fromContent ? control.name.includes(content) : content.length <= LONGEST_NAME;
    if (!container && !nested && saidByName) {
      this.lines.length = firstLine;
      control.inRow = fromContent ? content : this.#valueInRow(element, role);
    } else if (fromContent && this.lines.length > firstLine) {
      control.lines = this.lines.slice(firstLine);
      control.hasAuthoredName = Boolean(authored);
    }
    const own = isField(element) && !CHECKABLE.has(role) && element.type !== "password" && element.defaultValue;
    if (own || (fromContent && !content && control.name)) this.pieces.push({ text: own || control.name, plain: false });
    control.end = this.pieces.length;
  }

  // A control's text without that of the controls in it, so that a card is not named after its buttons.
  #textAround({ start }, inner) {
    const outside = (_, at) => !inner.some((control) => control.start <= start + at && start + at < control.end);
    const text = squeeze(this.pieces.slice(start, start + LONGEST_NAME).filter(outside).map((p) => p.text).join(" "));
    return hasWords(text) ? text : "";
  }

  // Names a container by its heading, title or id. Its content changes as it scrolls or fills.
  #containerName({ element, role, start }) {
    const first = this.pieces[start];
    const titled = first?.plain && (role === "dropzone" || this.headings.has(start));
    return squeeze(titled ? first.text : (element.getAttribute("title") ?? element.getAttribute("id") ?? ""));
  }

  #valueInRow(element, role) {
    return CHECKABLE.has(role) || role === "frame" ? "" : clip(shownValue(element), LONGEST_NAME);
  }
}

// Turns a scan into the text of a snapshot.
import { isCurrentControl, isCurrentText } from "./current.js";
import { clip, contains, elementAt, elementOf, focusedElement, hold, squeeze } from "./dom.js";
import { ownLayer } from "./layers.js";
import { nameOf } from "./names.js";
import { countNodes } from "./node_count.js";
import { remember } from "./refs.js";
import { Repeats } from "./repeats.js";
import { CHECKABLE, isField, isMasked, statesOf, takesNameFromContent } from "./roles.js";
import { sortOrderAround } from "./rows.js";
import { read } from "./scan_cache.js";
import { roomIn } from "./scrolling.js";
import { valueInSnapshot } from "./values.js";

const LISTED_OPTIONS = 12;
const COMPACT_LINE = 160;
const FRAME_MARK = "\u0001";

// Cleans a page's text, so that it cannot pass for a control's line, a heading of ours or a frame's placeholder.
const sanitize = (text) => (/^[ -?A-~]*$/.test(text) ? text : sanitizeAll(text));
const sanitizeAll = (text) =>
  text
    .replace(/\p{Cc}|[\u200b\u2028\u2029\u2060\ufeff\u{e0000}-\u{e007f}]/gu, (c) => (c === "\n" || c === "\t" ? c : ""))
    .replace(/@(?=e[a-z0-9]+\s*\[)|^[ \t]*@(?=e[a-z0-9])/gimu, "(at)");
const quote = (text) => `"${sanitize(text).replaceAll('"', "'")}"`;

function scrollState(pane) {
  const room = [...roomIn(pane, "y"), ...roomIn(pane, "x")];
  return ["above", "below", "left", "right"].flatMap((side, at) => (room[at] >= 2 ? [`${room[at]}px ${side}`] : []));
}

// It draws only what is in view, so its size does not tell how much more there is.
const isRedrawnByWheel = ({ box, element }) => !box.scrolls && element.scrollHeight - element.clientHeight < 60;

// Whether its section starts far below the viewport, which spares measuring each control of a long page.
function isInSectionBelow(box, viewportHeight) {
  let section = box;
  while (!section.floats && section.parent.element && section.parent.level === section.level) section = section.parent;
  if (section.floats || section === box) return false;
  return (section.isBelow ??= section.element.getBoundingClientRect().top > 2 * viewportHeight && !section.inPane);
}

function isCovered({ box, element }, { overlays, modal, viewportHeight }) {
  if (modal && !contains(modal, element) && modal.matches(":modal")) return true;
  if (!overlays.length || isInSectionBelow(box, viewportHeight)) return false;
  const rect = box.element.getBoundingClientRect();
  if (rect.bottom < 0 || rect.top > viewportHeight) return false;
  const [x, y] = [rect.x + rect.width / 2, rect.y + rect.height / 2];
  if (!overlays.some((over) => x >= over.left && x <= over.right && y >= over.top && y <= over.bottom)) return false;
  const top = elementAt(x, y);
  if (!top || contains(box.element, top) || contains(top, box.element)) return false;
  // What a pane has scrolled out of sight is not covered, and would not be in this stack.
  const stacked = box.element.getRootNode().elementsFromPoint(x, y).includes(box.element);
  return stacked && top.closest("label")?.control !== element && !ownLayer(top, element);
}

// A searchable list shows its choice beside what is being typed. An editor's own field holds at most a part of its text.
function valueOnLine({ element, role, drawnValue }, options) {
  const own = valueInSnapshot(element, options);
  if (drawnValue === "" || isMasked(element) || (role === "textbox" && options.reads_code && own)) return own;
  if (drawnValue === null) return "";
  const drawn = drawnValue.replaceAll("\n", "\\n");
  return role === "combobox" && isField(element) && !element.readOnly && own && own !== drawn ? `${drawn}, ${own}` : drawn;
}

function controlLine(control, name, refs, options, focused) {
  const { element, role } = control;
  const parts = [`@${control.ref} [${role}] ${quote(name)}`];
  const valueless = role === "button" || role === "listbox" || CHECKABLE.has(role);
  const valued = !valueless && !takesNameFromContent(element, role);
  const value = valued || control.drawnValue || element.localName === "select" ? valueOnLine(control, options) : "";
  if (value && value !== "\u200b") parts.push(`value=${quote(value)}`);
  const states = statesOf(element, role);
  if (control.entry) states.push(...statesOf(control.entry, role).filter((state) => !states.includes(state)));
  if (isCurrentControl(control) && !states.includes("current")) states.push("current");
  parts.push(...states);
  const sorted = options.controls_only && sortOrderAround(control.box);
  if (sorted) parts.push(`sorted ${sorted}`);
  if (element === focused && valued) parts.push("focused");
  if (role === "scrollable") parts.push(isRedrawnByWheel(control) ? "by wheel" : scrollState(element).join(", "));
  else if (control.inCanvas) parts.push("keyboard only");
  else if (isCovered(control, refs.scan)) parts.push("covered");
  else if (refs.scan.hasInert && !refs.scan.modal && element.closest("[inert]")) parts.push("inert");
  if (element.localName === "select" && !options.compact) {
    const offered = [...element.options].filter(({ hidden }) => !hidden);
    const labels = offered.slice(0, LISTED_OPTIONS).map(({ label }) => quote(clip(squeeze(label), 100)));
    const more = offered.length - labels.length;
    parts.push(`options: ${labels.join(", ") || "none"}${more ? ` and ${more} more` : ""}`);
  }
  if (options.controls_only && control.peers.length > 1) {
    const title = refs.contextOf(control).find(({ text }) => /[\p{L}\p{N}]/u.test(text));
    if (title?.plain) parts.push(`in ${quote(clip(title.text, 40))}`);
  }
  return parts.join(" ");
}

// Keeps what is in the viewport, then what is nearest to it, until the budget is spent.
function nearViewport(lines, texts, budget) {
  const distances = lines.map(({ box }) => {
    const { top, bottom } = box.element.getBoundingClientRect();
    return Math.max(0, -2 * bottom, top - innerHeight);
  });
  const kept = new Set();
  let left = budget;
  for (const index of [...lines.keys()].sort((a, b) => distances[a] - distances[b])) {
    texts[index] = clip(texts[index], Math.max(200, budget / 3));
    left -= texts[index].length + 1;
    if (left < 0) break;
    kept.add(index);
  }
  const result = [];
  let skipped = 0;
  for (let index = 0; index <= texts.length; index++) {
    if (index < texts.length && !kept.has(index)) {
      skipped += 1;
      continue;
    }
    if (skipped) result.push(`[… ${skipped} lines further from the viewport]`);
    if (index < texts.length) result.push(texts[index]);
    skipped = 0;
  }
  return result;
}

export function snapshot(salt, options) {
  const refs = read(salt, options.scope ? elementOf(options.scope) : null);
  remember(refs);
  const focused = focusedElement();
  const frames = [];
  const isShown = (line) => line.inScope && line.box.level <= (options.depth ?? Infinity);
  const repeats = options.controls_only || options.unfolded ? null : new Repeats(refs.scan, isShown);
  const isWanted = (line) => line.role || !(options.controls_only || repeats?.said.has(line));
  const lines = refs.scan.lines.filter((line) => isShown(line) && isWanted(line));
  const fitted = (text) => (options.compact ? clip(text, COMPACT_LINE) : text);
  const texts = lines.map((line, at) => {
    if (!line.role) {
      const mark = isCurrentText(line, lines[at - 1], lines[at + 1]) ? " (current)" : "";
      return line.prefix + sanitize(fitted(repeats?.textOf(line) ?? line.text)) + mark;
    }
    const name = fitted(repeats?.names.get(line) ?? line.name);
    if (line.role !== "frame") return controlLine(line, name, refs, options, focused);
    frames.push({ handle: hold(line.element), salt: line.ref });
    return `[frame ${quote(line.name)}]\n${FRAME_MARK}${frames.length - 1}${FRAME_MARK}`;
  });
  const { modal } = refs.scan;
  return {
    text: (options.budget ? nearViewport(lines, texts, options.budget) : texts).join("\n"),
    title: sanitize(squeeze(document.title)),
    modal: modal && quote(clip(nameOf(modal), 80)),
    scroll: document.scrollingElement ? scrollState(document.scrollingElement).join(", ") : "",
    frames,
    nodes: countNodes(document, refs.scan.roots, true),
  };
}

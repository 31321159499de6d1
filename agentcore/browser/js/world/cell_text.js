// The whole text of a cell or a list's item, as it is shown.
import { readableText } from "./concealed.js";
import { cssText } from "./css_text.js";
import { isFrame, squeeze } from "./dom.js";
import { hasIconsForWords } from "./icon_fonts.js";
import { childrenOf } from "./names.js";
import { CHECKABLE, controlRole, isChecked, isField } from "./roles.js";
import { shownValue } from "./values.js";
import { isHiddenByGeometry } from "./visibility.js";

const NO_CELL_TEXT = new Set(["script", "style", "template", "noscript", "title", "desc"]);
const BREAK = "\u0000";
const UNREADABLE = /[\p{Co}\u200b]/gu;
const SORT_ARROWS = /[▲▼△▽▴▾↑↓⇅↕]/g;

export function isShownInCell(element, style = getComputedStyle(element)) {
  if (NO_CELL_TEXT.has(element.localName) || isFrame(element) || style.display === "none") return false;
  if (style.visibility !== "visible" || style.opacity === "0" || style.fontSize === "0px") return false;
  return style.display === "inline" || !isHiddenByGeometry({ element, style, parent: { inPane: true } }, []);
}

// The text that a style sheet adds. A mere sign, such as a tick, counts only as a picture.
function addedByCss(element, part, found) {
  const text = cssText(element, part);
  if (/[\p{L}\p{N}\p{Sc}%]/u.test(text)) return text;
  found.picture ||= text;
  return "";
}

// `found` collects what stands for the cell if it has no text: a tick box's state, or a picture's description.
function textWithin(parent, found, withFields) {
  const keepsLines = getComputedStyle(parent).whiteSpaceCollapse !== "collapse";
  let text = addedByCss(parent, "::before", found);
  for (const node of childrenOf(parent)) {
    if (node instanceof Text) text += keepsLines ? readableText(node).replaceAll("\n", BREAK) : readableText(node);
    else if (node instanceof Element) text += textOfPart(node, found, withFields);
  }
  return text + addedByCss(parent, "::after", found);
}

function textOfPart(element, found, withFields) {
  const style = getComputedStyle(element);
  const isTickBox = CHECKABLE.has(controlRole(element)) && style.display !== "none";
  if (isTickBox) found.tick ??= isChecked(element) ? "yes" : "no";
  if (!isShownInCell(element, style) || hasIconsForWords(style)) return "";
  if (isField(element)) {
    return withFields && !CHECKABLE.has(element.type) ? ` ${shownValue(element).replaceAll("\n", BREAK)} ` : "";
  }
  if (element.localName === "br") return BREAK;
  if (element.matches("img, [role=img]")) found.picture ||= element.getAttribute("alt") ?? element.ariaLabel;
  const text = textWithin(element, found, withFields);
  if (style.verticalAlign === "super" && /^\d/.test(text)) return `^${text}`;
  if (style.display === "inline" || style.display === "contents") return text;
  const sideBySide = /^inline|^table-cell$/.test(style.display) || isFlexRow(element.parentElement);
  return sideBySide ? ` ${text} ` : BREAK + text + BREAK;
}

function isFlexRow(element) {
  const style = element && getComputedStyle(element);
  return Boolean(style) && style.display.endsWith("flex") && style.flexDirection.startsWith("row");
}

// A header's text leaves out its filter fields and its sort arrows, which differ from page to page.
export function readCell(cell, isHeader = false) {
  const found = {};
  const raw = textWithin(cell, found, !isHeader).replace(UNREADABLE, "");
  const lines = (isHeader ? raw.replace(SORT_ARROWS, "") : raw).split(BREAK).map(squeeze).filter(Boolean);
  if (isHeader) return { text: lines.join(" "), isTick: false };
  if (lines.length) return { text: lines.join("\n"), isTick: false };
  return { text: found.tick ?? squeeze(found.picture ?? ""), isTick: Boolean(found.tick) };
}

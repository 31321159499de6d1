// Reads rich text with its structure, as Markdown. Nothing is escaped, so that a phrase can be copied out of it.
import { childrenOf } from "./names.js";

const PARAGRAPHS = new Set(["p", "ul", "ol", "table", "blockquote", "pre", "figure", "hr"]);
const NO_TEXT = new Set(["script", "style", "template", "svg", "select", "textarea"]);
const [LINE_END, PARAGRAPH_END] = ["\u0002", "\u0003"]; // a run of these becomes one break
const UNSEEN_CHARACTERS = /[\u200b\ufeff]/g;

export const isBlockStyle = ({ display }) => !display.startsWith("inline") && display !== "contents" && display !== "ruby";
export const isLeftOutOfText = (element, { display }) => display === "none" || NO_TEXT.has(element.localName);
export const keepsSpaces = (style) => style.whiteSpaceCollapse !== "collapse";

// Editors make text bold by tags, classes or inline styles, so the computed style decides.
const EMPHASES = [
  ["`", (element) => element.localName === "code"],
  ["**", (_, style, outer) => style.fontWeight >= 600 && outer.fontWeight < 600],
  ["*", (_, style, outer) => style.fontStyle === "italic" && outer.fontStyle !== "italic"],
  ["~~", (_, style) => style.textDecorationLine.includes("line-through")],
];

const KEPT_SPACE = "\u0004"; // one that is content, and not the source's indentation
const WORDS = new RegExp(`[^\\s${KEPT_SPACE}](.*[^\\s${KEPT_SPACE}])?`, "s");
const wrapWords = (text, open, close = open) => text.replace(WORDS, (words) => open + words + close);
const BREAKS = new RegExp(`\\n? *[${LINE_END}${PARAGRAPH_END}][ ${LINE_END}${PARAGRAPH_END}]*`, "g");

function withBreaks(text, paragraphEnd = "\n\n") {
  const broken = text.replace(/ {2,}/g, " ").replace(BREAKS, (run) => (run.includes(PARAGRAPH_END) ? paragraphEnd : "\n"));
  return broken.replace(/ ?\n ?/g, "\n").replace(/^[ \n]+|[ \n]+$/g, "");
}

const prefixLines = (text, first, rest) => (first + text.replaceAll("\n", `\n${rest}`)).replaceAll(" ", KEPT_SPACE);

function listItem(item, text) {
  const list = item.parentElement;
  const number = list?.localName === "ol" && list.start + [...list.children].indexOf(item);
  // Draft.js and Quill draw a nested list flat, and give the depth in a class.
  const depth = Number(/(?:depth|indent-)(\d+)/.exec(item.className)?.[1] ?? 0);
  const mark = "  ".repeat(depth) + (number === false || item.dataset.list === "bullet" ? "- " : `${number}. `);
  return prefixLines(withBreaks(text, "\n"), mark, " ".repeat(mark.length));
}

function blockMarkdown(element, text) {
  const tag = element.localName;
  if (/^h[1-6]$/.test(tag)) return `${PARAGRAPH_END}${"#".repeat(Number(tag[1]))} ${withBreaks(text)}${PARAGRAPH_END}`;
  if (tag === "td" || tag === "th") return ` ${withBreaks(text, "\n").replaceAll("\n", " ")} |`;
  if (tag === "li") text = listItem(element, text);
  else if (tag === "tr") text = `|${text}`;
  else if (tag === "hr") text = "---";
  else if (tag === "blockquote") text = prefixLines(withBreaks(text), "> ", "> ");
  else if (tag === "pre") text = `\`\`\`\n${withBreaks(text)}\n\`\`\``;
  const end = PARAGRAPHS.has(tag) ? PARAGRAPH_END : LINE_END;
  return end + (text === "\n" ? KEPT_SPACE : text) + end;
}

function inlineMarkdown(element, text, style, outer) {
  if (text.includes(LINE_END) || text.includes(PARAGRAPH_END)) return text;
  const marks = element.parentElement?.localName === "pre" ? [] : EMPHASES.filter(([, has]) => has(element, style, outer));
  const marked = marks.reduce((inner, [mark]) => wrapWords(inner, mark), text);
  return element.localName === "a" ? wrapWords(marked, "[", `](${element.getAttribute("href") ?? ""})`) : marked;
}

function nodeMarkdown(node, outer) {
  if (node.nodeType === Node.TEXT_NODE) {
    const text = node.data.replace(UNSEEN_CHARACTERS, "");
    return keepsSpaces(outer) ? text.replaceAll(" ", KEPT_SPACE) : text.replace(/[ \t\r\n]+/g, " ");
  }
  const style = node.nodeType === Node.ELEMENT_NODE && getComputedStyle(node);
  if (!style || isLeftOutOfText(node, style)) return "";
  if (node.localName === "br") return "\n";
  if (node.localName === "img") return node.getAttribute("src") ? `[image: ${node.alt}]` : "";
  const text = innerMarkdown(node, style);
  return isBlockStyle(style) ? blockMarkdown(node, text) : inlineMarkdown(node, text, style, outer);
}

const innerMarkdown = (element, style) => [...childrenOf(element)].map((child) => nodeMarkdown(child, style)).join("");

export function markdownOf(editor) {
  const text = withBreaks(innerMarkdown(editor, getComputedStyle(editor))).replaceAll(KEPT_SPACE, " ");
  return text.replace(/^ $/gm, "").trimEnd();
}

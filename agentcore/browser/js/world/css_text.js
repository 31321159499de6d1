// Reads the text that a style sheet puts before or after an element.
import { counterValue } from "./css_counters.js";
import { hasIcons } from "./icon_fonts.js";

const CSS_STRING = /url\("(?:[^"\\]|\\.)*"\)|"((?:[^"\\]|\\.)*)"|counter\(([\w-]+)\)|\//g;

const unescapeCss = (text) =>
  text.replace(/\\([\da-f]{1,6}) ?|\\(.)/gi, (_, code, plain) => plain ?? String.fromCodePoint(Number.parseInt(code, 16)));

// The strings of a computed `content`, and those of its alternative text.
function stringsOfContent(content, valueOfCounter) {
  const texts = [""];
  for (const [token, text, counter] of content.matchAll(CSS_STRING)) {
    if (token === "/") texts.push("");
    else if (counter) texts[texts.length - 1] += valueOfCounter(counter);
    else if (text) texts[texts.length - 1] += unescapeCss(text);
  }
  return texts;
}

// The text of "::before" or "::after" if it can be seen, else "". An icon's glyph is no text, but its alternative is.
export function cssText(element, part) {
  const style = getComputedStyle(element, part);
  const { content } = style;
  if (!content.includes('"') || style.display === "none" || style.visibility !== "visible" || style.opacity < 0.05) return "";
  if (Number.parseFloat(style.fontSize) < 2 || style.transform.startsWith("matrix(0, 0, 0, 0")) return "";
  const [drawn, alternative] = stringsOfContent(content, (name) => counterValue(element, part, name));
  const text = alternative || (hasIcons(style) ? "" : drawn.replace(/\p{Co}/gu, ""));
  const standsApart = alternative || style.display !== "inline" || style.marginLeft !== "0px" || style.marginRight !== "0px";
  return text && standsApart ? ` ${text} ` : text;
}

// Mere punctuation is decoration.
export function cssWords(element, part) {
  const text = cssText(element, part);
  return /[\p{L}\p{N}\p{Sc}]/u.test(text) ? text : "";
}

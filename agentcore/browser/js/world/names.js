// Accessible names, and guesses for the controls that have none.
import { parentOf, shadowOf, squeeze } from "./dom.js";
import { controlRole, isField, takesNameFromContent } from "./roles.js";

const UNSPOKEN = new Set(["script", "style", "template", "noscript", "select", "textarea", "input"]);
const ICON_SETS = "fa|bi|mdi|icon|ico|glyphicon|lucide|ti|octicon|codicon|pi|ri";
const ICON_STYLES = "solid|regular|fw|lg|sm|btn|button|only";
const ICON_CLASS = new RegExp(`(?:^| )(?:${ICON_SETS})-(?!${ICON_STYLES})([a-z][\\w-]*)|(?:^| )([a-z]+)-icon(?: |$)`);
export const hasWords = (text) => /[\p{L}\p{N}]/u.test(text);

export function childrenOf(element) {
  const assigned = element.localName === "slot" ? element.assignedNodes() : [];
  return assigned.length ? assigned : (shadowOf(element) ?? element).childNodes;
}

function spoken(node, evenHidden) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE || UNSPOKEN.has(node.localName)) return "";
  const { display, visibility } = getComputedStyle(node);
  if (!evenHidden && (display === "none" || visibility !== "visible")) return "";
  const stated = node.getAttribute("aria-label") ?? node.getAttribute("alt");
  const text = stated ?? [...childrenOf(node)].map((child) => spoken(child, evenHidden)).join("");
  return display === "inline" && stated === null && node.localName !== "br" ? text : ` ${text} `;
}

export function contentOf(element) {
  const evenHidden = !element.checkVisibility();
  return squeeze([...childrenOf(element)].map((child) => spoken(child, evenHidden)).join(""));
}

export function authoredName(element, labels) {
  const ids = element.getAttribute("aria-labelledby");
  if (ids) {
    const sources = ids.split(/\s+/).map((id) => element.getRootNode().getElementById(id));
    const name = squeeze(sources.map((source) => (source ? contentOf(source) : "")).join(" "));
    if (name) return name;
  }
  const name = squeeze(element.getAttribute("aria-label") ?? "") || squeeze([...labels].map(contentOf).join(" "));
  if (name || element.localName !== "input" || controlRole(element) !== "button") return name;
  return squeeze(element.alt || element.value) || { submit: "Submit", reset: "Reset" }[element.type] || "";
}

function iconName(element) {
  for (const part of [element, ...element.querySelectorAll("i, span, svg, use, img, title")].slice(0, 8)) {
    const attribute = (name) => part.getAttribute(name) ?? "";
    const [, prefixed, suffixed] = ICON_CLASS.exec(attribute("class")) ?? [];
    const sprite = part.localName === "use" ? attribute("href") || attribute("xlink:href") : "";
    const file = part.localName === "img" ? /([\w-]+)\.\w+(\?|$)/.exec(attribute("src"))?.[1] : "";
    const tooltip = part.localName === "title" ? part.textContent : attribute("title");
    const name = tooltip || attribute("data-icon") || prefixed || suffixed || sprite.split("#")[1] || file;
    if (name) return name.replace(/[-_]+/g, " ");
  }
  return "";
}

// The text that a reader would take for the field's label: just before it, or just after a tick box.
function nearbyText(field) {
  const ticks = ["checkbox", "radio"].includes(controlRole(field));
  return (ticks && textBeside(field, "nextSibling")) || textBeside(field, "previousSibling");
}

function textBeside(field, step) {
  for (let from = field, level = 0; from && level < 3; from = parentOf(from), level++) {
    for (let node = from[step], seen = 0; node && seen < 6; node = node[step], seen++) {
      if (node instanceof Element && node.type !== "hidden") {
        if (controlRole(node) || node.querySelector("input, select, textarea, button")) return "";
        if (level > 0 && (node.matches("h1, h2") || node.querySelector("h1, h2"))) return ""; // the page's title
      }
      const text = squeeze(spoken(node, false));
      if (hasWords(text)) return text.length <= 80 ? text : "";
    }
  }
  return "";
}

function generatedText(element) {
  const quoted = ["::before", "::after"].map((part) => /^"(.*)"$/.exec(getComputedStyle(element, part).content)?.[1]);
  return quoted.find((text) => text?.trim() && !/\p{Co}/u.test(text));
}

// Guesses a name from tooltips, icons and nearby text. `content` is the control's own text: empty, or only a symbol.
export function guessedName(element, content) {
  const first = (...names) => names.map((name) => element.getAttribute(name)).find(Boolean);
  const stated = first("title", "placeholder", "aria-placeholder", "data-placeholder", "data-tooltip", "data-tip",
    "data-bs-title", "data-original-title", "alt");
  const role = controlRole(element);
  const fromContent = takesNameFromContent(element, role);
  const icon = /\p{Co}/u.test(content) ? "" : content;
  if (stated) return squeeze(icon ? `${icon} ${stated}` : stated);
  const guess = fromContent
    ? [contentOf(element)].find(hasWords) || icon || iconName(element) || generatedText(element)
    : "";
  const beside = !guess && role !== "canvas" && (isField(element) || !fromContent || element.hasAttribute("aria-checked"));
  const byKind = element.type === "password" ? "Password" : element === document.body && frameElement?.title;
  const inMarkup = first("name", "data-testid", "id", "href");
  return squeeze(guess || (beside && nearbyText(element)) || byKind || inMarkup || "");
}

export function nameOf(element) {
  const content = () => (takesNameFromContent(element, controlRole(element)) ? contentOf(element) : "");
  const name = authoredName(element, element.labels ?? []) || content();
  return hasWords(name) ? name : guessedName(element, name);
}

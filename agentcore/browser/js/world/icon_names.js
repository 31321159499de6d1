// Guesses what a control with no words does, from its icon, its tooltip and its classes.
import { parentOf, shadowOf, squeeze } from "./dom.js";

const ICON_SETS = "fa|bi|mdi|icon|ico|glyphicon|lucide|ti|octicon|codicon|pi|ri|ui-icon|anticon|el-icon|bxs?|ph|la|feather|dashicons|ion|tabler-icon|icon-tabler";
const ICON_CLASS = new RegExp(`^(?:${ICON_SETS})(?:-+|_+)([a-z][\\w-]*)$|^([a-z]+)[-_]icon$`);
const NOT_A_PICTURE = new RegExp(
  `^(solid|regular|light|thin|duotone|brands|sharp|fw|lg|sm|xs|xl|small|large|medium|btn|button|only|ui|ant|el|mat|svg|has|with|is|
   left|right|wrapper|container|icon|tabler|spin|inverse|white|blank|background|space|default|primary|secondary|modifier-spin)$|^(btn|button)-`
    .replace(/\s/g, ""),
);
const ACTION_WORDS = new Set(
  `close dismiss clear remove delete trash edit add plus minus search prev previous next back forward up down expand collapse
   toggle toggler switcher menu more settings help info star like favorite favourite share reply retweet send save print copy
   download upload refresh reload play pause filter sort calendar home increment decrement handle swatch cancel`.split(/\s+/),
);
const CLASS_NOISE = /^(ui|ant|el|mui|mat|js|btn|button|icon|root|titlebar|is|has|css)$/;
const TOOLTIPS = ["title", "data-tooltip", "data-tip", "data-bs-title", "data-original-title", "data-bs-original-title",
  "data-title", "data-tooltip-content", "data-tippy-content", "mattooltip", "uib-tooltip"];
const ICON_PARTS = "i, span, svg, use, img, title, [name], [icon]";

const wordsOfToken = (token) => token.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().split(/[\s_-]+/).filter(Boolean);
const fileNameIn = (address) => (address.includes("data:") ? "" : /([\w-]+)\.\w+(\?|"|$)/.exec(address)?.[1]);

export const tooltipOf = (element) => TOOLTIPS.map((name) => element.getAttribute(name)).find(Boolean);

// The tooltip of a wrapper that holds nothing else, or one that describes the control.
export function tooltipAround(element) {
  const outer = element.parentElement;
  const wrapped = outer?.childElementCount === 1 && (outer.localName.endsWith("-tooltip") ? outer.getAttribute("content") : tooltipOf(outer));
  const described = element.getRootNode().getElementById(element.getAttribute("aria-describedby") ?? "");
  return wrapped || (described?.role === "tooltip" ? described.textContent : "");
}

function pictureIn(part) {
  const attribute = (name) => part.getAttribute(name) ?? "";
  const tag = part.localName;
  const inClass = [...part.classList].map((token) => ICON_CLASS.exec(token)?.slice(1).find(Boolean))
    .find((name) => name && !NOT_A_PICTURE.test(name));
  const inTestId = /^(\w+?)(?:Outlined|Rounded|Sharp|TwoTone)?Icon$/.exec(attribute("data-testid"))?.[1];
  const sprite = tag === "use" ? (attribute("href") || attribute("xlink:href")).split("#")[1] : "";
  const component = tag.includes("-icon") ? attribute("name") || attribute("icon") || attribute("fonticon") : "";
  return attribute("data-icon") || inClass || (inTestId && wordsOfToken(inTestId).join(" ")) || sprite || component ||
    (tag === "img" && fileNameIn(attribute("src")));
}

export function iconName(element) {
  const slotted = [...element.querySelectorAll("slot")].flatMap((slot) => slot.assignedElements());
  const inside = [element, shadowOf(element)].flatMap((holder) => [...(holder?.querySelectorAll(ICON_PARTS) ?? [])]);
  for (const part of [element, ...slotted, ...inside].slice(0, 8)) {
    const name = (part.localName === "title" ? part.textContent : tooltipOf(part)) || pictureIn(part);
    // The shape of an arrow says less than the class of its button.
    if (name) return (/^(triangle|car[ae]t)-1/.test(name) && actionInClass(element)) || name.replace(/[-_]+/g, " ");
  }
  return "";
}

// The class, of the control or a close relative, that names an action: "ui-spinner-up" gives "spinner up".
export function actionInClass(element) {
  const host = element.getRootNode().host;
  for (const part of [element, element.firstElementChild, parentOf(element) === host ? host : null].filter(Boolean)) {
    const tokens = [...part.classList, ...part.part].filter((token) => !/[:[\d]/.test(token)).map(wordsOfToken);
    const words = tokens.find((each) => ACTION_WORDS.has(each.at(-1))) ?? tokens.find((each) => each.some((word) => ACTION_WORDS.has(word)));
    if (words) return words.filter((word) => !CLASS_NOISE.test(word)).join(" ");
  }
  return "";
}

// What is left to tell an empty element by: the value that it carries, its picture or its colour.
export function lookOfEmpty(element) {
  const [key, value] = Object.entries(element.dataset ?? {}).find(([name, text]) => text && /^(colou?r|value|action|name|key|id)$/.test(name)) ?? [];
  if (value) return squeeze(key === "id" ? `id ${value}` : value);
  const { content, backgroundImage, maskImage } = getComputedStyle(element);
  return [content, backgroundImage, maskImage].map(fileNameIn).find(Boolean)?.replace(/[-_]+/g, " ") || element.style?.backgroundColor || "";
}

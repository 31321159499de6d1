// Guesses what a control with no words does, from its icon, its tooltip and its classes.
import { parentOf, shadowOf, squeeze } from "./dom.js";

const ICON_SETS = "fa|bi|mdi|icon|ico|glyphicon|lucide|ti|octicon|codicon|pi|ri|" +
  "ui-icon|anticon|el-icon|ag-icon|bxs?|ph|la|feather|dashicons|ion|tabler-icon|icon-tabler";
const ICON_CLASS = new RegExp(`^(?:${ICON_SETS})(?:-+|_+)([a-z][\\w-]*)$|^([a-z]{3,})[-_]icon$`);
const ICON_STYLES = new Set(
  `solid regular light thin duotone brands sharp fw lg sm xs xl small large medium btn button only ant mat svg has with left
   right wrapper container icon tabler spin inverse white blank background space default primary secondary`.split(/\s+/),
);
const ACTION_WORDS = new Set(
  `close dismiss clear remove delete trash edit add plus minus search prev previous next back forward up down expand
   collapse expandable collapsible toggle toggler switcher menu more settings help info star like favorite favourite
   share reply retweet send save print copy download upload refresh reload play pause filter sort calendar home
   increment decrement handle swatch cancel`.split(/\s+/),
);
const CLASS_NOISE = /^(ui|ant|el|mui|mat|js|btn|button|icon|root|titlebar|is|has|css)$/;
const UTILITY_CLASS = new RegExp(
  "^(flex|grid|block|inline|absolute|relative|fixed|rounded|border|shadow|text|bg|cursor|items|justify|[mp][xytblr]|" +
  "sc|active|selected|disabled|focus|hover|open)(-|$)",
);
const MOST_PLAIN_CLASSES = 4;
const TOOLTIPS = ["title", "data-tooltip", "data-tip", "data-bs-title", "data-original-title", "data-bs-original-title",
  "data-title", "data-tooltip-content", "data-tippy-content", "mattooltip", "uib-tooltip"];
const ICON_PARTS = "i, span, svg, use, path, img, title, [name], [icon]";
// A production build of MUI leaves nothing of an icon but its path. These are the starts of the commonest.
const MATERIAL_ICONS = new Map(Object.entries({
  "M6 19c0 1.1.9 2 ": "delete", "M16 9v10H8V9zm-1": "delete", "M3 17.25V21h3.75": "edit", "M19 6.41 17.59 5": "close",
  "M19 13h-6v6h-2v-": "add", "M19 13H5v-2h14z": "remove", "M15.5 14h-.79l-.": "search", "M3 18h18v-2H3zm0": "menu",
  "M12 8c1.1 0 2-.9": "more", "M6 10c-1.1 0-2 .": "more", "M19.14 12.94c.04": "settings", "M9 16.17 4.83 12": "check",
  "M20 11H7.83l5.59": "back", "m12 4-1.41 1.41L": "forward", "M15.41 7.41 14 6": "previous", "M10 6 8.59 7.41 ": "next",
  "M16.59 8.59 12 1": "expand", "m12 8-6 6 1.41 1": "collapse", "M17.65 6.35C16.2": "refresh", "M5 20h14v-2H5zM1": "download",
  "M5 20h14v-2H5zm0": "upload", "M10 18h4v-2h-4zM": "filter", "M16 1H4c-1.1 0-2": "copy", "M17 3H5c-1.11 0-": "save",
  "M18 16.08c-.76 0": "share", "M19 8H5c-1.66 0-": "print", "M12 4.5C7 4.5 2.": "show", "M2.01 21 23 12 2": "send",
}));

const wordsOfToken = (token) => token.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().split(/[\s_-]+/).filter(Boolean);
const fileNameIn = (address) => (address.includes("data:") ? "" : /([\w-]+)\.\w+(\?|"|$)/.exec(address)?.[1]);

// Ant Design labels each icon with the name of its file, which is no part of a control's words.
export const isLabelledIcon = (element) => element.classList.contains("anticon");

export const tooltipOf = (element) => {
  const names = element.getAttributeNames();
  return TOOLTIPS.filter((name) => names.includes(name)).map((name) => element.getAttribute(name)).find(Boolean);
};

// The tooltip of a wrapper that holds nothing else, or one that describes the control.
export function tooltipAround(element) {
  const outer = element.parentElement;
  const wrapped = outer?.childElementCount === 1 &&
    (outer.localName.endsWith("-tooltip") ? outer.getAttribute("content") : tooltipOf(outer));
  const described = element.getRootNode().getElementById(element.getAttribute("aria-describedby") ?? "");
  return wrapped || (described?.role === "tooltip" ? described.textContent : "");
}

// The words of a few hand-written classes, such as "paperclip icon" or "toolbar-bold". Utility classes say nothing.
export function plainWordsInClass({ classList }) {
  const tokens = [...classList].filter((token) => /^[a-z]{2,}([-_]+[a-z]{2,})*$/.test(token) && !UTILITY_CLASS.test(token));
  const words = tokens.flatMap(wordsOfToken).filter((word) => !CLASS_NOISE.test(word) && !ICON_STYLES.has(word));
  return classList.length <= MOST_PLAIN_CLASSES ? [...new Set(words)].join(" ") : "";
}

function pictureIn(part) {
  const attribute = (name) => part.getAttribute(name) ?? "";
  const tag = part.localName;
  const inClass = [...part.classList].map((token) => ICON_CLASS.exec(token)?.slice(1).find(Boolean))
    .find((name) => name && !ICON_STYLES.has(name) && !/^(btn|button)[-_]/.test(name));
  const besideIcon = tag === "i" && part.classList.contains("icon") && plainWordsInClass(part);
  const inTestId = /^(\w+?)(?:Outlined|Rounded|Sharp|TwoTone)?Icon$/.exec(attribute("data-testid"))?.[1];
  const sprite = tag === "use" ? (attribute("href") || attribute("xlink:href")).split("#")[1] : "";
  const component = tag.includes("-icon") ? attribute("name") || attribute("icon") || attribute("fonticon") : "";
  return attribute("data-icon") || component || inClass || (inTestId && wordsOfToken(inTestId).join(" ")) || sprite ||
    besideIcon || (tag === "img" && fileNameIn(attribute("src"))) || (tag === "path" && MATERIAL_ICONS.get(attribute("d").slice(0, 16)));
}

export function iconName(element) {
  const slotted = [...element.querySelectorAll("slot")].flatMap((slot) => slot.assignedElements());
  const inside = [element, shadowOf(element)].flatMap((holder) => [...(holder?.querySelectorAll(ICON_PARTS) ?? [])]);
  for (const part of [element, ...slotted, ...inside].slice(0, 8)) {
    const name = (part.localName === "title" ? part.textContent : tooltipOf(part)) || pictureIn(part);
    // The shape of an arrow says less than the class of its button.
    if (name) return (/^(triangle|car[ae]t)-/.test(name) && actionInClass(element)) || name.replace(/[-_]+/g, " ");
  }
  return "";
}

// The class, of the control or a close relative, that names an action: "ui-spinner-up" gives "spinner up".
export function actionInClass(element) {
  const host = element.getRootNode().host;
  for (const part of [element, element.firstElementChild, parentOf(element) === host ? host : null].filter(Boolean)) {
    const tokens = [...part.classList, ...part.part].filter((token) => !/[:[\d]/.test(token)).map(wordsOfToken);
    const words = tokens.find((each) => ACTION_WORDS.has(each.at(-1))) ??
      tokens.find((each) => each.some((word) => ACTION_WORDS.has(word)));
    if (words) return words.filter((word) => !CLASS_NOISE.test(word)).join(" ");
  }
  return "";
}

// What is left to tell an empty element by: the value that it carries, its picture or its colour.
export function lookOfEmpty(element) {
  const [key, value] = Object.entries(element.dataset ?? {})
    .find(([name, text]) => text && /^(colou?r|value|action|name|key|id)$/.test(name)) ?? [];
  if (value) return squeeze(key === "id" ? `id ${value}` : value);
  const { content, backgroundImage, maskImage } = getComputedStyle(element);
  const file = [content, backgroundImage, maskImage].map(fileNameIn).find(Boolean);
  return file?.replace(/[-_]+/g, " ") || element.style?.backgroundColor || "";
}

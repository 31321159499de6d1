// Describes what an element shows in place of children: a document, a picture, an image map, a canvas's fallback content.
import { clip, squeeze } from "./dom.js";
import { isLabelledIcon } from "./icon_names.js";

const LONGEST_ADDRESS = 300;
const NO_CANVAS_NOTICE = /\b(browser|support|html ?5)/i;

// The line for an `embed` or an `object`, or "" if it has no address or is a page, which is read as a frame.
export function embeddedLine(element) {
  const given = element.getAttribute(element.localName === "object" ? "data" : "src");
  const url = given && URL.parse(given, document.baseURI);
  if (!url) return "";
  const isPdf = /pdf/i.test(element.type) || /\.pdf$|^application\/pdf/i.test(url.pathname);
  if (!isPdf && element.contentWindow) return "";
  url.username = url.password = "";
  const file = url.pathname.startsWith("/") ? url.pathname.split("/").at(-1) : "";
  const name = squeeze(new URLSearchParams(`=${file.replaceAll("+", "%2B")}`).get("") || element.title || element.ariaLabel || "");
  const address = url.protocol === "data:" ? "" : ` ${clip(url.href, LONGEST_ADDRESS)}`;
  return `[${isPdf ? "PDF" : "embedded"} "${clip(name, 100).replaceAll('"', "'")}"${address}]`;
}

export function wordsOfImage(image, isInControl) {
  const text = squeeze(image.getAttribute("alt") ?? image.getAttribute("aria-label") ?? "");
  if (!text || !isLabelledIcon(image)) return text;
  return image.ariaHidden === "true" || (isInControl && image.firstElementChild?.dataset.icon === text) ? "" : text;
}

export function areasOf(image) {
  const name = CSS.escape(image.useMap.slice(1));
  const map = name && image.getRootNode().querySelector(`map[name="${name}"], map[id="${name}"]`);
  return map ? [...map.querySelectorAll("area[href], area[onclick]")] : [];
}

export const imageOfArea = (area) =>
  [...area.getRootNode().querySelectorAll("img[usemap]")].find((image) => areasOf(image).includes(area));

// A rectangle of the image that the area covers. For a polygon it is the one around it.
export function rectOfArea(area, image) {
  const whole = image.getBoundingClientRect();
  const numbers = (area.coords.match(/-?[\d.]+/g) ?? []).map(Number);
  if (numbers.length < 3 || area.shape === "default") return whole;
  const [x, y, radius] = numbers;
  const corners = /^circ/i.test(area.shape) ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const [xs, ys] = [0, 1].map((axis) => corners.filter((_, at) => at % 2 === axis));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return new DOMRect(whole.x + left, whole.y + top, Math.max(...xs) - left, Math.max(...ys) - top);
}

// Whether a canvas has content for screen readers, and not only a notice for old browsers.
export const hasFallbackContent = (canvas) =>
  canvas.firstChild !== null && !(canvas.textContent.length < 200 && NO_CANVAS_NOTICE.test(canvas.textContent));

// Tells a card's own transparent layer, which takes the clicks for the whole card, from a cover.
import { closest, closestMatch, contains, parentOf } from "./dom.js";
import { controlRole, isChecked, isField, takesText } from "./roles.js";
import { generatedParts, isConcealed, placedIn } from "./surfaces.js";

const LEAST_SHARE_OF_CARD = 0.5;
const MOST_SHARE_OF_VIEW = 0.7;
const MOST_UNDER_LINK = 8; // controls
const MOST_UNDER_BARE_LAYER = 2;
const BLOCKING_CURSORS = new Set(["wait", "progress", "not-allowed"]);

const areaCovered = ({ width, height }) => width * height;

function paintsNothing({ opacity, backgroundColor, backgroundImage, backdropFilter }) {
  const alpha = /^rgba\(.*, ([\d.]+)\)$/.exec(backgroundColor)?.[1] ?? 1;
  return opacity * alpha < 0.1 && (opacity < 0.1 || (backgroundImage === "none" && backdropFilter === "none"));
}

// Whether nothing of the layer can be seen. It may hold words for screen readers.
function isSeeThrough(layer) {
  const hasText = (part) => [...part.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && /\S/.test(node.data));
  const shows = (part) => {
    const style = getComputedStyle(part);
    const isLegibleText = hasText(part) && Number.parseFloat(style.fontSize) > 1 && Math.abs(Number.parseFloat(style.textIndent)) < 100
      && !/^rgba\(.* 0\)$/.test(style.color);
    return isLegibleText || !paintsNothing(style) || part.matches("img, svg, canvas, video, iframe, object, embed");
  };
  return !layer.matches("iframe, object, embed") && [layer, ...layer.querySelectorAll("*")].every((part) => isConcealed(part) || !shows(part));
}

// The transparent layer that was hit, with its card. It is an element's ::before or ::after, or an element.
function layerAt(hit) {
  const stretched = generatedParts(hit).find(({ style }) => style.position === "absolute" && paintsNothing(style));
  if (stretched && getComputedStyle(hit).position === "static") return { layer: hit, card: placedIn(hit), rect: stretched.rect };
  const layer = closest(hit, (outer) => ["absolute", "fixed"].includes(getComputedStyle(outer).position));
  if (!layer || getComputedStyle(layer).position === "fixed" || !isSeeThrough(layer)) return null;
  return { layer, card: placedIn(parentOf(layer)), rect: layer.getBoundingClientRect() };
}

// The layer of the target's own card that the hit belongs to, or null if the hit is anything else.
export function ownLayer(hit, target) {
  if (isField(target) || takesText(target) || isChecked(target) !== null) return null;
  const { layer, card, rect } = layerAt(hit) ?? {};
  if (!card || card.matches("html, body, form, main") || !(contains(card, target) || contains(target, card))) return null;
  const { cursor } = getComputedStyle(hit);
  if (BLOCKING_CURSORS.has(cursor) || closestMatch(hit, "[aria-busy=true]")) return null;
  const size = areaCovered(card.getBoundingClientRect());
  if (areaCovered(rect) < size * LEAST_SHARE_OF_CARD || size > innerWidth * innerHeight * MOST_SHARE_OF_VIEW) return null;
  const under = [...card.querySelectorAll("*")].filter((part) => controlRole(part) && !contains(layer, part) && part.checkVisibility());
  const most = cursor === "pointer" || controlRole(layer) ? MOST_UNDER_LINK : MOST_UNDER_BARE_LAYER;
  return under.length <= most && !under.some(takesText) ? layer : null;
}

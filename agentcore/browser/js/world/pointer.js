// Finds a point where a click reaches its target, and makes sure that it lands nowhere else.
import { Refusal, clip, closest, contains, drawnRects, elementAt, elementOf } from "./dom.js";
import { focusedElement, hold, listed, parentOf, squeeze } from "./dom.js";
import { aimEdit } from "./edits.js";
import { boxOf, factsOf, operated, touched } from "./facts.js";
import { ownLayer } from "./layers.js";
import { contentOrigin } from "./locate.js";
import { needsOnlyFocus } from "./mouse_targets.js";
import { authoredName, nameOf } from "./names.js";
import { anyRole, controlRole, isChecked, isDisabled, takesText } from "./roles.js";
import { begin, movingAnimations, nextFrame } from "./settle.js";
import { isConcealed, isOnShow, scrollToShow, spotsOn, surfacesOf } from "./surfaces.js";

const LONGEST_MOVE_MS = 3000; // the longest wait for an animation that moves the target
// Scroll positions to try in turn, since a sticky bar or column may cover the target in some of them.
const ALIGNMENTS = [["center", "nearest"], ["end", "nearest"], ["start", "nearest"], ["center", "center"]];
const PRESS_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "contextmenu"];

// Whether the hit is a placeholder or an icon drawn over the field, which passes the click on to it.
function decorates(hit, element) {
  const wrapper = element.parentElement?.parentElement;
  if (!element.matches("input, textarea") || !wrapper?.contains(hit) || controlRole(operated(hit))) return false;
  const [over, under] = [hit.getBoundingClientRect(), element.getBoundingClientRect()];
  return !hit.contains(element) && over.height <= under.height + 24 && wrapper.offsetHeight <= under.height * 3 + 24;
}

export const reaches = (hit, element) =>
  contains(element, hit) || surfacesOf(element).some((surface) => contains(surface, hit)) || decorates(hit, element);

// Whether a click on `inner` counts for `element`: always for a wrapper, else only if `inner` carries its title.
function standsFor(inner, element) {
  const words = (holder) => squeeze(holder.innerText ?? "");
  const isTitle = words(inner) ? words(element).startsWith(words(inner)) : !words(element);
  return !listed.has(element) || isTitle || element.labels?.length > 0;
}

// What a click on a concealed field's drawing works: the field, a control that the drawing is part of, or nothing.
function workedThrough(drawing, hit, field) {
  const control = operated(hit);
  if (control === field || !controlRole(control)) return field;
  if (!contains(control, drawing)) return control.role === "combobox" ? control : null;
  return ["button", "link"].includes(controlRole(control)) && isChecked(control) === null ? control : field;
}

function findSpot(element) {
  let second = null;
  let underLayer = null;
  let isFull = false;
  let cover = null;
  const tryLayer = (spot, hit, surface) => {
    const layer = !underLayer && ownLayer(hit, element);
    if (layer) underLayer = { ...spot, hit: operated(hit), surface, layer };
  };
  const surfaces = surfacesOf(element);
  for (const tried of surfaces) {
    for (const spot of spotsOn(tried)) {
      const hit = elementAt(spot.x, spot.y);
      if (!hit) continue;
      const surface = surfaces.find((each) => contains(each, hit)) ?? tried;
      if (!reaches(hit, element)) {
        cover ??= hit;
        tryLayer(spot, hit, surface);
        continue;
      }
      // A control inside the target would take the click for itself.
      const control = operated(hit);
      const inner = closest(hit, (outer) => outer === control || listed.has(outer)) ?? control;
      const takesClicks = controlRole(inner) || (listed.has(inner) && inner.getRootNode().host !== element);
      const intercepted = inner !== element && takesClicks && contains(surface, inner);
      if (surface !== element && surface.control !== element) {
        const worked = workedThrough(surface, hit, element);
        // An icon in a drawing may clear the field, so bare parts come first.
        if (worked === element && !intercepted && !(hit instanceof SVGElement)) return { ...spot, hit: element, surface };
        if (worked) second ??= { ...spot, hit: worked, surface };
        else isFull = true;
      } else if (!intercepted) return { ...spot, hit: element, surface };
      else if (standsFor(inner, element)) second ??= { ...spot, hit: inner, surface };
      else {
        isFull = true;
        tryLayer(spot, hit, surface);
      }
    }
  }
  return second ?? underLayer ?? { cover, isFull };
}

function nameCover(hit) {
  const layer = closest(hit, (outer) => ["fixed", "absolute", "sticky"].includes(getComputedStyle(outer).position));
  const cover = layer ?? hit;
  const text = squeeze(cover.innerText ?? "") || nameOf(cover);
  return `${anyRole(cover) || cover.localName}${cover.id ? `#${cover.getAttribute("id")}` : ""} "${clip(text, 80)}"`;
}

const coveredBy = (hit) =>
  new Refusal(`The target is covered by ${nameCover(hit)}. Close or answer that first.`, "covered");

function hasLeft(element, { clientX: x, clientY: y }) {
  const rects = surfacesOf(element).flatMap(drawnRects);
  const under = ({ left, right, top, bottom }) => x >= left && x <= right && y >= top && y <= bottom;
  return rects.length > 0 && !rects.some(under) && !reaches(elementAt(x, y) ?? document.documentElement, element);
}

function suppressEvent(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

let guard = null;

// Suppresses the next press if it would land on something else. The page may move between aiming and pressing.
export function guardPress(handle, button = "left") {
  const element = elementOf(handle);
  begin();
  guard?.stop.abort();
  const mine = (guard = { stop: new AbortController(), pressed: false, missed: null, hovered: false });
  const needsWholeClick = element.matches("button, a[href], input, summary, [role=button]");
  const focused = focusedElement() ?? element;
  const options = { capture: true, signal: mine.stop.signal };
  const check = (event) => {
    if (!event.isTrusted) return;
    if (event.type === "click") setTimeout(() => mine.stop.abort());
    if (!mine.pressed) {
      mine.pressed = true;
      const hit = elementAt(event.clientX, event.clientY);
      if (hit && !reaches(hit, element)) mine.missed = nameCover(hit);
    } else if (event.type === "mouseup" && needsWholeClick && focused !== element && takesText(focused)) {
      // Leaving a field can show an error message, which pushes the target away from under the pressed button.
      if (hasLeft(element, event) && findSpot(element).hit) mine.missed ??= "something else";
    }
    if (mine.missed) suppressEvent(event);
  };
  for (const type of PRESS_EVENTS) addEventListener(type, check, options);
  addEventListener("pointermove", () => (mine.hovered = true), options);
  if (button === "left") return;
  // The browser's own menu cannot be worked, and on Linux the middle button pastes whatever was last selected.
  addEventListener("contextmenu", (event) => event.preventDefault(), { signal: mine.stop.signal });
  if (button === "middle") addEventListener("paste", suppressEvent, options);
}

export const wasHovered = () => guard.hovered;

export function endGuard() {
  guard.stop.abort();
  return guard.missed;
}

const animationsCarrying = (element) =>
  movingAnimations(LONGEST_MOVE_MS).filter(({ effect }) => contains(effect.target, element));

export async function aim(handle) {
  const element = elementOf(handle);
  const carried = animationsCarrying(element);
  if (carried.length) await Promise.allSettled(carried.map(({ finished }) => finished));
  const surfaces = surfacesOf(element).filter(isOnShow);
  const shown = surfaces.find((surface) => !isConcealed(surface)) ?? surfaces[0];
  if (!shown) throw new Refusal("The target is not visible. Open whatever holds it, then take a new snapshot.");
  let spot = findSpot(element);
  let scrolled = false;
  for (const [block, inline] of ALIGNMENTS) {
    if (spot.hit) break;
    scrollToShow(shown, { block, inline, behavior: "instant" });
    await nextFrame();
    scrolled = true;
    spot = findSpot(elementOf(handle));
  }
  if (!spot.hit) {
    const ignoresMouse = closest(element, ({ inert }) => inert) || getComputedStyle(element).pointerEvents === "none";
    const behindNothing = spot.cover && contains(spot.cover, element) && !document.querySelector(":modal");
    if (factsOf(element).disabled || (ignoresMouse && behindNothing)) throw new Refusal("The target is disabled.");
    if (spot.isFull) throw new Refusal("Other controls fill the target, and would take the click. Choose one of them.");
    throw spot.cover ? coveredBy(spot.cover) : new Refusal("The target lies outside the page and cannot be reached.");
  }
  return aimed(element, spot, scrolled);
}

// The facts of a click that a layer takes. A layer with no name is known by the target, whose words count in any case.
function factsThrough(layer, hit, target) {
  const taker = controlRole(hit) ? hit : layer;
  const isNamed = controlRole(taker) || authoredName(taker, []) || taker.title;
  const facts = factsOf(isNamed ? taker : target);
  if (isNamed && (!facts.text || facts.text === facts.name)) facts.text = clip(nameOf(target), 100);
  return { ...facts, disabled: facts.disabled || isDisabled(target) };
}

function aimed(element, { x, y, hit, surface, layer }, scrolled) {
  touched.add(operated(element));
  aimEdit(operated(element));
  const facts = { ...(layer ? factsThrough(layer, hit, element) : factsOf(hit)), box: boxOf(surface.getBoundingClientRect()) };
  facts.just_scrolled ||= scrolled;
  return { x, y, scrolled, facts, layer: layer ? hold(layer) : 0, unheard: !layer && hit === element && needsOnlyFocus(element) };
}

// Aims at once if the target is in view and at rest, which saves a round trip. Otherwise null.
export function aimIfReady(handle) {
  const element = elementOf(handle);
  const spot = !animationsCarrying(element).length && surfacesOf(element).some(isOnShow) && findSpot(element);
  return spot.hit ? aimed(element, spot, false) : null;
}

export const frameOrigin = (handle) => contentOrigin(elementOf(handle));

// Converts a point in a child frame to this frame's coordinates, scrolling it into view.
export async function throughFrame(handle, innerX, innerY) {
  const frame = elementOf(handle);
  const place = () => {
    const origin = contentOrigin(frame);
    const [x, y] = [origin.left + innerX * origin.scale, origin.top + innerY * origin.scale];
    return { x, y, origin, hit: elementAt(x, y) };
  };
  const centre = (pane, { left, top, right, width, height }) => {
    const { x, y } = place();
    const across = x < left || x > right ? x - left - width / 2 : 0;
    pane.scrollBy({ left: across, top: y - top - height / 2, behavior: "instant" });
  };
  let point = place();
  const scrolled = point.hit !== frame;
  if (scrolled) {
    frame.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    for (let pane = parentOf(frame); pane && pane !== document.scrollingElement; pane = parentOf(pane)) {
      centre(pane, pane.getBoundingClientRect());
    }
    centre(window, new DOMRect(0, 0, innerWidth, innerHeight));
    await nextFrame();
    point = place();
  }
  if (point.hit && point.hit !== frame) throw coveredBy(point.hit);
  return { x: point.x, y: point.y, origin: point.origin, scrolled };
}

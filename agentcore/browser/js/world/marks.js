// Where controls can be seen, so that their refs can be drawn on a picture.
import { childElements, contains, drawnRects, elementAt, elementOf, hold } from "./dom.js";
import { rectOfArea } from "./embedded.js";
import { boxOf } from "./facts.js";
import { contentOrigin } from "./locate.js";
import { reaches } from "./pointer.js";
import { isField, takesText } from "./roles.js";
import { controlsOn } from "./scan_cache.js";
import { cropByPanes, overlapOf, uncoveredPart } from "./visible_part.js";

const FAINTEST = 0.05;

function isTransparent({ box, element }) {
  // A styled tick box, list or field for a code lies transparent over what is drawn for it.
  const standsIn = box.element === element && isField(element) && (!takesText(element) || box.style.opacity === "0");
  let opacity = 1;
  for (let outer = standsIn ? box.parent : box; outer.style; outer = outer.parent) opacity *= outer.style.opacity;
  return opacity < FAINTEST;
}

// A link has a rectangle for each of its lines, and a wrapper of no size has those of its children.
function rectsOf(element) {
  const rects = drawnRects(element).filter(({ width, height }) => width > 1 && height > 1);
  return rects.length ? rects : childElements(element).flatMap(rectsOf);
}

const isSameSize = (a, b) => a.width === b?.width && a.height === b?.height;

function seenPart(control, view) {
  const { box, element } = control;
  const rects = element.localName === "area" ? [rectOfArea(element, box.element)] : rectsOf(box.element);
  const inView = rects.map((rect) => overlapOf(rect, view)).filter(Boolean);
  if (!inView.length || box.style.visibility !== "visible" || isTransparent(control)) return null;
  const isOnTop = (x, y) => {
    const hit = elementAt(x, y);
    if (control.isDrawn && contains(box.element, hit)) return true;
    // A hit test passes through a control that ignores the mouse, as a disabled one may.
    return hit && (reaches(hit, element) || (box.style.pointerEvents === "none" && contains(hit, element)));
  };
  const parts = inView.map((rect) => uncoveredPart(cropByPanes(rect, box), isOnTop)).filter(Boolean);
  // Lines that start below each other and are all seen whole, as in a wrapped title, get one outline.
  const isBlock = inView.length > 1 && inView.every((rect, at) => isSameSize(rect, parts[at]) && rect.left === inView[0].left);
  if (isBlock) return overlapOf(box.element.getBoundingClientRect(), view) ?? inView[0];
  return parts.sort((a, b) => b.width * b.height - a.width * a.height)[0];
}

// A frame, with the part of it that is in view in its own coordinates.
function frameInView(control, view) {
  const { box, element, ref } = control;
  const part = cropByPanes(overlapOf(element.getBoundingClientRect(), view), box);
  if (!part || isTransparent(control)) return [];
  const { left, top, scale } = contentOrigin(element);
  const inner = new DOMRect((part.x - left) / scale, (part.y - top) / scale, part.width / scale, part.height / scale);
  return [{ handle: hold(element), salt: ref, view: boxOf(inner) }];
}

// The visible parts of at most `most` controls (of all if null) and the frames, within `given` or the viewport.
export function refBoxes(salt, most, given) {
  const viewport = new DOMRect(0, 0, innerWidth, innerHeight);
  const view = given ? overlapOf(DOMRect.fromRect(given), viewport) : viewport;
  const [boxes, frames] = [[], []];
  for (const control of view ? controlsOn(salt) : []) {
    if (boxes.length === most) break;
    if (control.role === "frame") frames.push(...frameInView(control, view));
    const part = control.role !== "frame" && control.role !== "scrollable" && seenPart(control, view);
    if (part) boxes.push([control.ref, boxOf(part)]);
  }
  return { boxes, frames };
}

// Converts the boxes of a child frame to this frame's coordinates, and keeps what nothing here covers.
export function seenThroughFrame(handle, boxes) {
  const frame = elementOf(handle);
  const { left, top, scale } = contentOrigin(frame);
  return boxes.flatMap(([ref, { x, y, width, height }]) => {
    const moved = new DOMRect(left + x * scale, top + y * scale, width * scale, height * scale);
    const part = uncoveredPart(moved, (...point) => elementAt(...point) === frame);
    return part ? [[ref, boxOf(part)]] : [];
  });
}

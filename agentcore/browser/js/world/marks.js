// Where the controls in view are, so that their refs can be drawn on a picture.
import { contains, elementAt } from "./dom.js";
import { boxOf } from "./facts.js";
import { controlsOn } from "./scan_cache.js";

export function refBoxes(salt) {
  const boxes = {};
  for (const { ref, role, box } of controlsOn(salt)) {
    const rect = box.element.getBoundingClientRect();
    if (role === "frame" || role === "scrollable" || !rect.width || rect.bottom < 0 || rect.top > innerHeight) continue;
    const top = elementAt(rect.x + rect.width / 2, rect.y + rect.height / 2);
    if (top && (contains(box.element, top) || contains(top, box.element))) boxes[ref] = boxOf(rect);
  }
  return boxes;
}

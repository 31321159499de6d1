// What skills and traces ask of a page.
import { elementOf } from "./dom.js";
import { listenToLesson } from "./lesson.js";
import { candidates, sightOf, visibleLines } from "./sighting.js";

export const durableCalls = {
  candidates, listenToLesson, visibleLines,
  sightOf: (handle, salt, act) => sightOf(elementOf(handle), salt, act),
};

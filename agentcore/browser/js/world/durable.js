// What skills and traces ask of a page.
import { candidates, sightOf, visibleLines } from "./descriptors.js";
import { elementOf } from "./dom.js";
import { listenToLesson } from "./teaching.js";

export const durableCalls = {
  candidates, listenToLesson, visibleLines,
  sightOf: (handle, salt, act) => sightOf(elementOf(handle), salt, act),
};

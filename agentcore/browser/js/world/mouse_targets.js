// The elements that js/listeners.js says are listening to the mouse.
import { controlRole } from "./roles.js";

const LONGEST_TEXT = 100;
const MOST_PARTS = 6;
const RANKS = ["clickable", "dropzone", "delegate"]; // the later wins
const roles = new Map();

function heard(answer) {
  const [element, role] = [answer.relatedTarget, answer.type.split(":")[1]];
  if (element && !controlRole(element) && RANKS.indexOf(role) > RANKS.indexOf(roles.get(element))) {
    roles.set(element, role);
  }
}

export function findListening(found) {
  for (const role of RANKS) addEventListener(`pilothouse:${role}`, heard);
  dispatchEvent(new Event("pilothouse:listeners"));
  for (const element of roles.keys()) {
    if (element.isConnected) found.add(element);
    else roles.delete(element);
  }
}

// The role that a listener gives an element. Only a small one is clickable: a larger one listens for its children.
export function roleByListener(element) {
  const role = roles.get(element);
  if (role !== "clickable") return role === "dropzone" ? role : "";
  const inside = element.getElementsByTagName("*");
  if (inside[MOST_PARTS]) return "";
  const parts = [...inside];
  const standsAlone = (part) =>
    part.matches("li, tr, [role], [tabindex], [onclick], [draggable]") || roles.has(part) || controlRole(part) ||
    getComputedStyle(part).cursor !== getComputedStyle(element).cursor;
  const small = element.textContent.trim().length <= LONGEST_TEXT;
  return small && !parts.some(standsAlone) && (parts.length || element.textContent.trim()) ? role : "";
}

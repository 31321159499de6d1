// Says whether a scripted list is still open, and where a click would close it.
import { closestMatch, contains, elementAt, elementOf, focusedElement, hold, isVisible, listed, parentOf } from "./dom.js";
import { factsOf, operated } from "./facts.js";
import { nameOf } from "./names.js";
import { controlRole } from "./roles.js";
import { AN_OPTION, A_LIST, boxOfOpener, isNewControl } from "./scripted_lists.js";
import { spotsOn, wrappersOf } from "./surfaces.js";

const SAYS_APPLY = /^(apply|ok|done|save|confirm)\b/i;
const A_WINDOW = "dialog, [role=dialog], [role=alertdialog]";

let openList = null;

// Remembers the list that holds the option, which may itself be gone once it is chosen.
function noteList(optionHandle) {
  const option = elementOf(optionHandle);
  openList = closestMatch(parentOf(option), `${A_LIST}, ul, ol`) ?? parentOf(option.labels?.[0] ?? option);
}

// The first of the points whose hit passes the test, as `aim` would give it.
function spotWhere(points, test) {
  for (const { x, y } of points) {
    const hit = elementAt(x, y);
    if (hit && !controlRole(operated(hit)) && test(hit)) {
      return { handle: hold(hit), spot: { x, y, scrolled: false, layer: 0, facts: factsOf(hit) } };
    }
  }
  return null;
}

// A point of the layer that lies behind the list and over the opener.
function backdropSpot(opener, list) {
  const box = boxOfOpener(opener);
  const points = [...spotsOn(box)];
  if (points.some(({ x, y }) => contains(box, elementAt(x, y)))) return null;
  const fillsView = ({ width, height }) => width >= innerWidth * 0.9 && height >= innerHeight * 0.9;
  const isBackdrop = (hit) => fillsView(hit.getBoundingClientRect()) && !contains(hit, opener) && !contains(list, hit);
  return spotWhere([...points, ...(closestMatch(opener, A_WINDOW) ? [] : [{ x: 2, y: 2 }])], isBackdrop);
}

// A point of the opener's page or dialog where there is nothing to click.
function blankSpot(opener) {
  const around = closestMatch(opener, A_WINDOW) ?? document.documentElement;
  const isBlank = (hit) => hit === around || (contains(around, hit) && hit.matches("body, main, form, h1, h2") && !listed.has(hit));
  return spotWhere(spotsOn(around), isBlank);
}

// Null if the list is closed, or lies under something that the choice opened. Otherwise how it might be closed.
function listLeftOpen(handle) {
  const opener = elementOf(handle);
  const list = openList?.isConnected && isVisible(openList) ? openList : null;
  const hits = list ? [...spotsOn(list)].map(({ x, y }) => elementAt(x, y)) : [];
  const isExpanded = opener.ariaExpanded === "true";
  if (opener.ariaExpanded === "false" || (hits.length ? !hits.some((hit) => contains(list, hit)) : !isExpanded)) return null;
  const popup = list && [list, ...wrappersOf(list, 2)].findLast((outer) => !contains(outer, opener));
  const apply = [...(popup?.querySelectorAll("button, [role=button]") ?? [])]
    .find((button) => isNewControl(button) && !closestMatch(button, AN_OPTION) && isVisible(button) && SAYS_APPLY.test(nameOf(button)));
  const dialog = closestMatch(opener, A_WINDOW);
  return {
    isExpanded, apply: apply ? nameOf(apply) : "", backdrop: backdropSpot(opener, list), blank: blankSpot(opener),
    mayEscape: !dialog || !contains(dialog, focusedElement()), // else the key could close the dialog too
  };
}

const dropFocus = () => focusedElement()?.blur();

export const listClosingCalls = { dropFocus, listLeftOpen, noteList };

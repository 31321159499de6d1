// Scrolls the pane that a reader would: the modal, the page, or else the largest pane in view.
import { closest, contains, elementAt, elementOf, hold, isFrame, queryAll } from "./dom.js";

const AXES = {
  y: { overflow: "overflowY", position: "scrollTop", whole: "scrollHeight", visible: "clientHeight", side: "top" },
  x: { overflow: "overflowX", position: "scrollLeft", whole: "scrollWidth", visible: "clientWidth", side: "left" },
};
const GRID = [0.1, 0.3, 0.5, 0.7, 0.9];

function canScroll(element, axis) {
  if (element[axis.whole] - element[axis.visible] < 2) return false;
  const overflow = (of) => getComputedStyle(of)[axis.overflow];
  const root = overflow(document.documentElement);
  if (element === document.scrollingElement) {
    return !["hidden", "clip"].includes(root === "visible" && document.body ? overflow(document.body) : root);
  }
  return !(element === document.body && root === "visible") && ["auto", "scroll"].includes(overflow(element));
}

// The pixels before and after what is in view. A chat or a right-to-left pane counts back from its far end.
export function roomIn(pane, axisName) {
  const axis = AXES[axisName];
  const { flexDirection, direction } = getComputedStyle(pane);
  const reversed = axisName === "y" ? flexDirection === "column-reverse" : direction === "rtl";
  const gone = Math.round(Math.abs(pane[axis.position]));
  const rest = pane[axis.whole] - pane[axis.visible] - gone;
  return reversed ? [rest, gone] : [gone, rest];
}

function isOnTop(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return contains(element, elementAt(x + width / 2, y + height / 2));
}

function mainPane(axis) {
  const votes = new Map();
  const page = document.scrollingElement;
  const pageScrolls = page && canScroll(page, axis) && page[axis.whole] - page[axis.visible] > 60;
  let pinned = 0;
  for (const x of GRID) {
    for (const y of GRID) {
      const hit = elementAt(x * innerWidth, y * innerHeight);
      if (closest(hit, (outer) => getComputedStyle(outer).position === "fixed")) pinned += 1;
      const pane = closest(hit, (outer) => outer !== page && (isFrame(outer) || canScroll(outer, axis)));
      if (pane) votes.set(pane, (votes.get(pane) ?? 0) + 1);
    }
  }
  const [best] = [...votes].sort((a, b) => b[1] - a[1])[0] ?? [];
  // A layer over the whole viewport, such as a modal's backdrop, puts the page out of reach.
  if (pageScrolls && pinned < GRID.length ** 2) return page;
  if (best) return best;
  const panes = queryAll("*").filter((element) => element !== page && canScroll(element, axis));
  return panes.find(isOnTop) ?? (pageScrolls ? page : (panes[0] ?? page));
}

function scrollPane(handle, axisName, sign, pixels) {
  const axis = AXES[axisName];
  const around = handle && closest(elementOf(handle), (outer) => isFrame(outer) || canScroll(outer, axis));
  const pane = around || mainPane(axis);
  if (isFrame(pane)) return { frame: hold(pane) };
  const before = pane[axis.position];
  pane.scrollBy({ [axis.side]: sign * (pixels ?? pane[axis.visible] * 0.8), behavior: "instant" });
  return {
    moved: Math.round(Math.abs(pane[axis.position] - before)),
    left: roomIn(pane, axisName)[sign < 0 ? 0 : 1],
  };
}

// Scrolls an option's list down by most of its height, or else back to its start. Returns whether it moved.
function scrollList(optionHandle, down) {
  const list = closest(elementOf(optionHandle), (outer) => canScroll(outer, AXES.y));
  if (!list || list === document.scrollingElement) return false;
  return scrollPane(hold(list), "y", down ? 1 : -1, down ? null : list.scrollTop).moved > 0;
}

export function reveal(handle) {
  elementOf(handle).scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
}

export const scrollCalls = { reveal, scrollList, scrollPane };

// Finds the part of a rectangle that is neither cropped nor covered.

const THINNEST = 3; // pixels
// Points to try first, as shares of the width and height. They miss a round control's corners.
const PROBES = [[0.5, 0.5], [0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1], [0.2, 0.2], [0.8, 0.2], [0.2, 0.8], [0.8, 0.8]];
const STOPS = [0, 0.2, 0.5, 0.8, 1];

const rectFromEdges = (left, top, right, bottom) =>
  right - left >= THINNEST && bottom - top >= THINNEST ? new DOMRect(left, top, right - left, bottom - top) : null;

export const overlapOf = (a, b) =>
  rectFromEdges(Math.max(a.left, b.left), Math.max(a.top, b.top), Math.min(a.right, b.right), Math.min(a.bottom, b.bottom));

// Crops by the overflow of a scanned box's ancestors. Where that may not apply, it leaves the rest to hit tests.
export function cropByPanes(rect, box) {
  let escapes = false;
  for (let inner = box; rect && inner.parent.style && inner.parent.element !== document.body; inner = inner.parent) {
    const { position } = inner.style;
    if (position === "fixed" || (position === "absolute" && inner.element.matches(":modal, :popover-open"))) break;
    const { element, style } = inner.parent;
    escapes = (escapes || position === "absolute") && style.position === "static";
    const crops = style.overflowX !== "visible" && style.overflowY !== "visible" && element !== document.documentElement;
    if (crops && !escapes && !["inline", "contents"].includes(style.display)) {
      rect = overlapOf(rect, element.getBoundingClientRect());
    }
  }
  return rect;
}

// The first and last column and row of the largest block of the grid that is clear throughout.
function largestBlock(clear) {
  const spans = STOPS.flatMap((_, from) => STOPS.slice(from).map((__, more) => [from, from + more]));
  const length = ([from, to]) => STOPS[to] - STOPS[from] + 0.1;
  let [best, largest] = [null, 0];
  for (const columns of spans) {
    for (const rows of spans) {
      const area = length(columns) * length(rows);
      const isClear = (row) => row.slice(columns[0], columns[1] + 1).every(Boolean);
      if (area > largest && clear.slice(rows[0], rows[1] + 1).every(isClear)) [best, largest] = [[columns, rows], area];
    }
  }
  return best;
}

// The last coordinate that is clear, on the way from one that is to one that is not.
function lastClear(clear, blocked, isClear) {
  while (Math.abs(blocked - clear) > 1) {
    const middle = (clear + blocked) / 2;
    if (isClear(middle)) clear = middle;
    else blocked = middle;
  }
  return clear;
}

// The largest rectangle within `rect` whose points pass `isClear`, or null.
export function uncoveredPart(rect, isClear) {
  if (!rect) return null;
  const xAt = (share) => rect.left + 1 + (rect.width - 2) * share;
  const yAt = (share) => rect.top + 1 + (rect.height - 2) * share;
  const passed = PROBES.filter(([x, y]) => isClear(xAt(x), yAt(y))).length;
  if (passed === 0 || passed === PROBES.length) return passed ? rect : null;
  const [xs, ys] = [STOPS.map(xAt), STOPS.map(yAt)];
  const [columns, rows] = largestBlock(ys.map((y) => xs.map((x) => isClear(x, y))));
  const columnIsClear = (x) => ys.slice(rows[0], rows[1] + 1).every((y) => isClear(x, y));
  const rowIsClear = (y) => xs.slice(columns[0], columns[1] + 1).every((x) => isClear(x, y));
  const edge = (stops, at, step, end, test) => (at + step in stops ? lastClear(stops[at], stops[at + step], test) : end);
  return rectFromEdges(
    edge(xs, columns[0], -1, rect.left, columnIsClear),
    edge(ys, rows[0], -1, rect.top, rowIsClear),
    edge(xs, columns[1], 1, rect.right, columnIsClear),
    edge(ys, rows[1], 1, rect.bottom, rowIsClear),
  );
}

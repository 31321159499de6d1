// Draws over the page, never in it: marks, search matches and the agent's pointer.
import { byId, draw, make } from "./dom.js";

const HAND_MS = 1500;
const STROKE_STEP = 3;

const shapeOf = ({ kind, points }) =>
  kind === "dot" ? draw("circle", { cx: points[0][0], cy: points[0][1], r: 7 }) : draw("polyline", { points: points.join(" ") });

function offerPen(view, screen) {
  const [canvas, pen] = [byId("screen"), byId("pen")];
  const setPen = (on) => {
    pen.ariaPressed = String(on);
    byId("stage").classList.toggle("drawing", on);
  };
  pen.addEventListener("click", () => setPen(pen.ariaPressed !== "true"));
  view.on("quote-gone", () => setPen(false));
  addEventListener("keydown", ({ key }) => key === "Escape" && setPen(false), true);

  canvas.addEventListener("pointerdown", (first) => {
    if (first.button || !(first.altKey || pen.ariaPressed === "true") || !pen.checkVisibility()) return;
    first.preventDefault(); // no mouse events follow, so the page gets none
    canvas.setPointerCapture(first.pointerId);
    const [points, stroke] = [[], new AbortController()];
    const add = (event) => {
      const { x, y } = screen.toPage(event);
      const point = [Math.max(0, Math.min(screen.page.width - 1, x)), Math.max(0, Math.min(screen.page.height - 1, y))];
      const [lastX, lastY] = points.at(-1) ?? [-Infinity, 0];
      if (Math.hypot(x - lastX, y - lastY) >= STROKE_STEP && points.length < 2000) points.push(point.map(Math.round));
      byId("stroke").replaceChildren(shapeOf({ kind: points.length > 1 ? "line" : "dot", points }));
    };
    const end = ({ type }) => {
      stroke.abort();
      if (type === "pointerup") view.send({ type: "mark", points });
      byId("marks").append(...byId("stroke").children); // shown until the server says where it is anchored
      if (type !== "pointerup") byId("marks").lastChild.remove();
    };
    add(first);
    canvas.addEventListener("pointermove", add, { signal: stroke.signal });
    for (const type of ["pointerup", "pointercancel"]) canvas.addEventListener(type, end, { signal: stroke.signal });
  });
}

function showHand(view) {
  view.on("hand", ({ box: { x, y, width, height }, typing }) => {
    const field = draw("rect", { x: x - 3, y: y - 3, width: width + 6, height: height + 6, rx: 6 });
    const mark = typing ? field : draw("circle", { cx: x + width / 2, cy: y + height / 2, r: 18 });
    byId("hand").append(mark);
    setTimeout(() => mark.remove(), HAND_MS);
  });
  view.on("status", ({ recent, open, operator }, before) => {
    byId("recent").hidden = !open || !recent.length || Boolean(operator);
    if (String(recent) !== String(before.recent)) byId("recent").replaceChildren(...recent.map((text) => make("li", {}, text)));
  });
}

export function drawOverlay(view, screen) {
  view.on("overlay", ({ marks, matches }) => {
    byId("marks").replaceChildren(...marks.map(shapeOf));
    byId("matches").replaceChildren(...matches.map(({ current, ...box }) => draw("rect", { ...box, class: current ? "current" : "" })));
  });
  view.on("quote-gone", () => byId("marks").replaceChildren());
  offerPen(view, screen);
  showHand(view);
}

// Sends the operator's mouse and touch input to the page while they hold the controls.
import { toast } from "../page.js";
import { byId, isMac } from "./dom.js";

const BUTTONS = ["left", "middle", "right", "back", "forward"];
const LINE_PIXELS = 40;

// The modifiers that are held. The shortcut key is sent as Control, also where it is Command.
export function modifiersOf(event) {
  if (event.getModifierState("AltGraph")) return [];
  const [control, meta] = isMac ? [event.metaKey, event.ctrlKey] : [event.ctrlKey, event.metaKey];
  const held = { Control: control, Meta: meta, Alt: event.altKey, Shift: event.shiftKey };
  return Object.keys(held).filter((name) => held[name]);
}

export function forwardMouse(view, screen, focusPage) {
  const canvas = byId("screen");
  let pressed = false;
  let waitingMove = null;

  function sendMove() {
    if (waitingMove) view.send(waitingMove);
    waitingMove = null;
  }

  function send(name, event, more = {}) {
    const message = { type: "mouse", event: name, ...screen.toPage(event), modifiers: modifiersOf(event), ...more };
    if (name === "move") {
      if (!waitingMove) requestAnimationFrame(sendMove);
      waitingMove = message;
      return;
    }
    sendMove();
    view.send(message);
  }

  function press(name, event) {
    event.preventDefault(); // a side button would take the dashboard itself back
    pressed = event.buttons > 0;
    send(name, event, { button: BUTTONS[event.button] ?? "left", clicks: Math.min(3, event.detail || 1) });
  }

  const whenMine = (listener) => (event) => view.status.mine && listener(event);
  canvas.addEventListener("mousedown", (event) => {
    if (!view.status.mine) return;
    focusPage(event);
    press("down", event);
  });
  canvas.addEventListener("click", (event) => {
    const couldTake = byId("take").checkVisibility() && !view.status.mine && !view.status.operator;
    if (couldTake && !event.altKey && byId("pen").ariaPressed !== "true") toast("Take over to use the page.");
  });
  addEventListener("mouseup", whenMine((event) => pressed && press("up", event)));
  addEventListener("mousemove", whenMine((event) => (pressed || event.target === canvas) && send("move", event)));
  canvas.addEventListener("mouseleave", whenMine((event) => pressed || send("leave", event)));
  canvas.addEventListener("mouseleave", () => (byId("link-hint").hidden = true));
  canvas.addEventListener("contextmenu", whenMine((event) => event.preventDefault()));
  canvas.addEventListener("wheel", whenMine((event) => {
    event.preventDefault();
    const unit = [1, LINE_PIXELS, screen.page.height][event.deltaMode];
    if (event.ctrlKey) view.emit("zoom-wheel", event.deltaY);
    else send("wheel", event, { dx: event.deltaX * unit, dy: event.deltaY * unit });
  }), { passive: false });

  for (const name of ["start", "move", "end", "cancel"]) {
    canvas.addEventListener(`touch${name}`, whenMine((event) => {
      if (byId("pen").ariaPressed === "true") return;
      event.preventDefault();
      const touches = name === "end" ? event.changedTouches : event.targetTouches;
      const fingers = [...touches].map((touch) => ({ id: Math.abs(touch.identifier) % 1000, ...screen.toPage(touch) }));
      view.send({ type: "touch", event: name, fingers });
      canvas.dataset.touched = "";
    }), { passive: false });
  }

  view.on("pointer", ({ cursor, tip, link, editable }) => {
    canvas.style.cursor = cursor;
    canvas.title = tip;
    Object.assign(byId("link-hint"), { textContent: link, hidden: !link });
    // A phone shows its keyboard for as long as our field has the focus.
    if ("touched" in canvas.dataset) (editable ? focusPage : () => byId("stage").focus())();
    delete canvas.dataset.touched;
  });
  view.on("status", ({ mine }) => {
    if (mine) return;
    [canvas.style.cursor, canvas.title, byId("link-hint").hidden, pressed] = ["", "", true, false];
  });
}

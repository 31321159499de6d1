// Sends the operator's mouse and keyboard to the page while they hold the controls.

const BUTTONS = ["left", "middle", "right"];
const MODIFIERS = { ctrlKey: "Control", metaKey: "ControlOrMeta", altKey: "Alt", shiftKey: "Shift" };

// `keys` is an unseen text field, which gives us pasting and input methods. `exit` gets the focus on Shift+Esc.
export function forwardInput(screen, keys, exit, view) {
  function mouse(name, event, extra = {}) {
    if (!view.mine) return;
    event.preventDefault();
    const box = screen.getBoundingClientRect();
    const [x, y] = [((event.clientX - box.x) / box.width) * view.width, ((event.clientY - box.y) / box.height) * view.height];
    const clicks = Math.min(3, event.detail || 1);
    view.send({ type: "mouse", event: name, x, y, button: BUTTONS[event.button] ?? "left", clicks, ...extra });
  }

  screen.addEventListener("mousedown", (event) => {
    if (view.mine) keys.focus({ preventScroll: true });
    mouse("down", event);
    addEventListener("mouseup", (release) => mouse("up", release), { once: true });
  });
  screen.addEventListener("mousemove", (event) => mouse("move", event));
  screen.addEventListener("wheel", (event) => mouse("wheel", event, { dx: event.deltaX, dy: event.deltaY }));
  screen.addEventListener("contextmenu", (event) => view.mine && event.preventDefault());

  keys.addEventListener("keydown", (event) => {
    const { key } = event;
    const shortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    const composes = event.isComposing || ["Dead", "Process", "Unidentified"].includes(key);
    if (composes || ["Control", "Meta", "Alt", "Shift"].includes(key) || (shortcut && key === "v")) return;
    event.preventDefault();
    if (key === "Escape" && event.shiftKey) return void exit.focus();
    const held = Object.keys(MODIFIERS).filter((flag) => event[flag] && (shortcut || key.length > 1));
    view.send({ type: "key", key: [...held.map((flag) => MODIFIERS[flag]), key].join("+") });
  });

  function sendText(event) {
    if (event.isComposing || !keys.value) return;
    view.send({ type: "text", text: keys.value });
    keys.value = "";
  }
  keys.addEventListener("input", sendText);
  keys.addEventListener("compositionend", sendText);
}

// Sends the operator's keyboard to the page. A hidden text field gives us pasting and input methods.
import { byId, isShortcut } from "./dom.js";
import { modifiersOf } from "./mouse.js";

const EDITS = { deleteContentBackward: ["Backspace", 8], deleteContentForward: ["Delete", 46], insertLineBreak: ["Enter", 13] };

export function sendStroke(view, key, code, keyCode, modifiers = []) {
  for (const event of ["down", "up"]) view.send({ type: "key", event, key, code, key_code: keyCode, modifiers });
}

// Returns a function that gives the page the keyboard focus.
export function forwardKeys(view) {
  const [keys, stage] = [byId("keys"), byId("stage")];
  const down = new Map(); // by code

  function send(name, event) {
    const { key, code, keyCode, repeat } = event;
    const typed = key.length === 1 && !isShortcut(event) && !/^[a-z0-9]$/i.test(key); // Option+2 types a sign
    const modifiers = modifiersOf(event).filter((each) => !(typed && each === "Alt"));
    view.send({ type: "key", event: name, key, code, key_code: keyCode, repeat, modifiers });
  }

  keys.addEventListener("keydown", (event) => {
    const composes = event.isComposing || event.keyCode === 229 || ["Dead", "Process", "Unidentified"].includes(event.key);
    const pastes = (isShortcut(event) && event.keyCode === 86) || (event.shiftKey && event.key === "Insert");
    if (composes || pastes || event.defaultPrevented) return;
    event.preventDefault();
    if (event.key === "Escape" && event.shiftKey) return void byId("take").focus();
    down.set(event.code, event);
    return send("down", event);
  });
  keys.addEventListener("keyup", (event) => down.delete(event.code) && send("up", event));
  keys.addEventListener("blur", () => {
    for (const event of down.values()) send("up", event);
    down.clear();
  });

  keys.addEventListener("paste", (event) => {
    event.preventDefault();
    view.send({ type: "text", text: event.clipboardData.getData("text/plain"), pasted: true });
  });
  keys.addEventListener("compositionupdate", ({ data }) => view.send({ type: "text", text: data, composing: true }));
  keys.addEventListener("compositionend", ({ data }) => {
    view.send({ type: "text", text: data, composing: !data });
    keys.value = "";
  });
  // On-screen keyboards report edits, not keys.
  keys.addEventListener("beforeinput", (event) => {
    if (event.isComposing || event.inputType.includes("Composition")) return;
    event.preventDefault();
    const [key, keyCode] = EDITS[event.inputType] ?? [];
    if (key) sendStroke(view, key, key, keyCode);
    else if (event.data) view.send({ type: "text", text: event.data });
  });

  // Focuses the hidden field at the click, so that an input method shows its candidates beside the page's field.
  function focusPage(at) {
    const { x, y } = stage.getBoundingClientRect();
    if (at) Object.assign(keys.style, { left: `${at.clientX - x}px`, top: `${at.clientY - y - 8}px` });
    (view.status.mine ? keys : stage).focus({ preventScroll: true });
  }

  stage.addEventListener("keydown", (event) => {
    if (event.target !== stage || event.key !== "Enter") return;
    event.preventDefault();
    focusPage();
  });
  view.on("status", ({ mine }) => (keys.hidden = !mine));
  return focusPage;
}

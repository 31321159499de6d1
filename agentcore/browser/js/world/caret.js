// A blinking caret would cost a watched session two frames a second for as long as a field has the focus. An animation
// holds it still without a change to the DOM, and on the field alone, since a style on the root restyles the page.
import { focusedElement } from "./dom.js";
import { takesText } from "./roles.js";

const steadied = new WeakSet();

function steadyCaret() {
  const field = focusedElement();
  if (!field || steadied.has(field) || !takesText(field)) return;
  steadied.add(field);
  field.animate({ caretAnimation: ["manual", "manual"] }, { fill: "forwards" });
}

addEventListener("focusin", steadyCaret, true);
steadyCaret();

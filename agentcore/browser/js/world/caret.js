// Stops the caret from blinking, which would cost the live view two frames a second while a field has the focus.
// An animation does so without changing the DOM. It is set on the field, since a style on the root restyles the page.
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

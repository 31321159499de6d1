// Access to the operator's own clipboard. `navigator.clipboard` exists only over HTTPS and on localhost.
import { toast } from "../page.js";

let lastCopied = "";

export async function copy(text) {
  lastCopied = text;
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const done = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  try {
    if (!done) await navigator.clipboard.writeText(text);
  } catch {
    toast("Your browser would not let the text be copied. Try again.");
  }
}

export async function pasted() {
  try {
    return await navigator.clipboard.readText();
  } catch {
    if (!lastCopied) toast("Your browser keeps its clipboard from this menu. Paste with the keyboard.");
    return lastCopied;
  }
}

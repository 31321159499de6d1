// A menu that floats beside a box. An entry is {label, run, keys?, checked?, disabled?}, and null draws a line.
import { isMac, make, placeBeside } from "./dom.js";

// Shows an element as a popover, which closes on Escape and on a click elsewhere. `closed` runs either way.
export function float(thing, box, closed) {
  thing.popover = "manual";
  thing.classList.add("floating");
  document.querySelector("main").append(thing);
  thing.showPopover();
  placeBeside(thing, box);
  const open = new AbortController();
  const close = () => {
    if (open.signal.aborted) return;
    open.abort();
    thing.remove();
    closed();
  };
  addEventListener("pointerdown", ({ target }) => thing.contains(target) || close(), { capture: true, signal: open.signal });
  const closingKeys = thing.matches("form, [role=dialog]") ? ["Escape"] : ["Escape", "Tab"]; // Tab moves between fields
  thing.addEventListener("keydown", ({ key }) => closingKeys.includes(key) && close());
  return close;
}

export function showMenu(name, entries, box, closed) {
  const menu = make("div", { className: "menu", role: "menu", ariaLabel: name });
  const item = ({ label, run, keys, checked, disabled = false }) => {
    const onclick = () => {
      close();
      run();
    };
    const role = checked === undefined ? { role: "menuitem" } : { role: "menuitemcheckbox", ariaChecked: checked };
    const hint = keys && make("kbd", { ariaHidden: true }, isMac ? keys.replace("Ctrl+", "⌘") : keys);
    return make("button", { type: "button", tabIndex: -1, disabled, onclick, ...role }, label, hint);
  };
  const kept = entries.filter((entry) => entry || entry === null);
  const tidy = kept.filter((entry, at) => entry || (kept[at - 1] && kept.slice(at).some(Boolean)));
  menu.append(...tidy.map((entry) => (entry ? item(entry) : make("hr"))));
  const close = float(menu, box, closed);
  const items = [...menu.querySelectorAll("button:enabled")];
  menu.addEventListener("keydown", (event) => {
    const at = items.indexOf(document.activeElement);
    const next = { ArrowDown: (at + 1) % items.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    items.at(next).focus();
  });
  menu.addEventListener("contextmenu", (event) => event.preventDefault());
  menu.addEventListener("pointermove", ({ target }) => target.closest("button")?.focus());
  items[0]?.focus();
}

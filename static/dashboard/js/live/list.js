// Draws the options of a <select>, which the browser would draw in a window of its own.
import { make } from "./dom.js";
import { float } from "./menu.js";

const FILTER_FROM = 13;
const PAGE = 10;
const TYPING_MS = 800;

// `done` gets the chosen option's index, or nothing.
export function showList({ name, options }, box, done) {
  const list = make("div", { id: "options", role: "listbox", ariaLabel: name || "Options", tabIndex: 0 });
  const filter = options.length >= FILTER_FROM &&
    make("input", { role: "combobox", ariaExpanded: true, ariaLabel: "Filter the options", placeholder: "Filter" });
  const [focused, whole] = [filter || list, make("div", { className: "options" }, filter, list)];
  let [usable, active, chosen, typed, typedAt] = [[], null, undefined, "", 0];

  function activate(row) {
    if (!row) return;
    active?.classList.remove("active");
    (active = row).classList.add("active");
    focused.setAttribute("aria-activedescendant", row.id);
    row.scrollIntoView({ block: "nearest" });
  }

  function choose(row) {
    if (!row) return;
    chosen = Number(row.dataset.index);
    close();
  }

  function fill(wanted) {
    list.replaceChildren();
    let holder = list;
    for (const { index, label, group, disabled, selected } of options) {
      if (!`${label} ${group}`.toLowerCase().includes(wanted.trim().toLowerCase())) continue;
      if (!group) holder = list;
      else if (holder === list || holder.ariaLabel !== group) {
        holder = list.appendChild(make("div", { role: "group", ariaLabel: group }, make("b", { ariaHidden: true }, group)));
      }
      const row = make("div", { id: `option-${index}`, role: "option", ariaSelected: selected, ariaDisabled: disabled }, label);
      row.dataset.index = index;
      holder.append(row);
    }
    usable = [...list.querySelectorAll("[role=option][aria-disabled=false]")];
    active = null;
    focused.removeAttribute("aria-activedescendant");
  }

  function jumpTo(letter, now) {
    [typed, typedAt] = [(now - typedAt < TYPING_MS ? typed : "") + letter.toLowerCase(), now];
    const from = usable.indexOf(active) + (typed.length === 1 ? 1 : 0);
    const inTurn = [...usable.slice(from), ...usable.slice(0, from)];
    activate(inTurn.find((row) => row.textContent.toLowerCase().startsWith(typed)));
  }

  focused.addEventListener("keydown", (event) => {
    const ends = filter ? {} : { Home: -usable.length, End: usable.length };
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE, PageUp: -PAGE, ...ends }[event.key];
    if (step) activate(usable[Math.max(0, Math.min(usable.length - 1, usable.indexOf(active) + step))]);
    else if (event.key === "Enter" || event.key === "Tab") choose(active);
    else if (!filter && event.key.length === 1) jumpTo(event.key, event.timeStamp);
    else return;
    event.preventDefault();
  });
  const rowAt = ({ target }) => usable.find((row) => row.contains(target));
  list.addEventListener("mousemove", (event) => activate(rowAt(event)));
  list.addEventListener("click", (event) => choose(rowAt(event)));
  if (filter) {
    filter.setAttribute("aria-controls", list.id);
    filter.addEventListener("input", () => {
      fill(filter.value);
      activate(usable[0]);
    });
  }

  fill("");
  whole.style.minWidth = `${Math.max(160, box.width)}px`;
  const close = float(whole, box, () => done(chosen));
  activate(usable.find((row) => row.ariaSelected === "true") ?? usable[0]);
  focused.focus();
  return close;
}

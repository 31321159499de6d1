// Names a control in words that stay the same from one visit, and one record, to the next. Permits are bound to them.
import { A_CELL, A_HEADING, A_RECORD, columnOf, headingIn, textIn } from "./context.js";
import { allRoots, childElements, clip, closest, closestMatch, contains, parentOf, squeeze } from "./dom.js";
import { authoredName, nameOf } from "./names.js";
import { anyRole, controlRole, isField } from "./roles.js";

const LONGEST_WORDS = 100;
const MOST_SIBLINGS = 40;
const NAMED_OPTIONS = 3;
const A_RADIO = "input[type=radio], [role=radio]";
const A_GROUP = "[role=radiogroup], [role=listbox], [role=group], fieldset";
const A_DIALOG = "dialog, [role=dialog], [role=alertdialog]";
const A_CONTROL = "a[href], button, input:not([type=hidden]), select, textarea, [role=button]";

// The radio buttons of one group. Some libraries give each its own name, and then the enclosing element decides.
export function radiosWith(radio) {
  const within = (outer) => [...outer.querySelectorAll(A_RADIO)].filter((other) => other.localName === radio.localName);
  const named = (outer) => within(outer).filter((other) => other.getAttribute("name") === radio.getAttribute("name"));
  const group = closestMatch(radio, "[role=radiogroup], fieldset");
  const holder = closest(radio, (outer) => outer.matches("[role=radiogroup]") || named(outer).length > 1);
  const found = holder && named(holder).length > 1 ? named(holder) : group && within(group);
  return found?.length ? found : [radio];
}

function titleOf(container) {
  const heading = container.querySelector(A_HEADING);
  return authoredName(container, []) || (heading ? textIn(heading) : "");
}

// The name of an option's list or radio group. Empty if a list has none.
export function groupNameOf(option) {
  const group = closestMatch(option, A_GROUP);
  const opener = group?.id && option.getRootNode().querySelector(`[aria-controls~="${CSS.escape(group.id)}"]`);
  const name = (group && titleOf(group)) || (opener && nameOf(opener));
  if (name || controlRole(option) !== "radio") return name || "";
  return radiosWith(option).slice(0, NAMED_OPTIONS).map(nameOf).join(" / ");
}

// A table control that is named after its row takes its column's name instead. A button keeps its own.
function nameInTable(element, role, own) {
  const cell = closestMatch(element, A_CELL);
  if (!cell || role === "button" || cell.querySelectorAll(A_CONTROL).length > 1) return own;
  if (isField(element) && !authoredName(element, element.labels ?? [])) return columnOf(element) || own;
  const row = cell.parentNode;
  const index = childElements(row).indexOf(cell);
  const beside = [row.previousElementSibling, row.nextElementSibling]
    .map((other) => other?.children[index]?.querySelector(A_CONTROL));
  return beside.some((other) => other && nameOf(other) === own) ? own : columnOf(element) || own;
}

function durableName(element, role, own) {
  if (role === "radio" || role === "option") return groupNameOf(element) || own;
  if (role === "row") return [...element.closest("table, [role=grid]")?.querySelectorAll("th, [role=columnheader]") ?? []]
    .map(textIn).find(Boolean) ?? "";
  return nameInTable(element, role, own);
}

// The nearest heading above the element. An h1 gives "", since the page's title often names the record.
function headingOver(element, container) {
  const before = (other) => other.previousElementSibling;
  for (let inner = element; inner && inner !== container; inner = parentOf(inner)) {
    let other = before(inner);
    for (let seen = 0; other && seen < MOST_SIBLINGS; other = before(other), seen++) {
      const heading = headingIn(other);
      if (heading) return heading.localName === "h1" ? "" : textIn(heading);
    }
  }
  return "";
}

function placeOf(element) {
  const container = closestMatch(element, `${A_DIALOG}, form`);
  const marked = container instanceof HTMLFormElement ? container.getAttribute("name") || container.getAttribute("id") : "";
  const title = container && (authoredName(container, []) || marked);
  const record = closestMatch(element, A_RECORD);
  const heading = headingOver(record && (!container || contains(container, record)) ? record : element, title && container);
  return [...new Set([container && container.matches(A_DIALOG) ? titleOf(container) || "dialog" : title, heading])].filter(Boolean).join(", ");
}

const lookOf = (element) =>
  [element.type, element.ariaLabel, element.title, element.placeholder, (element.labels?.[0] ?? element).textContent].join();

// Two controls with the same words in the same place may do different things, so each after the first gets a number.
function numberAmongTwins(element, name, place) {
  if (element.matches(`a[href], ${A_RADIO}, [role=option]`) || closestMatch(element, A_RECORD)) return 1;
  const roots = element.getRootNode() === document ? [document] : allRoots();
  const selector = CSS.escape(element.localName) + (element.role ? "[role]" : "");
  const look = lookOf(element);
  let number = 1;
  for (const other of roots.flatMap((root) => [...root.querySelectorAll(selector)])) {
    if (other === element) break;
    const isAlike = other.childElementCount === element.childElementCount && !other.contains(element) && lookOf(other) === look;
    if (isAlike && other.checkVisibility() && nameOf(other) === name && placeOf(other) === place) number += 1;
  }
  return number;
}

// What the control belongs to, as a reader would say it: its row, its dialog or the page.
export function recordName(element) {
  const row = closestMatch(element, "tr, [role=row]");
  const cells = row?.closest("table, [role=grid]")?.querySelector("thead, tr > th + th, [role=columnheader]") ? childElements(row) : [];
  const dialog = closestMatch(element, A_DIALOG);
  const title = [...document.querySelectorAll("main h1, [role=main] h1"), ...document.querySelectorAll("h1")].find(textIn);
  const inRow = cells.filter((cell) => !cell.contains(element)).map(textIn).find(Boolean);
  return clip(inRow || (dialog && titleOf(dialog)) || (title && textIn(title)) || document.title, LONGEST_WORDS);
}

export function controlOf(element, own = nameOf(element)) {
  const role = anyRole(element) || "element";
  const place = placeOf(element);
  return {
    page: location.pathname + (/^#!?\//.test(location.hash) ? location.hash.split("?")[0] : ""),
    role,
    name: clip(squeeze(durableName(element, role, own)), LONGEST_WORDS),
    within: clip(place, LONGEST_WORDS),
    number: numberAmongTwins(element, own, place),
  };
}

// The page's side of choosing options, in native lists and in those that a script draws.
import { Refusal, closest, contains, elementOf, hold, isVisible, queryAll, squeeze } from "./dom.js";
import { touched } from "./facts.js";
import { announce, focus } from "./fields.js";
import { nameOf } from "./names.js";
import { isDisabled, isField } from "./roles.js";
import { read } from "./scan_cache.js";
import { valueOf } from "./values.js";

function nativeOptions(handle) {
  const { options } = elementOf(handle);
  return [...options].map((option) => ({
    label: squeeze(option.label), value: option.value, selected: option.selected,
    disabled: option.matches(":disabled") || (option.hidden && !option.selected),
  }));
}

// Refuses a select that a person could not reach. It is operated without the mouse, so no hit test would notice.
function reachable(select) {
  const modals = [...document.querySelectorAll("dialog:modal")];
  if (closest(select, ({ inert }) => inert === true)) throw new Refusal("The target is disabled.");
  if (modals.length && !modals.some((modal) => contains(modal, select))) {
    throw new Refusal("The target is covered by a dialog. Close or answer that first.", "covered");
  }
  return select;
}

// Silently selects the option next to the wanted one, and returns the arrow key that finishes the move.
function selectBeside(handle, index) {
  const select = reachable(elementOf(handle));
  const isUsable = (option) => !option.matches(":disabled") && getComputedStyle(option).display !== "none";
  const usable = [...select.options].filter(isUsable);
  const at = usable.indexOf(select.options[index]);
  if (at < 0 || usable.length < 2 || navigator.platform.startsWith("Mac") || !focus(handle)) return null;
  touched.add(select);
  select.selectedIndex = usable[at ? at - 1 : 1].index;
  return at ? "ArrowDown" : "ArrowUp";
}

function selectDirectly(handle, indexes) {
  const select = reachable(elementOf(handle));
  for (const option of select.options) option.selected = indexes.includes(option.index);
  announce(select);
}

let controlsBefore = new WeakSet();

function noteControls(salt) {
  controlsBefore = new WeakSet(read(salt).scan.controls.map(({ element }) => element));
}

// The options of a scripted list: those it points to, else any that are showing, else whatever controls appeared.
function scriptedOptions(handle, salt) {
  const opener = elementOf(handle);
  const ids = `${opener.getAttribute("aria-controls") ?? ""} ${opener.getAttribute("aria-owns") ?? ""}`.split(" ");
  const lists = [opener, ...ids.map((id) => opener.getRootNode().getElementById(id)).filter(Boolean)];
  const showing = queryAll("[role=option], [role^=menuitem], [role=treeitem], [role=radio]").filter(isVisible);
  const owned = showing.filter((option) => lists.some((list) => contains(list, option)));
  const isNew = (element) => !controlsBefore.has(element);
  const couldBeOption = ({ element, role }) => isNew(element) && role !== "scrollable" && !isField(element);
  let options = owned.length ? owned : showing.filter(isNew);
  if (!options.length) options = read(salt).scan.controls.filter(couldBeOption).map(({ element }) => element);
  return options.map((option) => ({
    handle: hold(option), label: nameOf(option), value: option.getAttribute("data-value") ?? "",
    disabled: isDisabled(option), selected: option.ariaSelected === "true" || option.ariaChecked === "true",
    toggles: closest(option, (outer) => outer.ariaMultiSelectable === "true") !== null,
  }));
}

// Whether the choice failed: the opener shows another option, or the list is open and nothing shows the choice.
function refusedChoice(handle, optionHandle, otherLabels) {
  const opener = elementOf(handle);
  if (opener.role === "combobox" && otherLabels.includes(squeeze(valueOf(opener)))) return true;
  const option = elementOf(optionHandle);
  const state = option.ariaSelected ?? option.ariaChecked;
  const shownByOpener = !contains(opener, option) && valueOf(opener).includes(nameOf(option));
  return isVisible(option) && state === "false" && !shownByOpener;
}

const suggestions = (handle) =>
  [...(elementOf(handle).list?.options ?? [])].map(({ label, value, disabled }) => ({
    label: label || value, value, disabled, selected: false,
  }));

export const choiceCalls = {
  nativeOptions, noteControls, refusedChoice, scriptedOptions, selectBeside, selectDirectly, suggestions,
};

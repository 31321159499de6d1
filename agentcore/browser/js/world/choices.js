// The page's side of choosing options in native lists.
import { Refusal, childElements, closest, contains, elementAt, elementOf, hold, squeeze } from "./dom.js";
import { touched } from "./facts.js";
import { announce, focus } from "./fields.js";
import { listClosingCalls } from "./list_closing.js";
import { AN_OPENER, scriptedListCalls } from "./scripted_lists.js";
import { reactionToInput } from "./settle.js";
import { isConcealed, spotsOn } from "./surfaces.js";

function nativeOptions(handle) {
  const { options } = elementOf(handle);
  return [...options].map((option) => ({
    label: squeeze(option.label), value: option.value, selected: option.selected,
    disabled: option.matches(":disabled") || (option.hidden && !option.selected),
  }));
}

// The options as a key has just left them. The page's reaction is awaited in the same call.
async function optionsAfterKey(handle) {
  const options = nativeOptions(handle);
  if (window === top) await reactionToInput();
  return options;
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

// The control that a script draws in place of a concealed select, or null.
function drawnFor(select) {
  const [spot] = isConcealed(select) ? spotsOn(select) : [null];
  if (spot === null || (spot && elementAt(spot.x, spot.y) === select)) return null;
  const lists = (part) => part.querySelectorAll("select").length + (part.localName === "select");
  const before = select.previousElementSibling;
  const siblings = [select.nextElementSibling, before?.previousElementSibling?.localName !== "select" && before]
    .filter((part) => part && !lists(part) && !isConcealed(part));
  const wrappers = [select.parentElement, select.parentElement?.parentElement].filter((part) => part && lists(part) === 1);
  const opener = [...siblings, ...wrappers.filter((part) => part.matches(AN_OPENER))]
    .map((part) => (part.matches(AN_OPENER) ? part : part.querySelector(AN_OPENER))).find(Boolean);
  const shown = squeeze(select.selectedOptions[0]?.label ?? "");
  const showsChoice = (part) => shown && squeeze(part.innerText ?? "").startsWith(shown) && !part.matches("label, a[href]")
    && [part, ...childElements(part)].some((each) => getComputedStyle(each).cursor === "pointer");
  return opener ?? siblings.find(showsChoice) ?? null;
}

function nativeList(handle) {
  const drawn = drawnFor(elementOf(handle));
  return { options: nativeOptions(handle), drawn: drawn && hold(drawn) };
}

const suggestions = (handle) =>
  [...(elementOf(handle).list?.options ?? [])].map(({ label, value, disabled }) => ({
    label: label || value, value, disabled, selected: false,
  }));

export const choiceCalls = {
  nativeList, nativeOptions, optionsAfterKey, selectBeside, selectDirectly, suggestions, ...listClosingCalls, ...scriptedListCalls,
};

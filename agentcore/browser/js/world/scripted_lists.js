// The page's side of choosing options in a list that a script draws.
import { allRoots, closest, closestMatch, contains, elementOf, focusedElement, heldElement, hold } from "./dom.js";
import { isVisible, parentOf, queryAll, shadowOf, squeeze } from "./dom.js";
import { childrenOf, nameOf } from "./names.js";
import { controlRole, isDisabled, isField, takesText } from "./roles.js";
import { read } from "./scan_cache.js";
import { nextFrame } from "./settle.js";
import { holdsOtherField, isConcealed, wrappersOf } from "./surfaces.js";
import { valueOf } from "./values.js";

export const AN_OPENER = "[role=combobox], [aria-haspopup=listbox]";
export const AN_OPTION = "[role=option], [role^=menuitem], [role=treeitem], [role=radio]";
export const A_LIST = "[role=listbox], [role=menu], [role=tree], [role=radiogroup]";
const A_TICK = "input[type=checkbox], [role=checkbox], [role=menuitemcheckbox]";
const MARKED_CHOSEN = /(^|[\s_-])selected(\s|$)/;
const SAYS_LOADING = /^(loading|searching|please wait)\b/im;
const SAYS_NONE = /\bno (result|option|match|data|item)|not(hing)? found/i;
const LONGEST_SILENCE_MS = 1500;
const LONGEST_LOADING_MS = 5000;

const isTypedInto = (field) => takesText(field) && !field.readOnly && field.ariaReadOnly !== "true" && !field.disabled;

// The control that opens the list: the element, or the one combobox that it wraps or names.
function openerOf(handle) {
  const element = elementOf(handle);
  const roots = element.matches(`${AN_OPENER}, ${A_LIST}`) ? [] : [element, ...(shadowOf(element) ? allRoots(shadowOf(element)) : [])];
  const inside = roots.flatMap((root) => [...root.querySelectorAll(AN_OPENER)]).filter((each) => each.checkVisibility());
  const captioned = roots.length && !controlRole(element) && element.id
    && element.getRootNode().querySelector(`:is(${AN_OPENER})[aria-labelledby~="${CSS.escape(element.id)}"]`);
  const opener = element.control ?? (inside.length === 1 ? inside[0] : captioned || element);
  return { handle: hold(opener), takes_text: isTypedInto(opener) };
}

let controlsBefore = new WeakSet();

function noteControls(salt) {
  const showing = queryAll(`${AN_OPTION}, input`).filter(isVisible);
  controlsBefore = new WeakSet([...read(salt).scan.controls.map(({ element }) => element), ...showing]);
}

export const isNewControl = (element) => !controlsBefore.has(element);

// The lists that the opener points to, itself or through a field in it or a combobox around it.
function listsOf(opener) {
  const around = wrappersOf(opener, 2).filter((outer) => outer.matches(AN_OPENER));
  return [opener, ...opener.querySelectorAll("input"), ...around].flatMap((part) => {
    const ids = `${part.getAttribute("aria-controls") ?? ""} ${part.getAttribute("aria-owns") ?? ""}`.split(" ");
    return ids.map((id) => part.getRootNode().getElementById(id)).filter(Boolean);
  });
}

// The box that shows the choice. A text field has it beside itself, as a word or as chips.
export function boxOfOpener(opener) {
  if (!isField(opener)) return opener;
  let box = opener;
  for (const outer of wrappersOf(opener)) {
    if (holdsOtherField(outer, opener) || outer.querySelector("label") || outer.offsetHeight > 200) break;
    box = outer;
    if (getComputedStyle(outer).borderBottomWidth !== "0px") break;
  }
  return box;
}

function textsShown(node) {
  if (node.nodeType === Node.TEXT_NODE) return [squeeze(node.data)].filter(Boolean);
  if (node.nodeType !== Node.ELEMENT_NODE || node.matches(`${A_LIST}, ${AN_OPTION}, [aria-live], style`)) return [];
  const { display, visibility } = getComputedStyle(node);
  return display === "none" || visibility !== "visible" ? [] : [...childrenOf(node)].flatMap(textsShown);
}

// The texts that the opener shows as chosen. What is typed into it is not among them.
function shownChoices(handle) {
  const opener = elementOf(handle);
  const texts = [...textsShown(boxOfOpener(opener)), ...(isField(opener) && !isTypedInto(opener) ? [opener.value] : [])];
  return texts.filter(Boolean);
}

// The options of a scripted list: those it points to, else any that appeared, else whatever controls appeared.
function optionsOf(opener, salt) {
  const lists = listsOf(opener);
  // Some libraries keep a few options out of sight for screen readers, and draw others.
  const isStandIn = (option) => isConcealed(closestMatch(option, A_LIST) ?? option) && isConcealed(option);
  const showing = queryAll(AN_OPTION).filter((option) => isVisible(option) && !isStandIn(option));
  const owned = showing.filter((option) => [opener, ...lists].some((list) => contains(list, option)));
  const fresh = owned.length ? owned : showing.filter(isNewControl);
  if (fresh.length) return fresh;
  const popups = lists.filter((list) => list.matches(A_LIST) && list.checkVisibility())
    .map((list) => (isConcealed(list) && list.querySelector(AN_OPTION) ? parentOf(list) : list));
  const box = boxOfOpener(opener);
  const isInPopup = (element) =>
    popups.some((popup) => contains(popup, element) && (isNewControl(element) || !contains(popup, opener)));
  const isChipPart = (element) => contains(box, element) && element.getBoundingClientRect().top < box.getBoundingClientRect().bottom
    && (box !== opener || opener.matches(AN_OPENER));
  const couldBeOption = ({ element, role }) => !["scrollable", "listbox"].includes(role) && (!isField(element) || element.matches(A_TICK))
    && (popups.length ? isInPopup(element) : isNewControl(element) && !isChipPart(element));
  return read(salt).scan.controls.filter((control) => control.name && couldBeOption(control)).map(({ element }) => element);
}

const tickIn = (option) => (option.matches(A_TICK) ? option : option.querySelector(A_TICK));

function isChosen(option) {
  const tick = tickIn(option);
  if (tick) return tick.checked ?? tick.ariaChecked === "true";
  const stated = option.ariaChecked ?? option.ariaSelected;
  return stated ? stated === "true" : MARKED_CHOSEN.test(option.getAttribute("class") ?? "");
}

function scriptedOptions(handle, salt) {
  return optionsOf(elementOf(handle), salt).map((option) => ({
    handle: hold(option), label: nameOf(option), value: option.getAttribute("data-value") ?? option.getAttribute("value") ?? "",
    title: squeeze(option.innerText?.trim().split("\n")[0] ?? ""), disabled: isDisabled(option), selected: isChosen(option),
    toggles: tickIn(option) !== null || closest(option, (outer) => outer.ariaMultiSelectable === "true") !== null,
  }));
}

// The field that filters the list: the opener, one inside it, or one that came with the list.
function searchFieldOf(handle) {
  const opener = elementOf(handle);
  const fields = queryAll("input, textarea").filter((field) => isTypedInto(field) && field.checkVisibility({ visibilityProperty: true }));
  const appeared = fields.filter((field) => isNewControl(field) && field !== opener && !isConcealed(field));
  const field = appeared.find((each) => each === focusedElement()) ?? (isTypedInto(opener) ? opener : null)
    ?? fields.find((each) => contains(opener, each)) ?? (appeared.length === 1 ? appeared[0] : null);
  return field && { handle: hold(field), text: valueOf(field) };
}

// Waits while the list says that its options are on their way. After a search, also while it says nothing at all.
async function optionsArrive(handle, isUnanswered = false) {
  const opener = elementOf(handle);
  const isBusy = (part) => part.checkVisibility() && (part.ariaBusy === "true" || SAYS_LOADING.test(part.innerText ?? "")
    || [...part.querySelectorAll("[aria-busy=true], [role=progressbar]")].some(isVisible));
  const parts = () => [boxOfOpener(opener), ...listsOf(opener), ...queryAll("[role=listbox]")];
  const hasAnswer = (part) => part.querySelector(AN_OPTION) || SAYS_NONE.test(parentOf(part).innerText ?? "");
  const start = performance.now();
  const isWithin = (milliseconds) => performance.now() - start < milliseconds;
  const isSilent = () => isUnanswered && isWithin(LONGEST_SILENCE_MS) && !parts().slice(1).some(hasAnswer);
  while (isSilent() || (isWithin(LONGEST_LOADING_MS) && parts().some(isBusy))) await nextFrame();
}

// How far the list may move down so that no option is passed over: from its first option in view to its last.
function listStride(handles) {
  const options = handles.map(heldElement).filter((option) => option?.isConnected);
  const tops = options.map((option) => option.getBoundingClientRect().top);
  const pane = closest(options[0], (outer) => outer !== options[0] && getComputedStyle(outer).overflowY !== "visible");
  return Math.max(20, Math.round(Math.max(...tops) - Math.max(Math.min(...tops), pane?.getBoundingClientRect().top ?? 0)));
}

// Whether the choice failed: the opener shows another option, or the list is open and nothing shows the choice.
function refusedChoice(handle, optionHandle, label, otherLabels) {
  const opener = elementOf(handle);
  if (opener.role === "combobox" && valueOf(opener) && otherLabels.includes(squeeze(valueOf(opener)))) return true;
  const option = elementOf(optionHandle);
  const isShown = !contains(opener, option) && [valueOf(opener), ...shownChoices(handle)].some((text) => text.includes(label));
  const hasState = tickIn(option) || (option.ariaSelected ?? option.ariaChecked);
  return isVisible(option) && nameOf(option) === label && Boolean(hasState) && !isChosen(option) && !isShown;
}

export const scriptedListCalls = {
  listStride, noteControls, openerOf, optionsArrive, refusedChoice, scriptedOptions, searchFieldOf, shownChoices,
};

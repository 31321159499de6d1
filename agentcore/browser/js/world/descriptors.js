// Describes targets in ways that outlast a redesign. Python compares them: see browser/reading/matching.py.
import { areaOf, columnOf, labelOf, lineOf, recordOf, sectionsOf, textIn, titlesOfPage } from "./context.js";
import { clip, closest, hold, isVisible, parentOf, queryAll, squeeze } from "./dom.js";
import { operated } from "./facts.js";
import { nameOf } from "./names.js";
import { fieldKind, isField, takesText } from "./roles.js";
import { controlsOn } from "./scan_cache.js";
import { withoutEchoes } from "./concealed.js";
import { shownValue } from "./values.js";

const MOST_COMPANIONS = 10;
const MOST_TEXT = 20_000;
const PRESSED = new Set(["button", "link", "clickable", "menuitem", "tab", "option", "treeitem", "draggable"]);
const TELLING = "h1, body, main, table, output, pre, [role=status], [role=alert], [aria-live]";

// A control's family. Those of one family are operated alike, and a redesign may swap one for another.
function familyOf({ role, element }) {
  if (takesText(element)) return "field";
  if (PRESSED.has(role)) return "press";
  return { switch: "checkbox", listbox: "combobox" }[role] ?? role;
}

const SAME_MEANING = [[/\b(log|sign)[ -]?(in|on)\b/g, "login"], [/\b(log|sign)[ -]?(out|off)\b/g, "logout"],
  [/\be-?mail( address)?\b/g, "email"], [/\buser ?name\b/g, "username"], [/&/g, "and"],
  [/(?<=\S) (now|changes|here|\((required|optional|\d+)\))$/g, ""]];

// A name without its decoration, so that "E-mail address: *" is "email".
function gistOf(name) {
  const plain = name.normalize("NFKC").toLowerCase();
  const bare = (text) => squeeze(text.replace(/[:*!»«›‹→←✓✔\p{Extended_Pictographic}\uFE0F]|\.+$/gu, " "));
  return SAME_MEANING.reduce((text, [from, to]) => text.replace(from, to), bare(plain)) || plain;
}

function kindOf(element) {
  if (!takesText(element)) return "";
  if (/\bcc-/.test(element.autocomplete ?? "")) return "card";
  const named = /pass(word|wd|phrase|code)|\bpin\b|пароль|密码/i.test(`${element.name} ${element.labels?.[0]?.textContent}`);
  return fieldKind(element) || (element.maxLength === 1 ? "code" : named ? "password" : "");
}

function marksOf(element) {
  const attribute = (name) => element.getAttribute(name) ?? "";
  const href = /^(#?$|javascript:)/.test(attribute("href")) ? null : URL.parse(attribute("href"), document.baseURI);
  const marks = {
    id: attribute("id"), name: attribute("name"), placeholder: attribute("placeholder"),
    testid: attribute("data-testid") || attribute("data-test") || attribute("data-cy") || attribute("data-qa"),
    href: href ? href.href.replace(self.origin, "") : "",
    value: element.matches("[type=radio], [type=checkbox], button") ? attribute("value") : "",
  };
  return Object.fromEntries(Object.entries(marks).filter(([, value]) => value).map(([key, value]) => [key, clip(value, 300)]));
}

const formOf = (element) => (element.form instanceof HTMLFormElement ? element.form : element.closest("form"));

// The other controls of its form, or else its nearest neighbours.
function companionsOf(item, controls) {
  const around = controls.slice(Math.max(0, item.index - 30), item.index + 30).filter(({ element }) => element !== item.element);
  const holder = formOf(item.element) ?? closest(item.element, (outer) => around.some(({ element }) => outer.contains(element)));
  const together = around.filter(({ element }) => holder?.contains(element) || element.form === holder);
  const distance = (control) => Math.abs(controls.indexOf(control, Math.max(0, item.index - 30)) - item.index);
  const nearest = together.toSorted((a, b) => distance(a) - distance(b)).slice(0, MOST_COMPANIONS);
  return [...new Set(nearest.map(({ name }) => gistOf(name)))].filter((gist) => gist && gist !== item.gist);
}

// For each of the look-alikes, the ancestors that it shares with another.
function sharedAncestors(twins) {
  const [seen, shared] = [new Set(), new Set()];
  for (const { element } of twins) {
    for (let outer = parentOf(element); outer && !shared.has(outer); outer = parentOf(outer)) {
      (seen.has(outer) ? shared : seen).add(outer);
    }
  }
  return shared;
}

function submission(element) {
  const plain = element.type === "submit" && element.form && !element.hasAttribute("onclick");
  const varies = [...element.attributes].filter(({ name }) => /^(name|value|form.+|data-.+)$/.test(name));
  // One form around a whole list may have a script that tells its buttons apart.
  if (!plain || closest(element, (outer) => outer.matches("tr, li, article, fieldset, section") && element.form.contains(outer))) return "";
  return [hold(element.form), ...varies.map(({ name, value }) => `${name}=${value}`)].join(" ");
}

function sight(items, controls) {
  const foreign = [...location.ancestorOrigins].some((origin) => origin !== self.origin);
  return [...Map.groupBy(items, ({ gist }) => gist).values()].flatMap((twins) => {
    const shared = sharedAncestors(twins);
    return twins.map((item) => {
      const { element, role, family, name, gist } = item;
      const { pieces, listed } = recordOf(element, shared);
      const form = formOf(element);
      const action = form && URL.parse(form.getAttribute("action") ?? "", document.baseURI)?.pathname;
      const isText = family === "text";
      return {
        handle: hold(element), is_field: isField(element), twins: twins.length - 1, role, family, name, gist,
        tag: element.localName, type: isField(element) || element.localName === "button" ? element.type : "",
        kind: kindOf(element), marks: marksOf(element), record: pieces, listed, line: lineOf(element),
        sections: sectionsOf(element), area: areaOf(element), form: form ? (action ?? "").replace(/\d+/g, "0") || "/" : "",
        frame: foreign ? self.origin : "", submits: submission(element), companions: isText ? [] : companionsOf(item, controls), column: columnOf(element),
        classes: isText ? classesOf(element) : "", shown: isText ? textIn(element) : "", telling: isText && element.matches(TELLING),
      };
    });
  });
}

const controlItems = (controls) =>
  controls.map((control, index) => ({ ...control, index, family: familyOf(control), gist: gistOf(control.name) }));

const classesOf = (element) => [...element.classList].toSorted().join(" ");

// Describes a text by its label, since its content will have changed by the next run.
function textItem(element) {
  const name = clip(labelOf(element), 100);
  const gist = [element.localName, classesOf(element), gistOf(name), columnOf(element)].join("|");
  return { element, role: "text", family: "text", name, gist };
}

function textTwins(item) {
  const alike = (other) => classesOf(other) === classesOf(item.element) && isVisible(other);
  const others = queryAll(CSS.escape(item.element.localName)).filter((other) => other !== item.element && alike(other));
  return [item, ...others.slice(0, 2000).map(textItem).filter(({ gist }) => gist === item.gist)];
}

// Describes the element and its look-alikes. With `act`, the element is the control that the target is part of.
export function sightOf(target, salt, act) {
  const controls = controlsOn(salt);
  const items = controlItems(controls);
  const byElement = new Map(items.filter(({ role }) => role !== "scrollable").map((item) => [item.element, item]));
  const whole = act && closest(operated(target), (outer) => byElement.has(outer));
  const own = whole ? byElement.get(whole) : (isField(target) || act) && items.find(({ element }) => element === target);
  const item = own || textItem(target);
  const alike = own ? items.filter(({ family, gist }) => family === own.family && gist === own.gist) : textTwins(item);
  const sighted = sight(alike, controls);
  const itself = sighted.find(({ handle }) => handle === hold(item.element));
  const pressed = act && !own;
  const { x, y, width, height } = item.element.getBoundingClientRect();
  const others = items.filter(({ family, gist }) => family === item.family && gist !== item.gist);
  return {
    own: { ...itself, pressed },
    rivals: sighted.filter((other) => other !== itself && (!pressed || other.shown === itself.shown)),
    others: others.toSorted((a, b) => Math.abs(a.index - item.index) - Math.abs(b.index - item.index)).slice(0, 20).map(({ gist }) => gist),
    box: { x, y, width, height },
  };
}

const sharesMark = (element, marks) =>
  ["id", "name", "testid", "href"].some((key) => marks[key] && marksOf(element)[key] === marks[key]);

function textCandidates({ marks, name, classes, tag, telling, column, shown }) {
  const shape = (text) => squeeze(text).replace(/\d[\d.,]*/g, "0");
  const label = gistOf(name);
  const mayBe = (element) =>
    sharesMark(element, marks) || (classes && classesOf(element) === classes) || (telling && element.localName === tag) ||
    (column && element.matches("td, th, [role$=cell]") && columnOf(element) === column) ||
    (element.textContent.length < 300 && shown && shape(element.textContent) === shape(shown));
  const followsLabel = (element) =>
    name && [element.previousSibling, element.previousElementSibling].some((node) => node?.textContent?.length < 80 && gistOf(node.textContent) === label);
  const isShown = (element) => element.checkVisibility() || sharesMark(element, marks);
  return queryAll("*").filter((element) => (mayBe(element) || followsLabel(element)) && isShown(element)).map(textItem);
}

// Every element that might match the descriptor, for Python to choose from.
export function candidates(salt, wanted) {
  const controls = controlsOn(salt);
  const gist = gistOf(wanted.name);
  const kin = controlItems(controls).filter(({ family }) => family === wanted.family);
  const items = wanted.family === "text"
    ? textCandidates(wanted)
    : kin.filter((item) => item.gist === gist || sharesMark(item.element, wanted.marks));
  return { gist, titles: titlesOfPage(), found: sight(items, controls) };
}

// A cheap listing of the page's text and field values, to tell what a step changed.
export function visibleLines() {
  const fields = queryAll("input:not([type=hidden], [type=submit], [type=button]), select, textarea").slice(0, 100);
  const valueOfField = (field) => {
    if (["checkbox", "radio"].includes(field.type)) return field.checked ? "checked" : "unchecked";
    return ["card", "code"].includes(kindOf(field)) && field.value ? "••••••••" : shownValue(field);
  };
  const filled = fields.filter((field) => isVisible(field) && valueOfField(field));
  const lines = withoutEchoes((document.body?.innerText ?? "").slice(0, MOST_TEXT)).split("\n");
  return [...lines, ...filled.map((field) => `${nameOf(field)}: ${valueOfField(field)}`)].map(squeeze).filter(Boolean);
}

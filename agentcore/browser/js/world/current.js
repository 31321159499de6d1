// Tells which page of a pager, which filter or which tab is the current one, where only a class says so.
const CURRENT_CLASS =
  /(?:^|[\s_-])(?<!(?:not|non|un|in|no|has)[_-])(active|current|selected)(?=$|\s|__|[_-](?:page|item|tab|link|filter|menu-item)\b)/i;
const CURRENT_IN_CAMEL_CASE = /(?:^|\s)(?:is(?:Active|Current|Selected)|(?:active|current|selected)(?:Page|Item|Tab|Link|Filter))\b/;
// Tailwind's "fill-current" is a colour, and an active option is only the one under the pointer.
const OTHER_MEANING = /[:[]|(^|-)(text|bg|border|fill|stroke)-|option-active/;
const MAY_BE_CURRENT = new Set(["link", "button", "clickable", "tab", "menuitem", "treeitem", "option"]);
const HIGHLIGHTED_AS_ACTIVE = new Set(["menuitem", "treeitem", "option"]);
const STATED = ["aria-selected", "aria-pressed", "aria-checked", "aria-expanded"];
const LONGEST_CURRENT_TEXT = 30;

function currentWord(element) {
  const all = element.getAttribute("class");
  if (!all || !/active|current|selected/i.test(all)) return "";
  const classes = all.split(/\s+/).filter((name) => !OTHER_MEANING.test(name)).join(" ");
  return CURRENT_CLASS.exec(classes)?.[1].toLowerCase() ?? (CURRENT_IN_CAMEL_CASE.test(classes) ? "current" : "");
}

// The word by which the box, or a list item that holds little else, stands out from those beside it.
function markOfCurrent(box) {
  for (let marked = box, level = 0; marked.element && level < 3; marked = marked.parent, level++) {
    const isItsItem = level === 1 && marked.kind === "li" && marked.start === box.start;
    const isWrapper = isItsItem || marked.end - marked.start === box.end - box.start;
    if (!isWrapper || (level > 0 && marked.control?.element === marked.element)) return "";
    // A control's own `aria-current` is among its states.
    const stated = marked !== box.control?.box && marked.element.getAttribute("aria-current");
    if (stated) return stated === "false" ? "" : "current";
    const word = currentWord(marked.element);
    if (!word) continue;
    const beside = [...marked.element.parentNode.children].slice(0, 50);
    return beside.some((other) => !currentWord(other)) ? word : "";
  }
  return "";
}

export function isCurrentControl({ element, role, box }) {
  const word = MAY_BE_CURRENT.has(role) && markOfCurrent(box);
  if (!word || (word === "active" && HIGHLIGHTED_AS_ACTIVE.has(role))) return false;
  return !STATED.some((name) => element.hasAttribute(name));
}

// Whether a line of text is the current entry among links, as the page's number is in most pagers.
export function isCurrentText(line, before, after) {
  if (line.text.length > LONGEST_CURRENT_TEXT || !line.lastBox) return false;
  if (!MAY_BE_CURRENT.has(before?.role) && !MAY_BE_CURRENT.has(after?.role)) return false;
  const number = /^\d+$/.test(line.text) ? Number(line.text) : NaN;
  const isInSequence = [[before, -1], [after, 1]]
    .filter(([link, step]) => link?.role === "link" && link.name === String(number + step));
  if (isInSequence.length === 2 || (isInSequence.length === 1 && /^(b|strong|em)$/.test(line.lastBox.kind))) return true;
  return !line.lastBox.control && markOfCurrent(line.lastBox) !== "";
}

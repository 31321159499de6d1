// Works out CSS counters, whose values the browser does not tell.
const MOST_COUNTED = 3000; // elements. Each costs three reads of its style

let countersByElement = null;

function counterChanges(list) {
  return [...list.matchAll(/(\S+) (-?\d+)/g)].map(([, name, number]) => [name, Number(number)]);
}

// `scope` holds the counters of the box's parent, and takes those that the box starts for its later siblings.
function applyCounters({ counterReset, counterIncrement, counterSet }, scope) {
  for (const [name, value] of counterChanges(counterReset)) scope.set(name, { value });
  const counter = (name) => scope.get(name) ?? scope.set(name, { value: 0 }).get(name);
  for (const [name, step] of counterChanges(counterIncrement)) counter(name).value += step;
  for (const [name, value] of counterChanges(counterSet)) counter(name).value = value;
}

function countThrough(element, outer) {
  const style = getComputedStyle(element);
  if (style.display === "none") return;
  applyCounters(style, outer);
  const [scope, values] = [new Map(outer), {}];
  const countPart = (part) => {
    const generated = getComputedStyle(element, part);
    if (generated.content === "none") return;
    applyCounters(generated, scope);
    values[part] = new Map([...scope].map(([name, { value }]) => [name, value]));
  };
  countPart("::before");
  for (const child of element.children) countThrough(child, scope);
  countPart("::after");
  countersByElement.set(element, values);
}

// The counter's value in "::before" or "::after", or "" if it is not known.
export function counterValue(element, part, name) {
  if (!countersByElement) {
    countersByElement = new Map();
    queueMicrotask(() => (countersByElement = null));
    if (document.getElementsByTagName("*").length <= MOST_COUNTED) countThrough(document.documentElement, new Map());
  }
  return countersByElement.get(element)?.[part]?.get(name) ?? "";
}

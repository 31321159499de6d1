// Brings a part of the page up to date in place, so that focus, a click under way and typed text all survive.
import { localiseTimes } from "./page.js";

function patch(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  if ("keep" in node.dataset) {
    replaceLiveParts(node, wanted); // a script or the operator has changed the rest since
    return;
  }
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  patchChildren(node, wanted);
}

// A part with `data-live` is replaced whenever that value changes.
function replaceLiveParts(node, wanted) {
  for (const part of node.querySelectorAll("[data-live]")) {
    const fresh = wanted.querySelector(`#${part.id}`);
    if (fresh && fresh.dataset.live !== part.dataset.live) part.replaceWith(fresh);
  }
}

const keyOf = (node) => node.id || node.nodeName;

function patchChildren(parent, wanted) {
  const spare = [...parent.childNodes];
  const children = [...wanted.childNodes].map((child) => {
    const at = spare.findIndex((each) => keyOf(each) === keyOf(child));
    if (at < 0) return child;
    const [match] = spare.splice(at, 1);
    patch(match, child);
    return match;
  });
  for (const node of spare) node.remove();
  children.forEach((child, at) => parent.childNodes[at] === child || parent.insertBefore(child, parent.childNodes[at] ?? null));
}

// Returns a function that reloads the part from its `data-source`. Calls made meanwhile become one more request.
export function refresher(part, onDone) {
  let busy = false;
  let again = false;

  async function load() {
    const headers = { "HX-Request": "true", "HX-Current-URL": location.href };
    const response = await fetch(`${part.dataset.source}?version=${part.dataset.version ?? ""}`, { headers });
    if (response.headers.has("HX-Redirect")) return location.assign(response.headers.get("HX-Redirect"));
    if (!response.ok) throw new Error(`The server answered ${response.status}.`);
    if (response.status === 204) return undefined;
    const template = document.createElement("template");
    template.innerHTML = await response.text(); // rendered and escaped by the server's templates
    const focused = document.activeElement;
    patch(part, template.content.firstElementChild);
    if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
    localiseTimes(part);
    return window.htmx.process(part);
  }

  return async function refresh() {
    again = busy;
    if (busy) return;
    busy = true;
    onDone(await load().then(() => true, () => false));
    busy = false;
    if (again) refresh();
  };
}

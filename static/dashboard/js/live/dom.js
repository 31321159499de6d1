// Small helpers for building the live view. Text always goes in as text.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function draw(tag, attributes, ...children) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.append(...children);
  return shape;
}

export const icon = (name) => draw("svg", { class: "icon", "aria-hidden": true }, draw("use", { href: `#i-${name}` }));

export const WORKSPACE = "https://workspace.invalid";
export const isOnTheWeb = (url) => /^https?:/.test(url) && !url.startsWith(`${WORKSPACE}/`);

export const hostOf = (url) => {
  const { host, origin } = URL.parse(url) ?? { host: "" };
  return origin === WORKSPACE ? "workspace" : host;
};

export const isMac = /Mac|iP/.test(navigator.platform);
export const isShortcut = (event) => (isMac ? event.metaKey : event.ctrlKey) && !event.getModifierState("AltGraph");

// Places a floating element below a rectangle of the window, or above it where there is more room.
export function placeBeside(thing, { left, top, bottom }) {
  const [below, above] = [innerHeight - bottom - 8, top - 8];
  const goesUp = thing.offsetHeight > below && above > below;
  const isDialog = thing.role === "dialog"; // it covers the box rather than hide its own buttons
  thing.style.maxHeight = `${isDialog ? innerHeight - 16 : Math.min(480, goesUp ? above : below)}px`;
  thing.style.left = `${Math.max(8, Math.min(left, innerWidth - thing.offsetWidth - 8))}px`;
  const beside = goesUp ? top - thing.offsetHeight : bottom;
  thing.style.top = `${isDialog ? Math.max(8, Math.min(beside, innerHeight - thing.offsetHeight - 8)) : beside}px`;
}

// Posts a form. On failure it rejects with the server's message.
export async function post(url, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  const headers = { ...JSON.parse(document.body.getAttribute("hx-headers")), "HX-Request": "true" };
  const response = await fetch(url, { method: "POST", body, headers }).catch(() => null);
  if (response?.ok) return response.json();
  if (!response) throw new Error("The server cannot be reached. Try again.");
  const explained = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(explained ? await response.text() : `The server answered ${response.status}.`);
}

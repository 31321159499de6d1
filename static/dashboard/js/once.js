// Keeps forms and buttons from acting twice on a double press.

const QUIET_MS = 600;
const busyUntil = new WeakMap();
// A preview changes nothing, and its newest request has to replace the one under way.
const posts = (element) => element.matches("[hx-post]:not([hx-sync$=':replace']), form[method=post]");
const isBusy = (element) => performance.now() < (busyUntil.get(element) ?? 0);
let leaving = [];

// This event comes before htmx would queue the second request behind the first.
document.addEventListener("htmx:confirm", (event) => isBusy(event.detail.elt) && event.preventDefault());
document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  if (!posts(elt)) return;
  const started = performance.now();
  busyUntil.set(elt, Infinity);
  xhr.addEventListener("loadend", () => {
    if (xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh")) leaving.push(elt);
    else busyUntil.set(elt, xhr.status >= 200 && xhr.status < 300 && elt.matches("form") ? started + QUIET_MS : 0);
  });
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("form[method=post]")) return;
  if (isBusy(event.target)) event.preventDefault();
  busyUntil.set(event.target, Infinity);
  leaving.push(event.target);
});

// Typing makes the next submit a new request, which may go at once.
document.addEventListener("input", ({ target: { form } }) => {
  if (form && busyUntil.get(form) !== Infinity) busyUntil.delete(form);
});

// The first click may have put another button in its place, such as Resume for Pause.
document.addEventListener("click", (event) => {
  const button = event.detail > 1 && event.target.closest("button");
  if (!button || !(posts(button) || (button.type === "submit" && button.form && posts(button.form)))) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

// The Back button brings a page back as it was left.
addEventListener("pageshow", () => {
  for (const element of leaving) busyUntil.delete(element);
  leaving = [];
});

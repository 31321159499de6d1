// What every page does: errors beside their form, Enter to send, local times, what is waiting for a person.
import "./allowances.js";
import "./attachments.js";
import "./once.js";
import "./votes.js";
import { followAttention } from "./attention.js";
import { hideToast, localiseTimes, toast } from "./page.js";

function showProblem({ detail: { elt, requestConfig, target } }, text) {
  if (requestConfig.verb === "get") return; // a poll, which tries again by itself
  for (const flash of document.querySelectorAll("[data-flash]")) flash.remove(); // "Saved" was about an earlier request
  if (target?.matches("[data-result]")) target.replaceChildren();
  const place = elt.closest("form")?.querySelector(".form-error");
  if (place) Object.assign(place, { textContent: text, hidden: false });
  else toast(text);
}

document.addEventListener("htmx:responseError", (event) => {
  const { xhr } = event.detail;
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showProblem(event, explained ? xhr.responseText : `The server answered ${xhr.status}. Reload the page and try again.`);
});
document.addEventListener("htmx:sendError", (event) => showProblem(event, "The server cannot be reached. Try again."));
document.addEventListener("htmx:beforeRequest", ({ detail: { elt, requestConfig } }) => {
  const form = elt.closest("form");
  form?.querySelector(".form-error")?.setAttribute("hidden", "");
  form?.querySelector("[data-result]")?.replaceChildren();
  if (requestConfig.verb !== "get" && requestConfig.triggeringEvent?.isTrusted) hideToast();
});
// A test's result is about the values that were tested, so a change ends the test and clears it.
document.addEventListener("input", ({ target: { form } }) => {
  const result = form?.querySelector("[data-result]");
  if (!result) return;
  window.htmx.trigger(form.querySelector(`[hx-target="#${result.id}"]`), "htmx:abort");
  result.replaceChildren();
  form.querySelector(".form-error").hidden = true;
});
document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig, successful } }) => {
  const { elt, formData } = requestConfig;
  if (!successful) {
    if (elt.matches("[data-saves]")) elt.reset(); // a refused choice must not look saved
    return;
  }
  // Only what was sent is cleared: the operator may have typed on meanwhile.
  if (!elt.matches("[data-clears]")) return;
  const field = elt.querySelector("textarea, input");
  const rest = field.value.replace(formData.get(field.name), "");
  elt.reset();
  field.value = rest;
});
document.addEventListener("htmx:afterSettle", ({ target }) => {
  localiseTimes(document);
  target.querySelector("dialog[data-opens]:not([open])")?.showModal();
});
document.addEventListener("toast", ({ detail }) => toast(detail.text));

// A choice in a list is saved with a button, since arrow keys change a <select> at every press.
document.addEventListener("change", ({ target }) => {
  const button = target.closest("[data-saves]")?.querySelector("button");
  if (button) button.hidden = target.selectedOptions[0].defaultSelected;
});
document.addEventListener("reset", ({ target }) => {
  if (target.matches("[data-saves]")) target.querySelector("button").hidden = true;
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copies]")) return;
  const field = target.previousElementSibling;
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Press Ctrl+C"; // only HTTPS and localhost have a clipboard
  }
});
document.addEventListener("close", ({ target }) => target.matches("dialog[data-opens]") && location.reload(), true);

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("[data-enter-sends]")) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

for (const preset of document.querySelectorAll("[data-preset]")) {
  preset.addEventListener("click", () => {
    for (const name of ["base_url", "main_model", "security_model"]) preset.form[name].value = preset.dataset[name];
    preset.dispatchEvent(new Event("input", { bubbles: true }));
    document.getElementById("preset-hint").textContent = preset.dataset.hint;
    for (const other of preset.parentNode.children) other.ariaPressed = String(other === preset);
  });
}

// On a phone the navigation is wider than the screen.
const here = document.querySelector(".top nav [aria-current]");
if (here) here.parentNode.scrollLeft = here.offsetLeft + here.offsetWidth - here.parentNode.offsetLeft - here.parentNode.clientWidth;

localiseTimes(document);
if (document.getElementById("pending-count")) followAttention();

// What every page does: errors beside their form, Enter to send, local times, the count in the title.
import { localiseTimes, toast } from "./page.js";

const title = document.title;

function showProblem({ detail: { elt, requestConfig } }, text) {
  if (requestConfig.verb === "get") return; // a poll, which tries again by itself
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
document.addEventListener("htmx:beforeRequest", ({ detail: { elt } }) => {
  elt.closest("form")?.querySelector(".form-error")?.setAttribute("hidden", "");
});
document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig, successful } }) => {
  const { elt, formData } = requestConfig;
  if (!successful) return;
  if (elt.matches("[data-decides]")) document.body.dispatchEvent(new Event("approvals-changed"));
  // Only what was sent is cleared: the operator may have typed on meanwhile.
  if (!elt.matches("[data-clears]")) return;
  const field = elt.querySelector("textarea, input");
  const rest = field.value.replace(formData.get(field.name), "");
  elt.reset();
  field.value = rest;
});
document.addEventListener("htmx:afterSettle", () => {
  const count = document.getElementById("pending-count")?.textContent;
  document.title = count ? `(${count}) ${title}` : title;
  localiseTimes(document);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("[data-enter-sends]")) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

for (const input of document.querySelectorAll(".attach input")) {
  const label = input.previousElementSibling;
  const empty = label.textContent;
  input.addEventListener("change", () => (label.textContent = [...input.files].map(({ name }) => name).join(", ") || empty));
  input.form.addEventListener("reset", () => (label.textContent = empty));
}

for (const preset of document.querySelectorAll("[data-preset]")) {
  preset.addEventListener("click", () => {
    for (const name of ["base_url", "main_model", "security_model"]) preset.form[name].value = preset.dataset[name];
    for (const other of preset.parentNode.children) other.ariaPressed = String(other === preset);
  });
}

localiseTimes(document);

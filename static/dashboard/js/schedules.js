// A schedule's form starts in the browser's time zone, and its page follows the runs.
import { refresher } from "./refresh.js";

const POLL_MS = 2000;

const zone = document.querySelector("[data-from-browser]");
if (zone) {
  zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone ?? zone.value;
  zone.dispatchEvent(new Event("input", { bubbles: true }));
}

const page = document.querySelector("#schedule[data-source]");
if (page) {
  const refresh = refresher(page, () => {});
  setInterval(() => document.hidden || refresh(), POLL_MS);
  // A list of changes that the operator has opened or closed stays so.
  page.addEventListener("click", ({ target }) => target.closest("summary")?.parentNode.setAttribute("data-keep", ""));
}

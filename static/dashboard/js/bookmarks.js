// The bookmarks page: reordering by button and by drag, and cancelling an edit.
import { announceChange } from "./bookmark-changes.js";

const library = () => document.getElementById("library");
let dragged = null;
let followed = null; // the page that a moved row is now on, until it is shown

// Moves are sent from the body, which no refresh replaces, and in the order they were made.
let moves = Promise.resolve();
function move(row, values) {
  moves = moves.then(() => window.htmx.ajax("POST", row.dataset.move, { source: document.body, swap: "none", values })).catch(() => null);
}

// Where a drag would drop: onto a folder, or else between two rows. Search results have no order to change.
function dropAt({ target, clientY }) {
  const over = target.closest("[data-entry], [data-into]");
  if (!dragged || !over || over === dragged) return null;
  const { top, height } = over.getBoundingClientRect();
  const share = (clientY - top) / height;
  const ordered = over.closest("[data-ordered]");
  if ("into" in over.dataset && (!ordered || Math.abs(share - 0.5) < 0.25)) return { over, where: "into" };
  return ordered && { over, where: share < 0.5 ? "before" : "after" };
}

function showDrop(drop) {
  for (const marked of document.querySelectorAll("[data-drop]")) delete marked.dataset.drop;
  if (drop) drop.over.dataset.drop = drop.where;
}

document.addEventListener("click", ({ target }) => {
  const shift = target.closest("[data-shift]")?.dataset.shift;
  if (shift) move(target.closest("[data-entry]"), { shift });
});
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.elt !== library()) return;
  followed = detail.triggeringEvent?.detail?.page ?? followed;
  if (!followed) return;
  const address = new URL(detail.path, location.href);
  address.searchParams.set("page", followed);
  detail.path = address.pathname + address.search;
  history.replaceState(history.state, "", address);
});
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target !== library()) return;
  if (followed) document.activeElement.closest("[data-entry]")?.scrollIntoView({ block: "nearest" });
  followed = null;
});
document.addEventListener("keydown", ({ key, target }) => key === "Escape" && target.closest(".entries form") && announceChange());
document.addEventListener("htmx:afterRequest", ({ detail: { elt } }) => elt.matches("form:has([type=file])") && elt.reset());
document.addEventListener("dragstart", ({ target }) => (dragged = target.closest?.("[data-entry]")));
document.addEventListener("dragend", () => showDrop((dragged = null)));
document.addEventListener("dragover", (event) => {
  showDrop(dropAt(event));
  if (dropAt(event)) event.preventDefault();
});
document.addEventListener("drop", (event) => {
  const { over, where } = dropAt(event) ?? {};
  if (!over) return;
  event.preventDefault();
  move(dragged, where === "into" ? { folder: over.dataset.into } : { folder: library().dataset.folder, [where]: over.dataset.entry });
});

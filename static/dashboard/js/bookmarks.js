// The bookmarks page: reordering by button and by drag, and cancelling an edit.

const library = () => document.getElementById("library");
const refresh = () => document.body.dispatchEvent(new Event("bookmarks-changed"));
let dragged = null;

function move(row, folder, before) {
  window.htmx.ajax("POST", row.dataset.move, { source: row, swap: "none", values: { folder, before: before?.dataset.entry ?? "" } });
}

// Where a drag would drop: onto a folder, or else between two rows.
function dropAt({ target, clientY }) {
  const over = target.closest("[data-entry], [data-into]");
  if (!dragged || !over || over === dragged) return null;
  const { top, height } = over.getBoundingClientRect();
  const share = (clientY - top) / height;
  if ("into" in over.dataset && (!over.dataset.entry || Math.abs(share - 0.5) < 0.25)) return { over, where: "into" };
  return { over, where: share < 0.5 ? "before" : "after" };
}

function showDrop(drop) {
  for (const marked of document.querySelectorAll("[data-drop]")) delete marked.dataset.drop;
  if (drop) drop.over.dataset.drop = drop.where;
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-cancels]")) refresh();
  const shift = target.closest("[data-shift]")?.dataset.shift;
  const row = target.closest("[data-entry]");
  const neighbour = shift && (shift === "1" ? row.nextElementSibling : row.previousElementSibling);
  if (neighbour) move(row, library().dataset.folder, shift === "1" ? neighbour.nextElementSibling : neighbour);
});
document.addEventListener("keydown", ({ key, target }) => key === "Escape" && target.closest(".entries form") && refresh());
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
  const before = where === "before" ? over : over.nextElementSibling;
  if (where === "into") move(dragged, over.dataset.into, null);
  else if (before !== dragged) move(dragged, library().dataset.folder, before);
});

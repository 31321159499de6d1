// What every list of bookmarks shares: showing a change, and the offer to undo a deletion.
import { icon, make } from "./live/dom.js";

export const announceChange = () => document.body.dispatchEvent(new Event("bookmarks-changed", { bubbles: true }));

let deletions = []; // the latest is last, and is undone first
const text = make("span", { role: "status" });
const undo = make("button", { type: "button" }, "Undo");
const dismiss = make("button", { type: "button", className: "tool", ariaLabel: "Dismiss" }, icon("close"));
const offer = make("div", { className: "toast undo" }, text, undo, dismiss);

function showOffer() {
  if (!deletions.length) return offer.remove();
  if (!offer.isConnected) document.querySelector("main").append(offer);
  text.textContent = `Deleted “${deletions.at(-1).name}”.`;
  return undo.focus({ preventScroll: true });
}

document.addEventListener("bookmark-deleted", ({ detail }) => {
  deletions.push(detail);
  showOffer();
});
undo.addEventListener("click", () => window.htmx.ajax("POST", deletions.at(-1).undo, { source: undo, swap: "none" }).catch(() => null));
undo.setAttribute("hx-sync", "this:drop");
undo.addEventListener("htmx:afterRequest", ({ detail: { successful, xhr, requestConfig } }) => {
  if (successful || xhr.status === 404) deletions = deletions.filter((each) => each.undo !== requestConfig.path);
  showOffer();
});
dismiss.addEventListener("click", () => {
  deletions = [];
  showOffer();
});
document.addEventListener("click", ({ target }) => target.closest("[data-cancels]") && announceChange());

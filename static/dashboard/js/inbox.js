// The approvals inbox, worked by keyboard. A key acts on the card that has the focus, and on no other.
import { offerNotifications } from "./attention.js";
import { refresher } from "./refresh.js";

// After cards have moved, a second tap or key press would decide on one that nobody has read.
const SETTLE_MS = 600;
const RETRY_MS = 3000;
const inbox = document.getElementById("inbox");
const slots = () => [...inbox.querySelectorAll(".slot")];
const chosen = () => document.activeElement.closest(".slot");
let before = slots();
let justDecided = null;
let settleTimer;
let retryTimer;

function choose(slot) {
  slot?.focus({ preventScroll: true });
  slot?.scrollIntoView({ block: "nearest" });
}

function settle() {
  document.body.classList.add("settling");
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MS);
}

// Only the operator's own decision moves the focus on. If somebody else took their card, a key must do nothing.
function afterRefresh(reached) {
  document.getElementById("offline").hidden = reached;
  clearTimeout(retryTimer);
  if (!reached) retryTimer = setTimeout(refresh, RETRY_MS);
  if (before.some((slot) => !slot.isConnected)) settle();
  if (justDecided && !justDecided.isConnected) {
    const following = before.slice(before.indexOf(justDecided)).find((slot) => slot.isConnected);
    if (document.activeElement === document.body) choose(following ?? slots().at(-1));
    justDecided = null;
  }
  before = slots();
}

function move(step) {
  const all = slots();
  choose(chosen() ? all[all.indexOf(chosen()) + step] : all[0]);
}

function press(value) {
  const button = chosen()?.querySelector(`button[value="${value}"]`);
  if (button?.checkVisibility() && !document.body.classList.contains("settling")) button.click();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  a: () => press("approve"),
  d: () => press("deny"),
  n: () => chosen()?.querySelector("[name=note]")?.focus(),
  o: () => chosen() && location.assign(chosen().dataset.session),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") choose(chosen());
    return;
  }
  if (event.target.closest(".allowing")) return; // a letter that misses its input must not decide the card
  const isLatin = /^[ -~]$/.test(event.key); // under a Russian or Greek layout, use the physical key
  const key = (isLatin ? event.key : event.code.replace("Key", "")).toLowerCase();
  if (!Object.hasOwn(KEYS, key) || (event.repeat && !"jk".includes(key))) return;
  event.preventDefault();
  KEYS[key]();
});

const refresh = refresher(inbox, afterRefresh);
inbox.addEventListener("htmx:beforeRequest", ({ target }) => {
  if (target.matches("[data-decides]")) justDecided = target.closest(".slot");
});
inbox.addEventListener("htmx:afterSwap", ({ target }) => target.closest(".allowing") || settle());
// After the first of two yeses, the card stays.
inbox.addEventListener("htmx:afterSettle", () => {
  if (!justDecided?.querySelector(".cannot-agree")) return;
  choose(slots()[slots().indexOf(justDecided) + 1] ?? justDecided);
  justDecided = null;
});
inbox.addEventListener("htmx:responseError", () => (justDecided = null));
document.addEventListener("attention", refresh);
offerNotifications(document.getElementById("notify"));

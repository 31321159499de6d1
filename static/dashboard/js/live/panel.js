// The live view's panel: who has the controls, and whether it fills the page or is collapsed.
import { byId } from "./dom.js";

const FOLDED_KEY = "pilothouse.folded";

export function runPanel(view, focusPage) {
  const page = document.querySelector("[data-session]");
  const [take, full, sign] = ["take", "full", "unfold"].map(byId);
  const isWorking = () => byId("session-bar").dataset.status === "running";
  const showStatus = (label, tone) => (place) => Object.assign(place, { textContent: label, className: `status ${tone}` });

  function arrange(layout) {
    page.dataset.layout = layout;
    [full.ariaPressed, sign.hidden] = [String(layout === "full"), layout !== "folded"];
    view.visible = layout !== "folded" && !document.hidden;
    sessionStorage.setItem(FOLDED_KEY, layout === "folded");
  }

  function showState() {
    const { open, mine, operator, away, crashed } = view.status;
    const holder = mine ? "You have the controls" : operator && `${operator} has the controls${away ? ", and is away" : ""}`;
    const state = open ? (isWorking() ? "Agent at work" : "Open") : "Closed";
    const tone = holder || state === "Agent at work" ? "running" : open ? "completed" : "idle";
    showStatus(holder || state, tone)(byId("live"));
    showStatus(holder || (state === "Agent at work" ? state : `Browser ${state.toLowerCase()}`), tone)(sign.firstChild);
    Object.assign(take, { textContent: mine ? "Hand back" : "Take over", className: mine ? "primary" : "" });
    byId("stage").classList.toggle("mine", mine);
    byId("closed-text").textContent = crashed ? "This tab crashed." : open ? "Waiting for the picture…" : "The browser is closed.";
    byId("open").hidden = open;
  }

  function takeOver() {
    const { operator, mine } = view.status;
    view.emit("wanted");
    if (!operator || mine || confirm(`${operator} has the controls. Take them?`)) view.take();
  }

  take.addEventListener("click", () => (view.status.mine ? view.handBack() : takeOver()));
  byId("open").addEventListener("click", () => view.act({ type: "tab", event: "open" }));
  full.addEventListener("click", () => arrange(page.dataset.layout === "full" ? "split" : "full"));
  byId("fold").addEventListener("click", () => [arrange("folded"), sign.focus()]);
  sign.addEventListener("click", () => [arrange("split"), byId("fold").focus()]);
  document.addEventListener("visibilitychange", () => arrange(page.dataset.layout));
  document.addEventListener("click", ({ target }) => target.closest("[data-takes-control]") && takeOver());
  // Hand the controls back before giving the session work, which would otherwise wait for them.
  document.addEventListener("htmx:beforeRequest", ({ target }) => target.matches("[data-hands-back]") && view.handBack(false));
  document.addEventListener("session-changed", showState);
  view.on("wanted", () => page.dataset.layout === "folded" && arrange("split"));
  view.on("quoted", () => page.dataset.layout === "full" && arrange("split"));
  view.on("status", ({ mine, open }, before) => {
    showState();
    const isTyping = document.activeElement.matches("input, textarea:not(#keys)");
    if (!mine || isTyping || (before.mine && (before.open || !open))) return;
    if (view.tab?.url || document.activeElement.matches("#stage, #keys")) focusPage();
    else byId("address").focus();
  });

  arrange(sessionStorage.getItem(FOLDED_KEY) === "true" ? "folded" : "split");
  if (location.hash === "#take-over") {
    history.replaceState(null, "", location.pathname);
    takeOver();
  }
}

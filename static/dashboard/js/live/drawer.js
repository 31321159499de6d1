// The panels under the page. Only the open one is kept up to date.
import { localiseTimes } from "../page.js";
import { byId, make } from "./dom.js";

const REFRESH_MS = 1000;
const INSPECTED = ["console", "network", "snapshot"];

export function runDrawer(view) {
  const drawer = byId("drawer");
  const handles = [...drawer.querySelectorAll("[data-panel]")];
  const shown = {};
  let [open, pageChanged] = ["", true];

  async function fetchInto(panel) {
    const version = panel.firstElementChild?.dataset.version ?? "";
    const reply = await fetch(`${panel.dataset.source}?version=${version}`, { redirect: "error" }).catch(() => null);
    if (reply?.status !== 200) return;
    panel.innerHTML = await reply.text(); // rendered and escaped by the server's templates
    localiseTimes(panel);
  }

  function refresh() {
    const panel = byId(`panel-${open}`);
    if (!panel?.checkVisibility() || document.hidden) return;
    if (panel.dataset.source) fetchInto(panel);
    if (!INSPECTED.includes(open) || !view.status.open || (open === "snapshot" && (!pageChanged || view.tab?.loading))) return;
    pageChanged = false;
    view.send({ type: "inspect", what: open });
  }

  function show(name) {
    [open, pageChanged] = [name, true];
    for (const handle of handles) {
      handle.ariaExpanded = String(handle.dataset.panel === name);
      byId(`panel-${handle.dataset.panel}`).hidden = handle.dataset.panel !== name;
    }
    if (name === "bookmarks") document.body.dispatchEvent(new Event("bookmarks-changed"));
    refresh();
  }

  view.on("inspected", ({ what, rows }) => {
    const panel = byId(`panel-${what}`);
    if (shown[what] === JSON.stringify(rows)) return; // leaves a selection alone
    shown[what] = JSON.stringify(rows);
    const atEnd = what !== "snapshot" && panel.scrollHeight - panel.scrollTop - panel.clientHeight < 20;
    const row = ([label, text, troubled]) => make("pre", { className: troubled ? "bad" : "" }, label && make("b", {}, label), text);
    panel.replaceChildren(...rows.map(row));
    if (atEnd) panel.scrollTop = panel.scrollHeight;
  });
  view.on("drawn", ({ sharp }) => (pageChanged ||= sharp));
  view.on("open-panel", show);
  view.on("status", ({ mine, downloads }, before) => mine && before.mine && downloads > before.downloads && show("downloads"));
  drawer.addEventListener("click", ({ target }) => {
    const { panel, go, follow } = target.closest("button")?.dataset ?? {};
    if (panel) show(panel === open ? "" : panel);
    if (go) view.act({ type: "go", url: go });
    if (follow) view.act({ type: "follow", url: follow, y: 0 });
  });
  setInterval(refresh, REFRESH_MS);
  show(drawer.dataset.open);
}

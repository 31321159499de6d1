// The strip of tabs. Rows are changed in place, so that a new title does not cost a click or the focus.
import { byId, hostOf, icon, make } from "./dom.js";

export function mirrorTabs(view) {
  const strip = byId("tabs");
  const rows = new Map();
  const close = (id) => view.act({ type: "tab", event: "close", id });

  function rowFor(id) {
    const title = make("button", { type: "button", className: "title", onclick: () => view.send({ type: "view", id }) });
    const closer = make("button", { type: "button", className: "tool", onclick: () => close(id) }, icon("close"));
    closer.dataset.needs = "approve";
    const mark = make("span", { className: "agents", role: "img", ariaLabel: "The agent’s tab", title: "The agent’s tab" });
    const onauxclick = ({ button }) => button === 1 && close(id);
    return strip.appendChild(make("li", { onauxclick }, mark, title, closer));
  }

  view.on("status", ({ tabs, viewing }, before) => {
    for (const [id, row] of rows) {
      if (!tabs.some((tab) => tab.id === id) && rows.delete(id)) row.remove();
    }
    for (const { id, title, url, agent, loading, asks } of tabs) {
      if (!rows.has(id)) rows.set(id, rowFor(id));
      const [mark, button, closer] = rows.get(id).children;
      const name = title || hostOf(url) || "New tab";
      if (button.textContent !== name) button.textContent = name;
      Object.assign(button, { title: `${name}\n${url}`, ariaCurrent: id === viewing ? "page" : null });
      [mark.hidden, closer.ariaLabel] = [!agent, `Close ${name}`];
      rows.get(id).className = `${loading ? "busy" : ""} ${asks ? "asks" : ""}`;
    }
    if (viewing !== before.viewing) rows.get(viewing)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

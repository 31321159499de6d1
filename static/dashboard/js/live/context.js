// The right-click menu, shown unless the page has its own.
import { copy, pasted } from "./clipboard.js";
import { byId } from "./dom.js";
import { sendStroke } from "./keys.js";
import { showMenu } from "./menu.js";

const onTheWeb = (url) => /^https?:/.test(url);

export function offerContextMenu(view, screen, focusPage) {
  const shortcut = (key) => () => sendStroke(view, key, `Key${key.toUpperCase()}`, key.toUpperCase().charCodeAt(0), ["Control"]);
  const openTab = (label, url) => onTheWeb(url) && { label, run: () => view.act({ type: "follow", url }) };

  function quote({ x, y, width, height }) {
    const [left, top] = [Math.max(0, x), Math.max(0, y)];
    const [right, bottom] = [Math.min(screen.page.width - 1, x + width), Math.min(screen.page.height - 1, y + height)];
    const points = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
    view.send({ type: "mark", points, selection: true });
  }

  const forPage = () => [
    { label: "Back", keys: "Alt+←", disabled: !view.status.back, run: () => byId("back").click() },
    { label: "Forward", keys: "Alt+→", disabled: !view.status.forward, run: () => byId("forward").click() },
    { label: "Reload", keys: "Ctrl+R", run: () => view.act({ type: "move", to: "reload" }) },
    null,
    { label: "Select all", keys: "Ctrl+A", run: shortcut("a") },
    { label: "Copy the page’s address", run: () => copy(view.tab.url) },
    { label: "What the agent sees", run: () => view.emit("open-panel", "snapshot") },
  ];

  view.on("copied", ({ text }) => copy(text));
  view.on("menu", ({ x, y, link, image, selection, editable, box }) => {
    const entries = [
      openTab("Open link in a new tab", link),
      link && { label: "Copy link address", run: () => copy(link) },
      null,
      openTab("Open image in a new tab", image),
      image && { label: "Copy image address", run: () => copy(image) },
      null,
      editable && { label: "Cut", keys: "Ctrl+X", disabled: !selection, run: shortcut("x") },
      (editable || selection) && { label: "Copy", keys: "Ctrl+C", disabled: !selection, run: shortcut("c") },
      editable && { label: "Paste", keys: "Ctrl+V", run: async () => view.send({ type: "text", text: await pasted(), pasted: true }) },
      editable && { label: "Select all", keys: "Ctrl+A", run: shortcut("a") },
      selection && { label: "Quote to agent", run: () => quote(box) },
    ];
    const at = screen.toWindow(x === null ? box : { x, y });
    showMenu("Page menu", entries.some(Boolean) ? entries : forPage(), at, () => focusPage());
  });
}

// The menu of tools, and a browser's usual shortcuts.
import { toast } from "../page.js";
import { copy } from "./clipboard.js";
import { byId, isOnTheWeb, isShortcut } from "./dom.js";
import { showMenu } from "./menu.js";
import { upload } from "./uploads.js";

const click = (id) => () => byId(id).click();

function editAddress() {
  byId("address").focus();
  byId("address").select();
}

function offerLocalFiles(view) {
  for (const input of [byId("local-file"), byId("local-folder")]) {
    input.addEventListener("change", async () => {
      try {
        const [url] = await upload([...input.files]);
        if (url) view.act({ type: "go", url, new_tab: Boolean(view.tab?.url) });
      } catch (error) {
        toast(error.message);
      }
      input.value = "";
    });
  }
}

export function offerTools(view, size, openFind) {
  const mayAct = () => byId("take").checkVisibility();
  const reload = () => view.act({ type: "move", to: "reload" });
  const withShortcutKey = {
    f: openFind, r: reload, d: click("star"), "[": click("back"), "]": click("forward"),
    "=": () => size.zoom(1), "+": () => size.zoom(1), "-": () => size.zoom(-1), 0: () => size.zoom(0),
  };
  // These use Alt, because the operator's own browser keeps Ctrl+T and Ctrl+W for itself.
  const withAlt = {
    ArrowLeft: click("back"), ArrowRight: click("forward"), KeyT: click("new-tab"),
    KeyW: () => view.tab && view.act({ type: "tab", event: "close", id: view.tab.id }),
  };

  addEventListener("keydown", (event) => {
    const letter = event.code?.startsWith("Key") && !/^[a-z]$/i.test(event.key) ? event.code[3].toLowerCase() : event.key;
    const inPanel = mayAct() && event.target.closest("#browser") && !event.target.closest("#drawer");
    const inField = event.target.matches("input") && event.key.startsWith("Arrow");
    let run = null;
    if (isShortcut(event) && letter === "l" && byId("address").checkVisibility()) run = editAddress;
    else if (inPanel && isShortcut(event)) run = !event.altKey && withShortcutKey[letter];
    else if (inPanel && event.altKey) run = !event.ctrlKey && !inField && withAlt[event.code];
    else if (inPanel && event.key === "F5") run = reload;
    if (!run) return;
    event.preventDefault();
    run();
  }, true);

  byId("more").ariaHasPopup = "menu";
  byId("more").addEventListener("click", () => {
    const [url, disabled] = [view.tab?.url ?? "", !view.status.open];
    const onTheWeb = isOnTheWeb(url);
    const acting = [
      { label: "Find in page", keys: "Ctrl+F", disabled, run: openFind },
      { label: "Zoom in", keys: "Ctrl++", disabled, run: () => size.zoom(1) },
      { label: "Zoom out", keys: "Ctrl+−", disabled, run: () => size.zoom(-1) },
      { label: "Page follows the panel’s size", checked: size.follows, run: () => (size.follows = !size.follows) },
      null,
      { label: "Open a local file…", run: click("local-file") },
      { label: "Open a local folder…", run: click("local-folder") },
      null,
    ];
    const entries = [
      ...(mayAct() ? acting : []),
      { label: "Copy the address", disabled: !url, run: () => copy(url) },
      { label: "Open in my own browser", disabled: !onTheWeb, run: () => open(url, "_blank", "noopener,noreferrer") },
    ];
    showMenu("Tools", entries, byId("more").getBoundingClientRect(), () => byId("more").focus());
  });
  offerLocalFiles(view);
}

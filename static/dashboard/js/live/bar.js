// The address bar, with back, forward, reload and the star.
import { byId, hostOf, WORKSPACE } from "./dom.js";
import { runStar } from "./star.js";

function spelt(url) {
  try {
    return url.startsWith(`${WORKSPACE}/`) ? `/workspace${decodeURI(url.slice(WORKSPACE.length))}` : url;
  } catch {
    return url;
  }
}

export function runAddressBar(view, focusPage) {
  const [address, place, reload] = ["address", "place", "reload"].map(byId);
  let edited = false;

  function showAddress() {
    const { url = "", title = "" } = view.tab ?? {};
    if (!(edited && document.activeElement === address) && address.value !== spelt(url)) address.value = spelt(url);
    place.firstChild.textContent = hostOf(url) || url.slice(0, 100);
    place.lastChild.textContent = title && ` › ${title}`;
  }

  address.addEventListener("input", () => (edited = true));
  address.addEventListener("focus", () => address.select());
  address.addEventListener("mousedown", (event) => {
    if (document.activeElement === address) return;
    event.preventDefault(); // the first click selects it all
    address.focus();
  });
  address.addEventListener("blur", () => {
    edited = false;
    showAddress();
  });
  address.addEventListener("keydown", (event) => {
    if (event.key === "Escape") focusPage();
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (address.readOnly || !address.value.trim()) return;
    view.act({ type: "go", url: address.value, search: byId("browser").dataset.search, new_tab: event.altKey });
    focusPage();
  });

  for (const to of ["back", "forward"]) byId(to).addEventListener("click", () => view.act({ type: "move", to }));
  reload.addEventListener("click", () => view.act({ type: "move", to: view.tab?.loading ? "stop" : "reload" }));
  byId("new-tab").addEventListener("click", () => {
    view.act({ type: "tab", event: view.status.open ? "new" : "open" });
    address.focus();
  });

  function showButtons({ open, back, forward }) {
    const loading = Boolean(view.tab?.loading);
    [byId("back").disabled, byId("forward").disabled, reload.disabled] = [!back, !forward, !open];
    byId("loading").hidden = !loading;
    reload.ariaLabel = loading ? "Cancel loading" : "Reload";
    reload.querySelector("use").setAttribute("href", loading ? "#i-close" : "#i-reload");
    showAddress();
  }
  view.on("status", showButtons);
  showButtons(view.status);
  runStar(view);
}

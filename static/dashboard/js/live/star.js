// The star in the address bar. It saves a page, or opens a saved page's bookmark to edit.
import { announceChange } from "../bookmark-changes.js";
import { toast } from "../page.js";
import { byId, isOnTheWeb, isShortcut, make, placeBeside, post } from "./dom.js";
import { float } from "./menu.js";

const ask = (source, url) => fetch(`${source}?${new URLSearchParams({ url })}`, { redirect: "error" }).catch(() => null);

function showEditor(html, star) {
  const focused = document.activeElement;
  const editor = make("div", { id: "star-editor", className: "star-editor stack", role: "dialog", ariaLabel: "Edit bookmark" });
  editor.innerHTML = html; // rendered and escaped by the server's templates
  const close = float(editor, star.getBoundingClientRect(), () => {
    if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  });
  new ResizeObserver(() => placeBeside(editor, star.getBoundingClientRect())).observe(editor); // an error makes it taller
  window.htmx.process(editor);
  editor.addEventListener("htmx:afterRequest", ({ detail: { successful, requestConfig } }) => {
    if (successful && requestConfig.verb === "post") close();
  });
  editor.addEventListener("click", ({ target }) => target.matches("[data-closes]") && close());
  editor.addEventListener("keydown", (event) => isShortcut(event) && event.code === "KeyD" && event.preventDefault());
  const name = editor.querySelector("[name=title]");
  name.focus();
  name.select();
  return close;
}

export function runStar(view) {
  const [star, sources] = [byId("star"), byId("browser").dataset];
  let [url, asked, closeEditor, pressed] = ["", 0, null, Promise.resolve()];

  async function light() {
    const number = ++asked;
    const reply = star.disabled ? null : await ask(sources.saved, url);
    const saved = reply?.ok && (await reply.json()).saved;
    if (number === asked) star.ariaPressed = String(Boolean(saved));
  }

  // The server says whether the page is saved, since another window may have changed that.
  async function saveOrEdit(page) {
    const reply = await ask(sources.star, page.url);
    if (!reply?.ok) throw new Error("The bookmarks could not be read. Reload the page and try again.");
    if (reply.status === 204) {
      await post(sources.saved, { ...page, saved: true });
      announceChange();
      return;
    }
    const html = await reply.text();
    closeEditor?.();
    closeEditor = showEditor(html, star);
    light();
  }

  star.addEventListener("click", () => {
    const page = { url, title: view.tab.title };
    pressed = pressed.then(() => saveOrEdit(page)).catch((error) => toast(error.message));
  });
  star.disabled = true;
  document.body.addEventListener("bookmarks-changed", light);
  view.on("status", () => {
    if (url === (view.tab?.url ?? "")) return;
    url = view.tab?.url ?? "";
    star.disabled = !isOnTheWeb(url);
    light();
  });
}

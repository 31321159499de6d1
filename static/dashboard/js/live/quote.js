// Shows the marks as a quote in the message box, and leads from a sent quote back to its place on the page.
import { byId, hostOf, icon, make } from "./dom.js";

const THUMBNAIL_WIDTH = 192;

async function thumbnail(dataUrl) {
  const bytes = Uint8Array.from(atob(dataUrl.split(",")[1]), (letter) => letter.charCodeAt(0));
  const picture = await createImageBitmap(new Blob([bytes]), { resizeWidth: THUMBNAIL_WIDTH, resizeQuality: "high" });
  const canvas = make("canvas", { width: picture.width, height: picture.height, role: "img", ariaLabel: "The marked page" });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  return canvas;
}

export function keepQuote(view) {
  const [place, composer] = [byId("quote"), byId("composer")];
  const hidden = (name, value) => make("input", { type: "hidden", name, value });

  function remove() {
    place.replaceChildren();
    [place.hidden, composer.message.required] = [true, true];
    view.send({ type: "mark", points: [] });
    view.emit("quote-gone");
  }

  view.on("quote", async ({ quote, pictures }) => {
    const lines = quote.passages.map(({ kind, text, x, y }) => make("q", { title: `${kind} at ${x}, ${y}` }, text || `a ${kind} at ${x}, ${y}`));
    const page = make("b", {}, [hostOf(quote.url), quote.title].filter(Boolean).join(" › "));
    const remover = make("button", { type: "button", className: "tool", ariaLabel: "Remove the quote", onclick: remove }, icon("close"));
    const fields = [hidden("quote", JSON.stringify(quote)), ...pictures.map((picture) => hidden("pictures", picture))];
    const picture = pictures.length ? [await thumbnail(pictures.at(-1))] : [];
    place.replaceChildren(...picture, make("div", {}, page, ...lines), remover, ...fields);
    [place.hidden, composer.message.required] = [false, false];
    view.emit("quoted");
  });
  composer.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && !place.hidden && remove());

  byId("timeline").addEventListener("click", ({ target }) => {
    const sent = target.closest("[data-quoted]");
    if (!sent) return;
    view.emit("wanted");
    view.act({ type: "follow", url: sent.dataset.quoted, y: Number(sent.dataset.y) });
  });
}

// Find in page. Returns a function that opens its box.
import { byId } from "./dom.js";

const TYPING_MS = 150;

export function offerFind(view, focusPage) {
  const [form, count] = [byId("find"), byId("found")];
  const input = form.querySelector("input");
  let timer, countedAt;
  const find = (step) => {
    clearTimeout(timer);
    view.act({ type: "find", text: input.value, step });
  };

  function hide() {
    clearTimeout(timer);
    [form.hidden, count.value] = [true, ""];
  }

  function close() {
    hide();
    view.send({ type: "find", text: "" });
    focusPage();
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => find(0), TYPING_MS);
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    if (event.key !== "Enter" || event.target !== input || event.isComposing) return;
    event.preventDefault();
    find(event.shiftKey ? -1 : 1);
  });
  byId("find-next").addEventListener("click", () => find(1));
  byId("find-previous").addEventListener("click", () => find(-1));
  byId("find-close").addEventListener("click", close);
  view.on("found", ({ text, at, count: all }) => {
    count.value = text && text === input.value ? `${at} / ${all}` : "";
    countedAt = view.tab?.url;
  });
  view.on("status", () => view.tab?.url !== countedAt && (count.value = "")); // it was another page's count
  view.on("status", ({ mine }, before) => before.mine && !mine && hide());

  return () => {
    form.hidden = false;
    input.focus();
    input.select();
    if (input.value) find(0);
  };
}

// Stand-ins for the browser's own popups: dialogs, lists, pickers, the file chooser and HTTP sign-in.
import { byId, hostOf, make } from "./dom.js";
import { showList } from "./list.js";
import { float } from "./menu.js";
import { upload } from "./uploads.js";

const LEAVING = "Leave this page? Changes that you made may not be saved.";

// Shows a dialog, and returns a function that closes it. `yes` and `no` are [label, function] or nothing.
function showBox(title, fields, yes, no, { focus = true } = {}) {
  const problem = make("p", { className: "form-error", role: "alert", hidden: true });
  const buttons = make("div", { className: "row" },
    no && make("button", { type: "button", onclick: no[1] }, no[0]),
    yes && make("button", { className: "primary" }, yes[0]));
  buttons.dataset.needs = "approve";
  const box = make("form", { className: "box panel stack" }, make("h2", {}, title), ...fields, problem, buttons);
  const frame = make("div", { className: "shade", role: "dialog", ariaLabel: title }, box);
  box.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await yes?.[1]();
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    }
  });
  box.addEventListener("keydown", ({ key }) => key === "Escape" && (no ?? yes)[1]());
  byId("stage").append(frame);
  if (focus) (box.querySelector("input") ?? buttons.lastChild).focus();
  if (focus) box.querySelector("input[type=text]")?.select();
  return () => frame.remove();
}

function showDialog(view, { id, kind, message, default: value }) {
  const input = kind === "prompt" && make("input", { type: "text", value, ariaLabel: "Your answer" });
  const answer = (accept) => () => view.send({ type: "dialog", id, accept, text: input ? input.value : "" });
  const leaves = kind === "beforeunload";
  const text = make("p", { className: "said-by-page", tabIndex: 0 }, leaves ? LEAVING : message);
  const no = kind !== "alert" && [leaves ? "Stay" : "Cancel", answer(false)];
  const title = `${hostOf(view.tab?.url) || "This page"} says`;
  return showBox(title, [text, input], [leaves ? "Leave" : "OK", answer(true)], no, { focus: view.status.mine });
}

function showSignIn({ origin }, answer) {
  const name = make("input", { type: "text", autocomplete: "off", autocapitalize: "off" });
  const password = make("input", { type: "password", autocomplete: "off" });
  const fields = [make("label", {}, "User name", name), make("label", {}, "Password", password)];
  const give = () => answer({ credentials: [name.value, password.value] });
  return showBox(`Sign in to ${origin}`, fields, ["Sign in", give], ["Cancel", () => answer()]);
}

function showChooser({ multiple, accept, folder }, answer) {
  const input = make("input", { type: "file", multiple, accept, webkitdirectory: folder, ariaLabel: "From your machine" });
  const give = async () => answer({ paths: await upload([...input.files]) });
  input.addEventListener("change", () => input.form.requestSubmit());
  input.addEventListener("cancel", () => answer());
  const what = folder ? "a folder" : multiple ? "files" : "a file";
  const hide = showBox(`The page asks for ${what}`, [input], ["Upload", give], ["Cancel", () => answer()]);
  if (navigator.userActivation?.isActive) input.click();
  return hide;
}

// Shows an input of the same type, so that the operator's own browser supplies the picker.
function showPicker({ name, input: facts }, box, answer) {
  const input = make("input", { ...facts, ariaLabel: name || "Value" });
  const form = make("form", { className: "picker row" }, input, make("button", { className: "primary" }, "Set"));
  let [value, typed] = [undefined, false];
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    ({ value } = input);
    close();
  });
  input.addEventListener("keydown", () => (typed = true));
  const isWhole = () => !typed && ["date", "month", "week", "color"].includes(facts.type);
  input.addEventListener("change", () => isWhole() && form.requestSubmit());
  const close = float(form, box, () => answer({ value }));
  input.focus();
  if (navigator.userActivation?.isActive) input.showPicker?.();
  return close;
}

export function drawPopups(view, screen, focusPage) {
  function showPopup(popup) {
    const answer = (given) => view.send({ type: "answer", id: popup.id, ...given });
    if (popup.kind === "sign-in") return showSignIn(popup, answer);
    if (popup.kind === "files") return showChooser(popup, answer);
    const answerAndReturn = (given) => {
      answer(given);
      if (document.activeElement === document.body) focusPage();
    };
    const box = screen.toWindow(popup.box);
    if (popup.kind === "picker") return showPicker(popup, box, answerAndReturn);
    return showList(popup, box, (index) => answerAndReturn({ index }));
  }

  for (const [name, show] of [["dialog", (dialog) => showDialog(view, dialog)], ["popup", showPopup]]) {
    let hide = null;
    view.on("status", (now, before) => {
      if (now[name]?.id === before[name]?.id) return;
      hide?.();
      if (hide && now.mine && document.activeElement === document.body) focusPage();
      hide = now[name] ? show(now[name]) : null;
    });
  }
}

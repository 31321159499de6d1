// The live picture of the browser. It is connected only while the tab can be seen, or holds the controls.
import { forwardInput } from "./input.js";
import { toast } from "./page.js";
import { keepConnected } from "./socket.js";

const byId = (id) => document.getElementById(id);

export function watchBrowser(sessionId) {
  const [screen, address, take] = ["screen", "address", "take"].map(byId);
  const view = { mine: false, width: 1, height: 1, send: (message) => socket?.send(message) };
  let socket = null;
  let operator = null;

  function showOpen(open) {
    screen.hidden = !open;
    byId("closed").hidden = open;
    const label = view.mine ? "You have the controls" : operator ? `${operator} has the controls` : "Live";
    Object.assign(byId("live"), { textContent: open || operator ? label : "Closed", className: `status ${open ? "running" : "idle"}` });
  }

  async function draw(data) {
    const end = 4 + new DataView(data).getUint32(0);
    const header = JSON.parse(new TextDecoder().decode(data.slice(4, end)));
    try {
      const picture = await createImageBitmap(new Blob([data.slice(end)]));
      Object.assign(screen, { width: picture.width, height: picture.height });
      screen.getContext("2d").drawImage(picture, 0, 0);
      picture.close();
    } finally {
      view.send({ type: "ack", seq: header.seq });
    }
    Object.assign(view, { width: header.width, height: header.height });
    if (document.activeElement !== address || !view.mine) address.value = header.url === "about:blank" ? "" : header.url;
    showOpen(true);
  }

  function showStatus(status) {
    const gained = status.mine && !view.mine;
    view.mine = status.mine;
    operator = status.operator;
    Object.assign(take, { textContent: view.mine ? "Hand back" : "Take over", className: view.mine ? "primary" : "" });
    take.disabled = Boolean(operator) && !view.mine;
    address.readOnly = byId("keys").hidden = !view.mine;
    address.placeholder = view.mine ? "Type an address" : "No page";
    byId("stage").classList.toggle("mine", view.mine);
    showOpen(status.open && (screen.hidden === false || screen.hasAttribute("width")));
    if (gained) (status.open ? byId("keys") : address).focus();
  }

  function connectIfSeen() {
    if (document.hidden && !view.mine) {
      socket?.close();
      socket = null;
      return;
    }
    socket ??= keepConnected(() => `/ws/sessions/${sessionId}/view`, {
      onOpen: () => view.mine && view.send({ type: "control", take: true }),
      onMessage(message) {
        if (message instanceof ArrayBuffer) draw(message);
        else if (message.type === "status") showStatus(message);
        else toast(message.message);
      },
    });
  }

  if (!take) return; // a deleted sandbox has no browser
  take.addEventListener("click", () => view.send({ type: "control", take: !view.mine }));
  byId("address-bar").addEventListener("submit", (event) => {
    event.preventDefault();
    if (!view.mine) return;
    view.send({ type: "go", url: address.value });
    byId("keys").focus();
  });
  forwardInput(screen, byId("keys"), take, view);
  document.addEventListener("visibilitychange", connectIfSeen);
  connectIfSeen();
}

// The socket to a session's browser, and its latest status. The other modules listen here.
import { toast } from "../page.js";
import { keepConnected } from "../socket.js";

const CLIENT_KEY = "pilothouse.window";
const CLOSED = { open: false, mine: false, operator: null, tabs: [], recent: [] };
const DENIES = "Taking the controls denies the approval that is waiting. Go on?";

// This window's id. It survives a reload, so that the server recognises the window.
function clientName() {
  const name = sessionStorage.getItem(CLIENT_KEY) ?? crypto.getRandomValues(new Uint32Array(3)).join("");
  sessionStorage.setItem(CLIENT_KEY, name);
  return name;
}

export class View {
  status = CLOSED;
  #listeners = {};
  #visible = true;
  #socket;

  connect(sessionId) {
    const path = () => `/ws/sessions/${sessionId}/view?format=changes&client=${clientName()}&visible=${this.#visible}`;
    const early = [];
    this.#socket = keepConnected(path, {
      onOpen: () => {
        this.send = (message) => this.#socket.send(message);
        this.send({ type: "visible", visible: this.#visible });
        early.splice(0).forEach(this.send);
        this.emit("connected");
      },
      onMessage: (message) => {
        if (message instanceof ArrayBuffer) this.emit("frame", message);
        else if (message.type === "status") this.#noteStatus(message);
        else if (message.type === "error") toast(message.message);
        else this.emit(message.type, message);
      },
    });
    this.send = (message) => early.push(message);
  }

  send() {}

  on(type, listener) {
    (this.#listeners[type] ??= []).push(listener);
  }

  emit(type, ...given) {
    for (const listener of this.#listeners[type] ?? []) listener(...given);
  }

  get tab() {
    return this.status.tabs.find(({ id }) => id === this.status.viewing);
  }

  set visible(visible) {
    if (visible !== this.#visible) this.send({ type: "visible", visible });
    this.#visible = visible;
  }

  take() {
    if (!this.status.mine) this.send({ type: "control", take: true });
  }

  // Releases the controls. This `answers` the agent's request for a take-over, unless a message follows.
  handBack(answers = true) {
    if (this.status.mine) this.send({ type: "control", take: false, answers });
  }

  // Sends input that changes the page. It takes the controls first, unless somebody else has them.
  act(message) {
    const { mine, operator } = this.status;
    if (!mine && operator) return void toast(`${operator} has the controls.`);
    if (!mine && document.querySelector("#timeline [data-decides]") && !confirm(DENIES)) return undefined;
    this.take();
    return this.send(message);
  }

  #noteStatus(status) {
    const before = this.status;
    this.status = { ...CLOSED, ...status };
    this.emit("status", this.status, before);
  }
}

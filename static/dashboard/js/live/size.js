// Fits the page to the panel's size, and zooms it, for whoever holds the controls.
import { byId } from "./dom.js";

const FOLLOW_KEY = "pilothouse.follow";
const ZOOMS = [0.5, 0.67, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3];
const RESIZING_MS = 120;

export class Size {
  #view;
  #zoom = 1;
  #timer;

  constructor(view) {
    this.#view = view;
    const fitSoon = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => view.status.mine && view.send(this.#fit()), RESIZING_MS);
    };
    let wheeledAt = 0;
    new ResizeObserver(fitSoon).observe(byId("stage"));
    view.on("status", (now, before) => this.#noteStatus(now, before));
    view.on("zoom-wheel", (delta) => {
      if (Date.now() - wheeledAt > 2 * RESIZING_MS) [wheeledAt] = [Date.now(), this.zoom(-Math.sign(delta))];
    });
    byId("release").addEventListener("click", () => view.act({ ...this.#fit(), release: true }));
    byId("zoomed").addEventListener("click", () => this.zoom(0));
  }

  get follows() {
    return localStorage.getItem(FOLLOW_KEY) !== "false";
  }

  set follows(follows) {
    localStorage.setItem(FOLLOW_KEY, follows);
    if (this.#view.status.mine) this.#view.send(this.#fit());
  }

  // Zooms in (1) or out (-1), or resets the zoom (0).
  zoom(step) {
    this.#zoom = step ? (ZOOMS[ZOOMS.indexOf(this.#zoom) + step] ?? this.#zoom) : 1;
    this.#view.act(this.#fit());
    this.#showZoom();
  }

  #showZoom() {
    Object.assign(byId("zoomed"), { textContent: `${Math.round(this.#zoom * 100)}%`, hidden: this.#zoom === 1 });
  }

  #fit() {
    const { clientWidth: width, clientHeight: height } = byId("stage");
    return { type: "fit", zoom: this.#zoom, room: this.follows && Math.min(width, height) >= 50 ? [width, height] : null };
  }

  #noteStatus({ mine, fixed }, before) {
    byId("fixed").hidden = !(mine && fixed);
    if (fixed) byId("fixed").firstChild.textContent = `A caller fixed the page at ${fixed.join(" × ")}, so it does not follow this panel.`;
    if (mine && !before.mine) this.#view.send(this.#fit());
    if (!mine && before.mine) this.#zoom = 1;
    this.#showZoom();
  }
}

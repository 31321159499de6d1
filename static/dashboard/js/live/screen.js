// Draws frames, pixel for pixel where there is room.
import { applyChanges, changedArea } from "./changes.js";
import { byId } from "./dom.js";

export class Screen {
  page = { width: 1, height: 1, zoom: 1 };
  #canvas = byId("screen");
  #picture = null; // as the last frame left it
  #current = false; // whether a frame has come since the browser was last closed
  #drawn = Promise.resolve();

  constructor(view) {
    // In turn, since the last frame of a dropped socket may still be decoding when the next socket's first arrives.
    view.on("frame", (data) => (this.#drawn = this.#drawn.then(() => this.#show(data, view)).catch(reportError)));
    view.on("status", (status) => {
      this.#current &&= status.open && !status.crashed;
      this.#showIfOpen(status);
    });
    new ResizeObserver(() => this.#layOut()).observe(byId("stage"));
  }

  toPage({ clientX, clientY }) {
    const { x, y, width } = this.#canvas.getBoundingClientRect();
    const scale = this.page.width / width;
    return { x: (clientX - x) * scale, y: (clientY - y) * scale };
  }

  toWindow({ x, y, width = 0, height = 0 }) {
    const canvas = this.#canvas.getBoundingClientRect();
    const scale = canvas.width / this.page.width;
    return new DOMRect(canvas.x + x * scale, canvas.y + y * scale, width * scale, height * scale);
  }

  async #show(data, view) {
    const end = 4 + new DataView(data).getUint32(0);
    const header = JSON.parse(new TextDecoder().decode(data.slice(4, end)));
    let lost = true;
    try {
      const image = end < data.byteLength ? await createImageBitmap(new Blob([data.slice(end)])) : null;
      const picture = header.changes ? applyChanges(this.#picture, header.changes, image) : image;
      this.#picture?.close();
      this.#picture = picture;
      this.#resizeFor(header);
      this.#draw(header.changes);
      lost = false;
      Object.assign(this.#canvas.dataset, { sharp: header.sharp, tab: header.tab });
      this.#current = true;
      this.#showIfOpen(view.status);
      view.emit("drawn", header);
    } finally {
      view.send({ type: "ack", seq: header.seq, lost });
    }
  }

  // A zoomed page's moving picture is scaled, so only what changed is taken from it and the rest stays sharp.
  #draw(changes) {
    const [pen, { width, height }] = [this.#canvas.getContext("2d"), this.#canvas];
    pen.save();
    if (changes && width !== this.#picture.width) pen.clip(changedArea(changes, width / this.#picture.width));
    pen.drawImage(this.#picture, 0, 0, width, height);
    pen.restore();
  }

  #resizeFor({ width, height, zoom }) {
    if (width === this.page.width && height === this.page.height && zoom === this.page.zoom) return;
    this.page = { width, height, zoom };
    Object.assign(this.#canvas, { width: Math.round(width * zoom), height: Math.round(height * zoom) });
    byId("overlay").setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.#layOut();
  }

  #layOut() {
    const [{ clientWidth, clientHeight }, { width, height }] = [byId("stage"), this.#canvas];
    const fits = Math.min(clientWidth / width, clientHeight / height);
    const scale = fits > 0.997 ? 1 : fits; // a zoomed size is rounded, and may be a pixel over
    const left = Math.max(0, Math.floor((clientWidth - width * scale) / 2));
    Object.assign(byId("glass").style, { left: `${left}px`, width: `${width * scale}px`, height: `${height * scale}px` });
  }

  // A frame can be drawn after the status that says the browser has closed.
  #showIfOpen({ open, crashed }) {
    const shown = this.#current && open && !crashed;
    byId("glass").hidden = !shown;
    byId("closed").hidden = shown;
  }
}

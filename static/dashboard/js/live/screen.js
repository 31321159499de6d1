// Draws frames, pixel for pixel where there is room.
import { byId } from "./dom.js";

const BLOCK = 16; // JPEG's own unit, so that a block which did not change decodes to the same pixels
const MOST_PATCHED = 0.25;

function pixelsOf(picture) {
  const pen = new OffscreenCanvas(picture.width, picture.height).getContext("2d", { willReadFrequently: true });
  pen.drawImage(picture, 0, 0);
  return new Uint32Array(pen.getImageData(0, 0, picture.width, picture.height).data.buffer);
}

// The blocks that differ, or null if there are so many that the whole picture is better redrawn.
function changedBlocks(before, after, width) {
  const across = Math.ceil(width / BLOCK);
  const changed = new Set();
  for (let at = 0; at < after.length; at++) {
    if (before[at] === after[at]) continue;
    changed.add(Math.floor(at / width / BLOCK) * across + Math.floor((at % width) / BLOCK));
    if (changed.size * BLOCK * BLOCK > after.length * MOST_PATCHED) return null;
  }
  return [...changed].map((block) => [(block % across) * BLOCK, Math.floor(block / across) * BLOCK]);
}

export class Screen {
  page = { width: 1, height: 1, zoom: 1 };
  #canvas = byId("screen");
  #light = null; // the latest light frame
  #base = null; // its pixels, for as long as the rest of the canvas is sharp

  constructor(view) {
    view.on("frame", (data) => this.#show(data, view));
    view.on("status", ({ open, crashed }) => (!open || crashed) && this.#setShown(false));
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
    try {
      const picture = await createImageBitmap(new Blob([data.slice(end)]));
      this.#resizeFor(header);
      if (header.sharp) this.#drawSharp(picture, header);
      else this.#drawLight(picture, header);
      Object.assign(this.#canvas.dataset, { sharp: header.sharp, tab: header.tab });
      this.#setShown(true);
      view.emit("drawn", header);
    } finally {
      view.send({ type: "ack", seq: header.seq });
    }
  }

  #drawWhole(picture) {
    this.#canvas.getContext("2d").drawImage(picture, 0, 0, this.#canvas.width, this.#canvas.height);
  }

  #drawSharp(picture, { tab, scene }) {
    this.#drawWhole(picture);
    picture.close();
    const light = this.#light;
    this.#base = light?.tab === tab && light.scene === scene ? (this.#base ?? pixelsOf(light.picture)) : null;
  }

  // Only what changed is taken from a light frame, so that typing does not blur the whole page.
  #drawLight(picture, { tab, scene }) {
    const comparable = this.#base && this.#light.tab === tab && this.#light.picture.width === picture.width;
    const pixels = comparable ? pixelsOf(picture) : null;
    const blocks = pixels?.length === this.#base?.length && pixels && changedBlocks(this.#base, pixels, picture.width);
    const [pen, scale] = [this.#canvas.getContext("2d"), this.#canvas.width / picture.width];
    if (!blocks) this.#drawWhole(picture);
    for (const [x, y] of blocks || []) {
      pen.drawImage(picture, x, y, BLOCK, BLOCK, x * scale, y * scale, BLOCK * scale, BLOCK * scale);
    }
    this.#light?.picture.close();
    [this.#light, this.#base] = [{ picture, tab, scene }, blocks ? pixels : null];
  }

  #resizeFor({ width, height, zoom }) {
    if (width === this.page.width && height === this.page.height && zoom === this.page.zoom) return;
    this.page = { width, height, zoom };
    this.#base = null;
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

  #setShown(shown) {
    byId("glass").hidden = !shown;
    byId("closed").hidden = shown;
  }
}

// Reads the `changes` of a frame, which docs/api.md describes.

const BLOCK = 16;

// The blocks that `runs` lists, as strips [x, y, width] in pixels.
function* stripsOf(runs, width) {
  const across = Math.ceil(width / BLOCK);
  let at = 0;
  for (let run = 0; run < runs.length; run += 2) {
    at += runs[run];
    const end = at + runs[run + 1];
    while (at < end) {
      const count = Math.min(end - at, across - (at % across));
      yield [(at % across) * BLOCK, Math.floor(at / across) * BLOCK, count * BLOCK];
      at += count;
    }
  }
}

function canvasWith(picture, [width, height]) {
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").drawImage(picture, 0, 0, width, height);
  return canvas;
}

// The picture that follows `before`. `image` holds the fresh blocks, and is closed.
export function applyChanges(before, { size, shift, moved, fresh }, image) {
  const source = before.width === size[0] && before.height === size[1] ? before : canvasWith(before, size);
  const after = canvasWith(source, size);
  const pen = after.getContext("2d");
  for (const [x, y, width] of stripsOf(moved, size[0])) {
    pen.drawImage(source, x + shift[0], y + shift[1], width, BLOCK, x, y, width, BLOCK);
  }
  let taken = 0;
  for (const [x, y, width] of stripsOf(fresh, size[0])) {
    let left = x;
    for (const [fromX, fromY, part] of stripsOf([taken, width / BLOCK], image.width)) {
      pen.drawImage(image, fromX, fromY, part, BLOCK, left, y, part, BLOCK);
      left += part;
    }
    taken += width / BLOCK;
  }
  image?.close();
  return after.transferToImageBitmap();
}

// Where the picture changed, in whole pixels of a canvas that is `scale` times as large.
export function changedArea({ size, moved, fresh }, scale) {
  const area = new Path2D();
  for (const [x, y, width] of [...stripsOf(moved, size[0]), ...stripsOf(fresh, size[0])]) {
    const [left, top] = [Math.floor(x * scale), Math.floor(y * scale)];
    area.rect(left, top, Math.ceil((x + width) * scale) - left, Math.ceil((y + BLOCK) * scale) - top);
  }
  return area;
}

"""Describes a JPEG frame by how it differs from a viewer's picture: each block stays, moves, or is sent afresh.

A block stays only if its pixels are exactly the last frame's. One that has scrolled has other JPEG noise, so it can
only be compared roughly. It is compared with what the viewer holds, not with the last frame, so errors cannot add up.
"""

import io
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import simplejpeg  # type: ignore[import-untyped]
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from agentcore.live.shift import BLOCK, Blocks, Pixels, Shift, find_shift

_GREEN = 1  # the plane that stands for brightness, most of which it is
_FEWEST_TO_MOVE = 24  # blocks
_MOST_FRESH = 0.6  # of all blocks; beyond it the whole frame is about as small, and needs no encoding
# Moved blocks are sent afresh after so many frames, in case one hides a change that is fainter than the noise.
_OLDEST = 36
_STILL_FRAME_AGE = 6  # a frame in which nothing moves counts for more
_MOST_IN_A_PIXEL = 130  # levels of 255, like the next
_MOST_IN_A_CELL = 14  # the mean of 4 by 4 pixels


@dataclass(frozen=True, eq=False)
class _Moved:
    planes: Pixels  # the viewer's whole picture
    blocks: Blocks  # those that are not the last frame's own
    age: int


@dataclass(frozen=True)
class Held:
    """What a viewer holds after the JPEG `frame`. Viewers with equal ones can be sent the same difference.

    `lossless` is the picture that the viewer got in that frame's place, if it may show a later moment.
    """

    frame: bytes
    moved: _Moved | None = None
    lossless: bytes | None = None


@dataclass(frozen=True)
class Difference:
    """`changes` and `image` are as docs/api.md describes them, and lead to `held`."""

    changes: dict[str, Any]
    image: bytes
    held: Held
    share: float  # of the blocks that moved or are fresh


@dataclass(frozen=True)
class _Decoded:
    planes: Pixels  # red, green and blue, padded to whole blocks
    size: tuple[int, int]


def difference(held: Held, frame: bytes) -> Difference | None:
    """How to get from `held` to the frame, or None if the whole frame is no larger. For one thread at a time."""
    last, new = _decode(held.frame), _decode(frame)
    if last.size != new.size:
        return None
    fresh, moved = _unequal(last.planes, new.planes), held.moved
    shown = moved.planes if moved else last.planes
    shift, moving = None, np.zeros_like(fresh)
    if held.lossless and (later := _later_in(held.lossless, held.frame)).any():
        fresh |= later
    elif moved and moved.age >= _OLDEST:
        fresh, moved = fresh | moved.blocks, None
    elif fresh.sum() >= _FEWEST_TO_MOVE and (shift := find_shift(shown[_GREEN], new.planes[_GREEN], fresh)):
        moving = _matching(shown, new, fresh, shift)
        fresh &= ~moving
    if fresh.mean() > _MOST_FRESH:
        return None
    changes = {"size": new.size, "shift": shift or (0, 0), "moved": _runs(moving), "fresh": _runs(fresh)}
    image = _pack(new.planes, fresh, like=frame)
    if len(image) + len(str(changes)) >= len(frame):
        return None
    inexact = moving | (moved.blocks & ~fresh) if moved else moving
    share = float((moving | fresh).mean())
    if not inexact.any():
        return Difference(changes, image, Held(frame), share)
    planes = _updated(shown, new.planes, moving, shift or (0, 0), inexact)
    age = (moved.age if moved else 0) + (1 if moving.any() else _STILL_FRAME_AGE)
    return Difference(changes, image, Held(frame, _Moved(planes, inexact, age)), share)


@lru_cache(maxsize=6)
def _decode(frame: bytes) -> _Decoded:
    """Pillow takes twice as long to fill an array, and blends colours across the edges of blocks."""
    height, width, *_ = simplejpeg.decode_jpeg_header(frame)
    room = _room(height * width * 4)
    simplejpeg.decode_jpeg(frame, "RGBX", fastupsample=True, buffer=room)
    planes = np.empty((3, height + -height % BLOCK, width + -width % BLOCK), np.uint8)
    for colour, plane in enumerate(planes):  # the low bytes of words copy faster than every fourth byte
        plane[:height, :width] = np.ndarray((height, width), "<u4", room, offset=colour)
    planes[:, height:] = planes[:, height - 1 : height]
    planes[:, :, width:] = planes[:, :, width - 1 : width]
    return _Decoded(planes, (width, height))


@lru_cache(maxsize=1)
def _room(size: int) -> Pixels:
    """Memory to decode into. Fresh memory would cost as much as the decoding."""
    return np.empty(size + 4, np.uint8)


def _pool(values: NDArray[Any], high: int, wide: int, combine: np.ufunc = np.add) -> NDArray[Any]:
    """Combine each `high` by `wide` values into one. It is several times faster than reducing two axes."""
    rows = combine.reduce(values.reshape(-1, high, values.shape[1]), axis=1, dtype=values.dtype)
    pooled: NDArray[Any] = rows[:, ::wide].copy()
    for column in range(1, wide):
        combine(pooled, rows[:, column::wide], out=pooled)
    return pooled


def _unequal(before: Pixels, after: Pixels) -> Blocks:
    words = (before.view(np.uint64) != after.view(np.uint64)).any(axis=0)
    return _pool(words, BLOCK, BLOCK // 8, np.logical_or)


def _later_in(lossless: bytes, frame: bytes) -> Blocks:
    """The blocks in which a lossless picture does not show what the frame does."""
    decoded, picture = _decode(frame), Image.open(io.BytesIO(lossless)).convert("RGB")
    picture.resize(decoded.size).save(jpeg := io.BytesIO(), "JPEG", qtables=_tables(frame))  # for like noise
    errors = np.subtract(_decode(jpeg.getvalue()).planes[_GREEN], decoded.planes[_GREEN], dtype=np.int16)
    return ~_is_noise(errors, BLOCK)


def _tables(frame: bytes) -> list[list[int]]:
    """A JPEG's steps for brightness and for colour."""
    return list(JpegImageFile(io.BytesIO(frame)).quantization.values())


def _matching(shown: Pixels, new: _Decoded, changed: Blocks, shift: Shift) -> Blocks:
    """Those of the changed blocks that the viewer already has, `shift` away."""
    (across, down), (width, height) = shift, new.size
    rows, columns = _span(changed, 1, down, height), _span(changed, 0, across, width)
    matching = np.zeros_like(changed)
    if rows.start < rows.stop and columns.start < columns.stop:
        now, before = new.planes[:, _pixels(rows), _pixels(columns)], _shifted(shown, rows, columns, shift)
        alike = _is_noise(np.subtract(now[_GREEN], before[_GREEN], dtype=np.int16), BLOCK)
        # A frame's colours are noisier, and so blurred that every fourth pixel tells them.
        red, green, blue = np.subtract(now[:, 1::4, 1::4], before[:, 1::4, 1::4], dtype=np.int16)
        for tint in (red - green, blue - green):
            alike &= _is_noise(tint >> 1, BLOCK // 4, slack=2)
        matching[rows, columns] = alike
    return matching & changed


def _span(changed: Blocks, other_axis: int, shift: int, length: int) -> slice:
    """The range of blocks along one axis that holds the changed ones and comes from inside the picture."""
    places, count = np.flatnonzero(changed.any(axis=other_axis)), changed.shape[1 - other_axis]
    end = (length - shift) // BLOCK if shift else count
    return slice(max(places[0], -(shift // BLOCK)), min(places[-1] + 1, end, count + (-shift // BLOCK)))


def _pixels(blocks: slice, shift: int = 0) -> slice:
    return slice(blocks.start * BLOCK + shift, blocks.stop * BLOCK + shift)


def _shifted(planes: Pixels, rows: slice, columns: slice, shift: Shift) -> Pixels:
    return planes[:, _pixels(rows, shift[1]), _pixels(columns, shift[0])]


def _is_noise(errors: NDArray[np.int16], block: int, slack: int = 1) -> Blocks:
    """Which blocks differ only by JPEG's noise. That averages out over a few pixels, and a plain area has none."""
    cell = block // 4
    cells = _pool(errors, cell, cell)
    worst, mean = _pool(np.abs(cells), 4, 4, np.maximum) / cell**2, np.abs(_pool(cells, 4, 4)) / block**2
    sizes = np.abs(errors, out=errors).view(np.uint16)
    noise = _pool(sizes, block, block) / block**2 * slack
    alike: Blocks = _pool(sizes, block, block, np.maximum) <= _MOST_IN_A_PIXEL
    alike &= (worst <= np.minimum(3 + 1.5 * noise, _MOST_IN_A_CELL * slack)) & (mean <= 2 + noise / 4)
    return alike


def _as_blocks(planes: Pixels) -> NDArray[np.void]:
    """A view by plane, row and column of blocks, and line in a block. Each line is one item, which copies fast."""
    return planes.view(f"V{BLOCK}").reshape(3, -1, BLOCK, planes.shape[2] // BLOCK).swapaxes(2, 3)


def _updated(shown: Pixels, new: Pixels, moving: Blocks, shift: Shift, inexact: Blocks) -> Pixels:
    """The viewer's picture after a difference."""
    planes = np.empty_like(new)
    if moving.any():
        rows, columns = (slice(places.min(), places.max() + 1) for places in np.nonzero(moving))
        planes[:, _pixels(rows), _pixels(columns)] = _shifted(shown, rows, columns, shift)
    for source, blocks in ((shown, inexact & ~moving), (new, ~inexact)):
        _as_blocks(planes)[:, blocks] = _as_blocks(source)[:, blocks]
    return planes


def _runs(blocks: Blocks) -> list[int]:
    """The lengths of the runs of blocks that are left out and taken, in turn."""
    edges = np.flatnonzero(np.diff(blocks.ravel(), prepend=False, append=False))
    return [int(length) for length in np.diff(edges, prepend=0)]


def _pack(planes: Pixels, fresh: Blocks, like: bytes) -> bytes:
    """The fresh blocks side by side, as a JPEG of the same quality as `like`."""
    if not (count := int(fresh.sum())):
        return b""
    across = min(count, fresh.shape[1])
    packed = np.zeros((3, -(-count // across) * BLOCK, across * BLOCK), np.uint8)
    rows, columns = np.divmod(np.arange(count), across)
    _as_blocks(packed)[:, rows, columns] = _as_blocks(planes)[:, fresh]
    # The frame's own table for brightness loses little a second time. Colour is kept for every pixel, since a decoder
    # would blend it between blocks that are no neighbours in the page.
    brightness, colour = _tables(like)
    image = Image.merge("RGB", [Image.fromarray(plane) for plane in packed])
    image.save(jpeg := io.BytesIO(), "JPEG", qtables=[brightness, [-(-step // 2) for step in colour]], subsampling=0)
    return jpeg.getvalue()

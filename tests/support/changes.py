"""A reader of the view socket's `changes` format, written from docs/api.md."""

import io
import json
from collections.abc import Iterator
from typing import Any

from PIL import Image

BLOCK = 16


def split(message: bytes) -> tuple[dict[str, Any], bytes]:
    end = 4 + int.from_bytes(message[:4], "big")
    return json.loads(message[4:end]), message[end:]


def redraw(before: Image.Image | None, header: dict[str, Any], image: bytes) -> Image.Image:
    """The picture after a frame of either format."""
    if not (changes := header.get("changes")):
        return Image.open(io.BytesIO(image)).convert("RGB")
    assert before
    before = before.resize(changes["size"])
    after, (across, down) = before.copy(), changes["shift"]
    for x, y in _corners(changes["moved"], before.width):
        after.paste(_block(before, x + across, y + down), (x, y))
    if image:
        packed = Image.open(io.BytesIO(image)).convert("RGB")
        for number, corner in enumerate(_corners(changes["fresh"], before.width)):
            after.paste(_block(packed, *_corner(number, packed.width)), corner)
    return after


def _corners(runs: list[int], width: int) -> Iterator[tuple[int, int]]:
    end = 0
    for skipped, taken in zip(runs[::2], runs[1::2], strict=True):
        end += skipped + taken
        yield from (_corner(number, width) for number in range(end - taken, end))


def _corner(number: int, width: int) -> tuple[int, int]:
    row, column = divmod(number, -(-width // BLOCK))
    return column * BLOCK, row * BLOCK


def _block(picture: Image.Image, x: int, y: int) -> Image.Image:
    return picture.crop((x, y, x + BLOCK, y + BLOCK))

"""Draws the refs of the controls that can be seen on a screenshot."""

import asyncio
import contextlib
import io
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from agentcore.browser.reading.facts import Box
from agentcore.browser.world import World
from agentcore.errors import PageChanged

_COLOUR = "#c2185b"
_MOST_MARKS = 150
_LABEL_HEIGHT = 11
_Rect = dict[str, float]


async def ref_boxes(world: World) -> dict[str, Box]:
    """The visible part of each control that can be seen in the page or its frames."""
    return {ref: Box(**box) for ref, box in (await _seen(world, _MOST_MARKS))[:_MOST_MARKS]}


async def _seen(world: World, most: int | None, view: _Rect | None = None) -> list[tuple[str, _Rect]]:
    found = await world.call("refBoxes", world.salt, most, view)
    boxes: list[tuple[str, _Rect]] = found["boxes"]
    for frame in found["frames"]:
        if most and len(boxes) >= most:
            break
        with contextlib.suppress(PageChanged):
            # A frame has no limit of its own, since it cannot tell which of its controls this page covers.
            inner = await _seen(await world.child(frame["handle"], frame["salt"]), None, frame["view"])
            boxes += await world.call("seenThroughFrame", frame["handle"], inner)
    return boxes


async def with_refs(picture: bytes, boxes: dict[str, Box]) -> bytes:
    return await asyncio.to_thread(_draw, picture, boxes)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(_LABEL_HEIGHT - 1)


def _draw(picture: bytes, boxes: dict[str, Box]) -> bytes:
    font = _font()
    with Image.open(io.BytesIO(picture)) as image:
        image.load()  # otherwise drawing would copy the image
        pen = ImageDraw.Draw(image)
        taken = [(box.x, box.y, box.x + box.width, box.y + box.height) for box in boxes.values()]
        for outline in taken:
            pen.rectangle(outline, outline=_COLOUR)
        for ref, box in boxes.items():
            # A label that would hide a control or another label is left out. The text still has its ref.
            width = font.getlength(f"@{ref}") + 2
            above, below = box.y - _LABEL_HEIGHT - 1, box.y + box.height + 1
            for x, y in ((box.x, above), (box.x, below), (box.x + box.width + 1, box.y)):
                label = (x, y, x + width, y + _LABEL_HEIGHT)
                if y >= 0 and label[2] <= image.width and not any(_overlap(label, other) for other in taken):
                    pen.rectangle(label, fill=_COLOUR)
                    pen.text((x + 1, y - 1), f"@{ref}", fill="white", font=font)
                    taken.append(label)
                    break
        image.save(marked := io.BytesIO(), "JPEG", quality=85)
    return marked.getvalue()


def _overlap(a: tuple[float, ...], b: tuple[float, ...]) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

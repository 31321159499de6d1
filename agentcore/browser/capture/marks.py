"""Draws the refs of the controls in view on a screenshot."""

import asyncio
import io

from PIL import Image, ImageDraw, ImageFont

from agentcore.browser.reading.elements import box_in_page
from agentcore.browser.reading.facts import Box
from agentcore.browser.world import World

_COLOUR = "#c2185b"
_MOST_MARKS = 150
_LABEL_HEIGHT = 11


async def ref_boxes(world: World) -> dict[str, Box]:
    found = list((await world.call("refBoxes", world.salt)).items())[:_MOST_MARKS]
    boxes = {ref: await box_in_page(world, Box(**box)) for ref, box in found}
    for child in await world.children():
        boxes |= await ref_boxes(child)
    return boxes


async def with_refs(picture: bytes, boxes: dict[str, Box]) -> bytes:
    return await asyncio.to_thread(_draw, picture, boxes)


def _draw(picture: bytes, boxes: dict[str, Box]) -> bytes:
    font = ImageFont.load_default(_LABEL_HEIGHT - 1)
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

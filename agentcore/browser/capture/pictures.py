"""Screenshots, with a target outlined and secrets covered."""

import asyncio
import base64
import io
from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw

from agentcore.browser.chromium.commits import send_after_commit
from agentcore.browser.reading.elements import box_in_page
from agentcore.browser.reading.facts import Box
from agentcore.browser.tab import Tab
from agentcore.browser.world import World

_OUTLINE = "#f59e0b"
_COVER = "#1f2937"
_CAPTURE_SECONDS = 5
MAX_PICTURE_HEIGHT = 16_000


async def capture(tab: Tab, *, quality: int | None, whole_page: bool = False) -> bytes:
    """Take a JPEG, or a PNG if `quality` is None. The viewport can be captured even while a navigation is held."""
    params: dict[str, object] = {"format": "jpeg", "quality": quality} if quality else {"format": "png"}
    if whole_page:
        size = (await tab.send("Page.getLayoutMetrics", {}))["cssContentSize"]
        clip = {"x": 0, "y": 0, "width": size["width"], "height": min(size["height"], MAX_PICTURE_HEIGHT), "scale": 1}
        params |= {"captureBeyondViewport": True, "clip": clip}
    seconds = None if whole_page else _CAPTURE_SECONDS
    return await tab.guard(screenshot(tab, params), seconds)


async def screenshot(tab: Tab, params: Mapping[str, object]) -> bytes:
    """Capture with no timeout. If the caller is cancelled, the browser carries on, so it stays in `tab.captures`."""
    capturing = tab.in_background(send_after_commit(tab.cdp, "Page.captureScreenshot", dict(params)))
    # One that a navigation has interrupted never ends, and must not keep others waiting.
    tab.captures.add(under_way := tab.in_background(asyncio.wait([capturing], timeout=_CAPTURE_SECONDS)))
    under_way.add_done_callback(tab.captures.discard)
    return base64.b64decode((await asyncio.shield(capturing))["data"])


async def covered_boxes(world: World) -> list[Box]:
    """Where the page and its frames have covered a secret."""
    boxes = [await box_in_page(world, Box(**box)) for box in await world.call("coveredBoxes")]
    for child in await world.children():
        boxes += await covered_boxes(child)
    return boxes


async def mark(picture: bytes, *, outline: Box | None = None, cover: Sequence[Box] = ()) -> bytes:
    return await asyncio.to_thread(_draw, picture, outline, cover) if outline or cover else picture


def _draw(picture: bytes, outline: Box | None, cover: Sequence[Box]) -> bytes:
    def around(box: Box, margin: int) -> tuple[float, float, float, float]:
        return box.x - margin, box.y - margin, box.x + box.width + margin, box.y + box.height + margin

    with Image.open(io.BytesIO(picture)) as image:
        image.load()  # otherwise drawing would copy the image
        pen = ImageDraw.Draw(image)
        for box in cover:
            pen.rectangle(around(box, 2), fill=_COVER)
        if outline:
            pen.rounded_rectangle(around(outline, 7), radius=8, outline=_OUTLINE, width=4)
        image.save(marked := io.BytesIO(), image.format, quality=85)
    return marked.getvalue()

"""Tells whether an action changed how the page looks, where its text stayed the same."""

import asyncio
import io
from collections.abc import Awaitable, Callable

from PIL import Image, ImageChops

_VISIBLE = 24  # of 255, in any colour: more than JPEG's noise
_LOOK_AGAIN_SECONDS = 0.35
_MOVING_MARGIN = 48  # pixels that an animation may reach beyond where it was seen


def _difference(one: bytes, other: bytes) -> Image.Image:
    with Image.open(io.BytesIO(one)) as first, Image.open(io.BytesIO(other)) as second:
        apart = ImageChops.difference(first.convert("RGB"), second.convert("RGB").resize(first.size))
    return apart.point(lambda value: 255 if value > _VISIBLE else 0)


def differs(before: bytes, after: bytes, later: bytes) -> bool:
    """Whether `after` differs from `before` outside of what moves by itself, as `later` shows."""
    changed = _difference(before, after)
    if moving := _difference(after, later).getbbox():
        left, top, right, bottom = moving
        changed.paste(0, (left - _MOVING_MARGIN, top - _MOVING_MARGIN, right + _MOVING_MARGIN, bottom + _MOVING_MARGIN))
    return changed.getbbox() is not None


async def has_changed(before: bytes | None, after: bytes | None, take: Callable[[], Awaitable[bytes | None]]) -> bool:
    if not (before and after) or before == after:
        return False
    await asyncio.sleep(_LOOK_AGAIN_SECONDS)
    later = await take()
    return later is not None and await asyncio.to_thread(differs, before, after, later)

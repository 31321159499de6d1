"""Tells whether an action changed how the page looks, where its text stayed the same."""

import asyncio
import io
from collections import deque
from collections.abc import Iterable

from PIL import Image, ImageChops

from agentcore.actions.context import ActionContext
from agentcore.browser.reading.facts import Box

_VISIBLE = 24  # of 255, in any colour: more than JPEG's noise
_LOOK_AGAIN_SECONDS = 0.35
_REMEMBERED_TARGETS = 4
_RING = 12  # pixels around a control
_MOVING_MARGIN = 48  # pixels that an animation may reach beyond where it was seen


def _difference(one: bytes, other: bytes) -> Image.Image:
    with Image.open(io.BytesIO(one)) as first, Image.open(io.BytesIO(other)) as second:
        apart = ImageChops.difference(first.convert("RGB"), second.convert("RGB").resize(first.size))
    return apart.point(lambda value: 255 if value > _VISIBLE else 0)


def differs(before: bytes, after: bytes, later: bytes, ignored: Iterable[Box]) -> bool:
    """Whether `after` differs from `before`, outside `ignored` and what `later` shows to move by itself."""
    changed = _difference(before, after)
    areas = [(box.x, box.y, box.x + box.width, box.y + box.height, _RING) for box in ignored]
    if moving := _difference(after, later).getbbox():
        areas.append((*moving, _MOVING_MARGIN))
    for left, top, right, bottom, margin in areas:
        changed.paste(0, (int(left - margin), int(top - margin), int(right + margin), int(bottom + margin)))
    return changed.getbbox() is not None


class Appearance:
    def __init__(self, context: ActionContext) -> None:
        self._context = context
        self._touched: deque[Box] = deque(maxlen=_REMEMBERED_TARGETS)
        self._was_redrawn = False

    def note_step(self) -> None:
        """Note an action's target. Unless the DOM changed, a change there is only a hover effect or a focus ring."""
        action, tabs = self._context.activity.latest, self._context.browser.tabs
        if action and (target := action.intent.target) and target.tag != "canvas":
            self._touched.append(target.box)
        if tabs and "redrawn" in tabs.current.reactions:
            self._was_redrawn = True

    def forget_redraws(self) -> None:
        self._was_redrawn = False

    async def has_changed(self, before: bytes | None, after: bytes | None) -> bool:
        if not (before and after and (tabs := self._context.browser.tabs)) or before == after:
            return False
        ignored = [] if self._was_redrawn else list(self._touched)
        if not await asyncio.to_thread(differs, before, after, after, ignored):
            return False
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        later = await self._context.state.screenshots.take(tabs.current)
        return later is not None and await asyncio.to_thread(differs, before, after, later, ignored)

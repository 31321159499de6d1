"""Chooses, for one viewer of the `changes` format, between a whole frame and its difference from the last."""

import asyncio
import logging
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import Any

from agentcore.live.difference import Difference, Held, difference

logger = logging.getLogger(__name__)
Header = dict[str, Any]
_MOST_JOBS = 3
_MOST_PIXELS = 4_200_000
_LONGEST_PAUSE = 15  # frames
_FRAMES_OF_MOTION, _MOTION_GAP_SECONDS, _LARGE_SHARE = 6, 0.15, 0.2
_CAPTURE_LAG_SECONDS = 0.25  # a change so soon after a sharp frame may be in that frame already
_thread = ThreadPoolExecutor(1, thread_name_prefix="frames")  # one, so that viewers cannot take every processor
_last_jobs: deque[Future[Difference | None]] = deque(maxlen=_MOST_JOBS)


class Encoder:
    """Call `note` for each frame that arrives, and `encode` for those that are sent, one at a time."""

    def __init__(self) -> None:
        self._light: tuple[int, bytes] | None = None  # the newest JPEG, with its scene
        self._held: Held | None = None
        self._window: tuple[object, ...] = ()
        self._sharp: bytes | None = None  # the last frame that was sent, if it was sharp
        self._sharp_at, self._sharp_may_be_later = 0.0, False
        self._pause = self._next_pause = 0
        self._noted_at = 0.0
        self._large_in_a_row = 0

    @property
    def much_moves(self) -> bool:
        """Whether a large part of the picture has changed in each of several frames that came close together."""
        return self._large_in_a_row >= _FRAMES_OF_MOTION

    def note(self, header: Header, image: bytes, seconds: float) -> None:
        """`seconds` is when the frame was made, by any one clock."""
        if header["sharp"] or seconds - self._noted_at > _MOTION_GAP_SECONDS:
            self._large_in_a_row = 0
        self._noted_at = seconds
        if header["sharp"]:
            self._sharp_at = seconds
        else:
            self._light = header["scene"], image
            self._sharp_may_be_later |= seconds - self._sharp_at < _CAPTURE_LAG_SECONDS

    def forget(self) -> None:
        """Make the next frame a whole one."""
        self._held = None

    async def encode(self, header: Header, image: bytes, *, busy: bool) -> tuple[Header, bytes]:
        """The header and image to send. A `busy` machine spends nothing on it."""
        window = tuple(header[name] for name in ("tab", "width", "height", "zoom"))
        held = self._held if window == self._window else None
        if held and self._sharp_may_be_later:
            held = replace(held, lossless=self._sharp)
        self._window, self._sharp, self._sharp_may_be_later = window, image if header["sharp"] else None, False
        if header["sharp"]:  # it stands for the JPEG of its scene, so what does not change after it stays sharp
            self._held = Held(self._light[1]) if self._light and self._light[0] == header["scene"] else None
            self._pause = self._next_pause = 0
            return header, image
        self._held = Held(image)
        self._large_in_a_row += 1
        if self._pause:
            self._pause -= 1
        elif held and not busy and header["width"] * header["height"] <= _MOST_PIXELS:
            if found := await _difference(held, image):
                self._held, self._next_pause = found.held, 0
                if found.share < _LARGE_SHARE:
                    self._large_in_a_row = 0
                return header | {"changes": found.changes}, found.image
            # A page that changes everywhere, or a thread that has too much to do, is tried ever more rarely.
            self._pause, self._next_pause = self._next_pause, min(2 * self._next_pause + 1, _LONGEST_PAUSE)
        return header, image


async def _difference(held: Held, frame: bytes) -> Difference | None:
    try:
        job = _job(held, frame)
        return await asyncio.shield(asyncio.wrap_future(job)) if job else None
    except Exception:
        logger.exception("A frame could not be compared with the last, and is sent whole")
        return None


@lru_cache(maxsize=4)
def _job(held: Held, frame: bytes) -> Future[Difference | None] | None:
    """One job for all the viewers that hold the same picture, or None if too many are waiting."""
    if len(_last_jobs) == _MOST_JOBS and not _last_jobs[0].done():
        return None
    _last_jobs.append(_thread.submit(difference, held, frame))
    return _last_jobs[-1]

"""Lets a busy process's sessions take turns at work that nobody is waiting for.

Twenty agents that all read and act at once finish no sooner than if they took turns, but every queue in the process
and the browser grows, and a person's approval or click would wait in all of them.
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable
from time import process_time

_CHECK_SECONDS = 0.1
_BUSY_SHARE = 0.15  # of a processor. Below it, there is nothing to spare anybody
_MOST_CHECKS = 6


class Turns:
    def __init__(self) -> None:
        self._free = asyncio.Semaphore(max(1, (os.cpu_count() or 1) // 2))

    @contextlib.asynccontextmanager
    async def take(self, is_waiting: Callable[[], bool]) -> AsyncIterator[None]:
        """A turn ends by itself once its session waits for a site or a person, so that those hold up nobody."""
        await self._free.acquire()
        lasting = asyncio.create_task(_while_busy(is_waiting))
        lasting.add_done_callback(lambda _: self._free.release())
        try:
            yield
        finally:
            lasting.cancel()


async def _while_busy(is_waiting: Callable[[], bool]) -> None:
    for _ in range(_MOST_CHECKS):
        before = process_time()
        await asyncio.sleep(_CHECK_SECONDS)
        if is_waiting() or process_time() - before < _BUSY_SHARE * _CHECK_SECONDS:
            return

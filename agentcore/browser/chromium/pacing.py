"""Lets a busy machine's sessions take turns at work that nobody is waiting for.

Twenty agents that all read and act at once finish no sooner than if they took turns, but every queue in the process
and the browser grows, and a person's approval or click would wait in all of them.
"""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

_SLOTS = max(1, (os.cpu_count() or 1) // 2)
_CHECK_SECONDS = 0.1
_BUSY_SHARE = 0.15  # of a processor. Below it, there is nothing to spare anybody
_CHECKS = 10  # the most that a slot is kept for
_LOCK_SECONDS = 0.005
_MOST_TRIES = 200  # a neighbour that hangs must not keep its turn


class CpuSlots:
    """Processes that are given the same `shared` name take turns with each other too, by locking files."""

    def __init__(self, shared: Path | None = None, *, count: int = _SLOTS, lock_tries: int = _MOST_TRIES) -> None:
        self.waiting = 0
        self._lock_tries = lock_tries
        self._free: asyncio.Queue[Path | None] = asyncio.Queue()
        for number in range(count):
            self._free.put_nowait(shared and shared.with_suffix(f".{number}"))

    async def take(self) -> contextlib.ExitStack:
        """Closing what it returns passes the turn on."""
        self.waiting += 1
        try:
            with contextlib.ExitStack() as taking:
                taking.callback(self._free.put_nowait, lock := await self._free.get())
                if lock:
                    await _lock(lock, taking, self._lock_tries)
                return taking.pop_all()
        finally:
            self.waiting -= 1


class CpuSlot:
    """One session's. It ends by itself once the session waits for a site or a person, so that those hold up nobody."""

    def __init__(
        self, slots: CpuSlots, is_waiting: Callable[[], bool], *, busy_share: float = _BUSY_SHARE, checks: int = _CHECKS
    ) -> None:
        self._slots = slots
        self._while_busy = partial(_while_busy, is_waiting, busy_share, checks)
        self._holding: asyncio.Task[None] | None = None

    async def begin(self) -> None:
        """Returns at once if the session still has its turn."""
        if self._holding is None or self._holding.done():
            slot = await self._slots.take()
            self._holding = asyncio.create_task(self._while_busy())
            self._holding.add_done_callback(lambda _: slot.close())

    def end(self) -> None:
        if self._holding:
            self._holding.cancel()
            self._holding = None


async def _lock(path: Path, until: contextlib.ExitStack, tries: int) -> None:
    """Without the lock, work is only less orderly."""
    with contextlib.suppress(OSError):
        until.callback(os.close, file := os.open(path, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600))
        for _ in range(tries):
            await asyncio.sleep(_LOCK_SECONDS)  # first, so that a neighbour who was waiting gets it
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return


async def _while_busy(is_waiting: Callable[[], bool], busy_share: float, checks: int) -> None:
    was_waiting = False  # a wait starts with work, such as making the card
    for _ in range(checks):
        before = process_time()
        await asyncio.sleep(_CHECK_SECONDS)
        if (was_waiting and is_waiting()) or process_time() - before < busy_share * _CHECK_SECONDS:
            return
        was_waiting = is_waiting()

"""Limits how many sessions do CPU-heavy background work at once, so that a busy machine stays responsive.

Twenty agents that all read and act at once finish no sooner than if they took turns, but every queue in the process
and the browser grows, and a person's approval or click would wait in all of them.
"""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from time import monotonic, process_time

_SLOTS = os.cpu_count() or 1
_CHECK_SECONDS = 0.1
_BUSY_SHARE = 0.15  # of one processor; a process that uses less needs no pacing
_CHECKS = 10  # the most that a slot is kept for
_SHORT_SECONDS = 3
_LOCK_SECONDS = 0.005
_MOST_TRIES = 200  # at the lock file, so that a hung process cannot block the others


class CpuSlots:
    """A first-come queue for `count` slots. Processes with the same `shared` path share them through lock files."""

    def __init__(self, shared: Path | None = None, *, count: int = _SLOTS, lock_tries: int = _MOST_TRIES) -> None:
        self.waiting = 0
        self._short_until = 0.0
        self._lock_tries = lock_tries
        self._free: asyncio.Queue[Path | None] = asyncio.Queue()
        for number in range(count):
            self._free.put_nowait(shared and shared.with_suffix(f".{number}"))

    @property
    def are_short(self) -> bool:
        """Whether several sessions have been waiting just now. The queue empties too often to go by its length."""
        return self.waiting > 1 or monotonic() < self._short_until

    async def take(self) -> contextlib.ExitStack:
        """Wait for a free slot. Closing the result releases it."""
        self.waiting += 1
        if self.waiting > 1:
            self._short_until = monotonic() + _SHORT_SECONDS
        try:
            with contextlib.ExitStack() as taking:
                taking.callback(self._free.put_nowait, lock := await self._free.get())
                if lock:
                    await _lock(lock, taking, self._lock_tries)
                return taking.pop_all()
        finally:
            self.waiting -= 1


class CpuSlot:
    """One session's use of a slot. It is released by itself when the session waits for a site or a person."""

    def __init__(
        self, slots: CpuSlots, is_waiting: Callable[[], bool], *, busy_share: float = _BUSY_SHARE, checks: int = _CHECKS
    ) -> None:
        self._slots = slots
        self._while_busy = partial(_while_busy, is_waiting, busy_share, checks)
        self._holding: asyncio.Task[None] | None = None

    async def begin(self) -> None:
        """Take a slot, unless the session still holds one."""
        if self._holding is None or self._holding.done():
            slot = await self._slots.take()
            self._holding = asyncio.create_task(self._while_busy())
            self._holding.add_done_callback(lambda _: slot.close())

    def end(self) -> None:
        if self._holding:
            self._holding.cancel()
            self._holding = None

    async def __aenter__(self) -> None:
        await self.begin()

    async def __aexit__(self, *error: object) -> None:
        self.end()

    @contextlib.asynccontextmanager
    async def released(self) -> AsyncIterator[None]:
        """Give the slot up for a wait, and queue for it again afterwards."""
        self.end()
        yield
        await self.begin()


async def _lock(path: Path, until: contextlib.ExitStack, tries: int) -> None:
    """Lock the file until the stack closes. On failure carry on without the lock, since pacing is best effort."""
    with contextlib.suppress(OSError):
        until.callback(os.close, file := os.open(path, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600))
        for _ in range(tries):
            await asyncio.sleep(_LOCK_SECONDS)  # sleep first, so that a process that is already waiting gets the lock
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return


async def _while_busy(is_waiting: Callable[[], bool], busy_share: float, checks: int) -> None:
    was_waiting = False  # a wait must last two checks, since it starts with work such as making the approval card
    for _ in range(checks):
        before = process_time()
        await asyncio.sleep(_CHECK_SECONDS)
        if (was_waiting and is_waiting()) or process_time() - before < busy_share * _CHECK_SECONDS:
            return
        was_waiting = is_waiting()

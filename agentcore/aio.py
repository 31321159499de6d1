"""Small asyncio helpers."""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

logger = logging.getLogger(__name__)
T = TypeVar("T")
_CANCEL_AGAIN_SECONDS = 3


class Background:
    """Keeps tasks alive, logs their failures, and ends them together."""

    def __init__(self, *expected: type[BaseException]) -> None:
        self._expected = expected
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        # A fresh context: the task may outlive the HTTP request or Playwright call that started it.
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def listener(self, work: Callable[[Any], Coroutine[Any, Any, object]]) -> Callable[[Any], None]:
        """Make an event listener that spawns `work` for each event.

        It does not return the task. Playwright would raise its failure, expected or not, in any session's next call.
        """

        def listen(event: object) -> None:
            self.spawn(work(event))

        return listen

    async def close(self, why: str = "") -> None:
        others = self._tasks - {asyncio.current_task()}
        while others:  # before Python 3.12, `wait_for` can swallow a cancellation
            for task in others:
                task.cancel(why)
            _, others = await asyncio.wait(others, timeout=_CANCEL_AGAIN_SECONDS)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, self._expected):
            logger.error("A background task failed", exc_info=error)


class Changes:
    """Lets tasks wait for a condition that plain callbacks change."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Wait for the condition, and return whether it held before the time ran out."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._event.wait()
        return bool(condition())

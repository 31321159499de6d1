"""Measures the time that a session spends waiting for people."""

import contextlib
from collections.abc import Iterator
from time import monotonic


class PersonClock:
    """The total time spent waiting. Overlapping waits count once, and an unfinished one counts up to now."""

    def __init__(self) -> None:
        self._waits = 0
        self._since = 0.0
        self._ended_seconds = 0.0

    @property
    def seconds(self) -> float:
        return self._ended_seconds + (monotonic() - self._since if self._waits else 0)

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        self._ended_seconds, self._since = self.seconds, monotonic()
        self._waits += 1
        try:
            yield
        finally:
            self._ended_seconds, self._since = self.seconds, monotonic()
            self._waits -= 1

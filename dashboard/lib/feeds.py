"""Lets many sockets follow one thing at the cost of one reader."""

import contextlib
from collections.abc import AsyncIterator, Callable, Hashable
from typing import Generic, TypeVar

from agentcore.aio import Background, Changes

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class _Feed(Generic[V]):
    def __init__(self, source: AsyncIterator[V]) -> None:
        self.followers = 0
        self.ended = False
        self._newest: V | None = None
        self._changes = Changes()
        self.reading = Background().spawn(self._read(source))

    async def _read(self, source: AsyncIterator[V]) -> None:
        try:
            async for self._newest in source:
                self._changes.notify()
        finally:
            self.ended = True
            self._changes.notify()

    async def news(self) -> AsyncIterator[V]:
        seen: V | None = None
        while True:
            await self._changes.until(lambda: self.ended or self._newest != seen)
            if self._newest is None or self._newest == seen:
                return
            yield (seen := self._newest)


class Feeds(Generic[K, V]):
    """Reads each key's source once, while anybody follows it. A slow follower skips to the newest value."""

    def __init__(self, source: Callable[[K], AsyncIterator[V]]) -> None:
        self._source = source
        self._feeds: dict[K, _Feed[V]] = {}

    @contextlib.asynccontextmanager
    async def follow(self, key: K) -> AsyncIterator[AsyncIterator[V]]:
        if (feed := self._feeds.get(key)) is None or feed.ended:
            feed = self._feeds[key] = _Feed(self._source(key))
        feed.followers += 1
        try:
            yield feed.news()
        finally:
            feed.followers -= 1
            if not feed.followers:
                feed.reading.cancel()
                if self._feeds.get(key) is feed:
                    del self._feeds[key]

"""channels-redis's pub/sub layer, made to survive an outage of Redis.

Pub/sub keeps a sender's order and stores nothing, which suits frames and input. While Redis is away, messages are
dropped and nothing fails: readers poll the database.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from typing import Any

from channels_redis.pubsub import RedisPubSubChannelLayer, RedisPubSubLoopLayer, RedisSingleShardConnection
from redis.exceptions import RedisError

logger = logging.getLogger(__name__)
_ANSWER_SECONDS = 5
_RETRY_SECONDS = 0.5
_MOST_BYTES_WAITING = 16 * 1024 * 1024
_SMALL_BYTES = 16 * 1024
_FAILURES = (RedisError, OSError)


# channels-redis has no public way to reconnect or to free a channel, so both classes override its private parts.
class _Connection(RedisSingleShardConnection):  # type: ignore[misc]
    away = False
    _bytes_waiting = 0
    _redis: Any
    _subscribed_to: set[str]

    async def publish(self, channel: str, message: bytes) -> None:
        # Frames must not pile up behind a slow network.
        if self.away or (len(message) > _SMALL_BYTES and self._bytes_waiting > _MOST_BYTES_WAITING):
            return
        self._bytes_waiting += len(message)
        try:
            async with self._noting_failure(), self._lock:
                if not self.away:
                    self._ensure_redis()
                    await self._redis.publish(channel, message)
        finally:
            self._bytes_waiting -= len(message)

    async def subscribe(self, channel: str) -> None:
        if not self.away:
            async with self._noting_failure():
                # redis-py drops a connection whose command is cancelled, and all sockets share this one.
                await asyncio.shield(super().subscribe(channel))

    async def unsubscribe(self, channel: str) -> None:
        if not self.away:
            async with self._noting_failure():
                await asyncio.shield(super().unsubscribe(channel))

    @contextlib.asynccontextmanager
    async def _noting_failure(self) -> AsyncIterator[None]:
        try:
            yield
        except _FAILURES as error:
            if not self.away:
                logger.warning("Redis cannot be reached, so live views stand still until it is back: %s", error)
            self.away = True
            self._ensure_receiver()

    async def _do_receiving(self) -> None:
        while True:
            async with self._noting_failure():
                if self.away:
                    await asyncio.sleep(_RETRY_SECONDS)
                    await self._start_again()
                elif not (self._pubsub and self._pubsub.subscribed):
                    await asyncio.sleep(0.01)
                elif message := await self._pubsub.get_message(timeout=1):
                    self._receive_message(message if message["type"] == "message" else None)

    async def _start_again(self) -> None:
        async with self._lock:
            if self._redis:
                await self._redis.aclose(close_connection_pool=True)
            self._redis = None
            self._ensure_redis()
            await self._redis.ping()
            self._subscribed_to = set()
            while missing := {*self.channel_layer.channels, *self.channel_layer.groups} - self._subscribed_to:
                await self._pubsub.subscribe(*missing)
                self._subscribed_to |= missing
            self.away = False
        logger.warning("Redis is back.")


class RedisLayer(RedisPubSubChannelLayer):  # type: ignore[misc]
    def __init__(self, url: str, prefix: str) -> None:
        super().__init__()
        limits = {"socket_connect_timeout": _ANSWER_SECONDS, "socket_timeout": _ANSWER_SECONDS}
        host = {"address": url, "health_check_interval": _ANSWER_SECONDS, **limits}
        # One is enough, since the bus hands every send to the same event loop.
        self._only = RedisPubSubLoopLayer([host], prefix, channel_layer=self)
        self._connection = _Connection(host, self._only)
        self._only._shards = [self._connection]

    @property
    def away(self) -> bool:
        return self._connection.away

    async def drop_channel(self, channel: str) -> None:
        """Free a channel. channels-redis does so only if its `receive` is cancelled while it waits."""
        if self._only.channels.pop(channel, None) is not None:
            await self._connection.unsubscribe(channel)

    def _get_layer(self) -> Any:
        return self._only

"""Wakes readers through the channel layer. It may lose messages, so every reader also looks by itself now and then."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

from channels.exceptions import ChannelFull
from channels.layers import get_channel_layer
from django.db import transaction

from agentcore.tasks import Background

P = ParamSpec("P")
T = TypeVar("T")
WORKER = "worker"
POLL_SECONDS = 2.0

_loop: asyncio.AbstractEventLoop | None = None
_sending = Background(ChannelFull)
# One thread with a lasting connection. SQLite has one writer anyway, and Channels' own thread would stall frames.
_database_thread = ThreadPoolExecutor(1, thread_name_prefix="database")


async def db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a short service function from async code."""
    return await asyncio.get_running_loop().run_in_executor(_database_thread, partial(function, *args, **kwargs))


def layer() -> Any:
    return get_channel_layer()


def attach() -> None:
    """The in-memory layer is not thread-safe, so every send is handed to the server's loop."""
    global _loop
    _loop = asyncio.get_running_loop()


def _soon(send: Callable[[], Any]) -> None:
    if _loop and not _loop.is_closed():
        _loop.call_soon_threadsafe(lambda: _sending.spawn(send()))


def publish(group: str, message: dict[str, Any]) -> None:
    _soon(lambda: layer().group_send(group, message))


def tell_worker(message: dict[str, Any]) -> None:
    _soon(lambda: layer().send(WORKER, message))


def wake(group: str) -> None:
    transaction.on_commit(lambda: publish(group, {"type": "wake"}))


def wake_worker(kind: str, subject: object = None) -> None:
    transaction.on_commit(lambda: tell_worker({"type": kind, "subject": subject}))


def events_of(session_id: str) -> str:
    return f"events.{session_id}"


def replies_of(session_id: str) -> str:
    return f"replies.{session_id}"


def viewers_of(session_id: str) -> str:
    return f"viewers.{session_id}"


@contextlib.asynccontextmanager
async def listen(*groups: str) -> AsyncIterator[Callable[[], Awaitable[dict[str, Any] | None]]]:
    """Yields a function that returns the newest wake-up, or None after a while without one."""
    channel = await layer().new_channel()
    woken, newest = asyncio.Event(), None

    async def receive() -> None:
        nonlocal newest
        while True:
            newest = await layer().receive(channel)
            woken.set()

    async def next_wake() -> dict[str, Any] | None:
        try:
            async with asyncio.timeout(POLL_SECONDS):
                await woken.wait()
        except TimeoutError:
            await join()  # a membership can lapse too
            return None
        woken.clear()
        return newest

    async def join() -> None:
        for group in groups:
            await layer().group_add(group, channel)

    await join()
    receiving = asyncio.create_task(receive())
    try:
        yield next_wake
    finally:
        receiving.cancel()
        for group in groups:
            await layer().group_discard(group, channel)

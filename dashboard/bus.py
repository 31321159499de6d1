"""Wakes readers through the channel layer. It may lose messages, so every reader also polls."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

from channels.exceptions import ChannelFull
from channels.layers import get_channel_layer
from django.db import transaction

from agentcore.aio import Background
from dashboard.backends.attempt import Attempt
from dashboard.config import load_config
from dashboard.lib import outages

P = ParamSpec("P")
T = TypeVar("T")
Message = dict[str, Any]
Offer = Callable[[str, dict[str, Any]], bool]
WORKERS = "workers"
SERVERS = "servers"
POLL_SECONDS = 2.0
PATIENCE_SECONDS = 30
_RETRY_SECONDS = 0.25
_FOR_ONE_SESSION = ("instructions", "view")

_loop: asyncio.AbstractEventLoop | None = None
_deliver: Callable[[Message], None]
_offer: Offer | None = None
_sending = Background(ChannelFull)
# One thread with a lasting connection. SQLite has one writer anyway, and Channels' own thread would stall frames.
_database_thread = ThreadPoolExecutor(1, thread_name_prefix="database")


async def db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run a short service function from async code. Retry, where that is safe, during a brief PostgreSQL outage."""
    loop, call = asyncio.get_running_loop(), partial(function, *args, **kwargs)
    if not load_config().clustered:
        return await loop.run_in_executor(_database_thread, call)
    deadline = loop.time() + PATIENCE_SECONDS
    while True:
        attempt = Attempt()
        try:
            return await loop.run_in_executor(_database_thread, attempt.run, call)
        except Exception as error:
            passing = outages.explain(error) in (outages.DATABASE_AWAY, outages.BUSY) or outages.is_deadlock(error)
            if not (passing and attempt.left_no_trace) or loop.time() > deadline:
                raise
        await asyncio.sleep(_RETRY_SECONDS)


def layer() -> Any:
    return get_channel_layer()


def forward(message: Message) -> None:
    """Send a message to workers in other processes: to the one that has its session, or else to all."""
    publish(runner_of(message["subject"]) if message["type"] in _FOR_ONE_SESSION else WORKERS, message)


def attach(deliver: Callable[[Message], None] = forward, offer: Offer | None = None) -> None:
    """Route all sends through the running loop, since layers are not thread-safe. `deliver` gets workers' messages."""
    global _loop, _deliver, _offer
    _loop, _deliver, _offer = asyncio.get_running_loop(), deliver, offer


def offer_commands(session_id: str, payload: dict[str, Any]) -> bool:
    """Offer a batch to a worker in this process, and return whether it has started it. Call it on the event loop."""
    return bool(_offer and _offer(session_id, payload))


def _soon(call: Callable[[], object]) -> None:
    if _loop and not _loop.is_closed():
        _loop.call_soon_threadsafe(call)


def publish(group: str, message: Message) -> None:
    _soon(lambda: _sending.spawn(layer().group_send(group, message)))


def tell_worker(message: Message) -> None:
    _soon(lambda: _deliver(message))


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


def runner_of(session_id: str) -> str:
    return f"tenancy.{session_id}"  # workers of other versions use this name too


async def drop(channel: str) -> None:
    """Free a channel that nobody reads any more. The in-memory layer does so by itself."""
    if load_config().clustered:
        await layer().drop_channel(channel)


async def follow(channel: str, group: str, handle: Callable[[Message], None]) -> None:
    """Join the channel to the group, and pass each message to `handle` until cancelled."""
    while True:
        await layer().group_add(group, channel)
        handle(await layer().receive(channel))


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

    async def leave() -> None:
        for group in groups:
            await layer().group_discard(group, channel)
        await drop(channel)

    receiving = asyncio.create_task(receive())
    try:
        await join()
        yield next_wake
    finally:
        receiving.cancel()
        _sending.spawn(leave())  # the caller has what it waited for, and need not wait for this too

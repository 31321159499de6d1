"""Posts a message over HTTP."""

import asyncio
import contextlib
from typing import Any
from urllib.parse import urlsplit

import httpx2

from dashboard.config import LOOPBACK_NAMES


async def post(url: str, body: bytes, headers: dict[str, str], egress_port: int | None = None) -> int:
    """Post, through the egress listener if one is given, and return the status. No redirect is followed."""
    proxy = f"socks5://127.0.0.1:{egress_port}" if egress_port else None
    trust_env = urlsplit(url).hostname not in LOOPBACK_NAMES  # a proxy that is given replaces the environment's
    # In a thread, since it loads certificates.
    client = await asyncio.to_thread(httpx2.AsyncClient, proxy=proxy, trust_env=trust_env, timeout=None)
    async with client, contextlib.AsyncExitStack() as sockets:

        async def close_later(event: str, details: dict[str, Any]) -> None:
            if event == "socks.connect_tcp.complete":  # httpx leaves this socket open if the listener refuses
                sockets.push_async_callback(details["return_value"].aclose)

        request = client.stream("POST", url, content=body, headers=headers, extensions={"trace": close_later})
        async with request as response:
            return response.status_code

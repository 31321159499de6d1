"""Runs Daphne. On one machine, the worker shares its event loop."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
from typing import Any

import uvloop

from agentcore.aio import Background
from agentcore.browser.chromium.environment import PROXIES, PYTHON, inherited
from dashboard.cli import process
from dashboard.cli.client import server_url
from dashboard.config import ServerConfig, load_config
from dashboard.lib.errors import Refused

_LARGEST_MESSAGE = 64 * 1024 * 1024  # Daphne's own limit of 1 MB holds for outgoing frames too


def print_login_link(username: str | None) -> None:
    process.prepare_database()
    from dashboard.services.team import accounts

    try:
        print((load_config().public_url or server_url()).rstrip("/") + accounts.new_link(username))
    except Refused as error:
        sys.exit(str(error))


def _listen(config: ServerConfig) -> socket.socket:
    """Bind the port. This comes first, so that a second server fails without touching the first one's sessions."""
    try:
        family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
        listener = socket.create_server((config.host, config.port), family=family, backlog=512)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        sys.exit(f"Pilothouse cannot listen on {config.host}:{config.port}: {cause}. Choose with --host and --port.")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setblocking(False)
    return listener


def _welcome(config: ServerConfig) -> tuple[str, str]:
    """What to print, and the address to open."""
    from django.contrib.auth.models import User

    from dashboard.services.team import accounts

    url = (config.public_url or config.local_url).rstrip("/")
    if User.objects.exists():
        return f"Pilothouse is at {url}\nLocked out? Run `pilothouse login-link`.", url
    link = url + accounts.new_link()
    text = f"Pilothouse is running. This link works once: it creates the first admin and signs you in.\n\n  {link}\n"
    return text, link


def _show(address: str) -> None:
    """Open the user's own browser from another process, so that it does not inherit the server's keys either."""
    env = inherited(*PYTHON, *PROXIES, "BROWSER", "KDE_*", "GNOME_*", "MOZ_*", "WSL*")
    subprocess.run([sys.executable, "-m", "webbrowser", address], env=env, stdout=subprocess.DEVNULL, check=False)


def serve(*, open_browser: bool) -> None:
    process.name_lost_settings()
    config = load_config()
    listener = _listen(config)
    process.check_neighbours()
    process.prepare_database()
    process.check_storage()
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())  # Daphne makes its loop on import
    import daphne.server  # noqa: F401  # installs Twisted's asyncio reactor, so it comes first
    from twisted.internet import reactor as installed_reactor
    from twisted.internet.defer import Deferred

    from dashboard.asgi import application
    from dashboard.cli.http_server import Server
    from dashboard.worker.server_runtime import ServerRuntime

    reactor: Any = installed_reactor
    (config.folder / "server.url").write_text(config.local_url)
    message, address = _welcome(config)
    runtime, starting = ServerRuntime(), Background()

    async def ready() -> None:
        process.tune()
        try:
            await runtime.start()
        except Exception:
            reactor.stop()
            raise
        server.accept_on(listener)
        print(message, flush=True)
        has_screen = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if open_browser and has_screen:
            threading.Thread(target=_show, args=[address], daemon=True).start()

    server = Server(
        application,
        endpoints=["adopted"],
        ready_callable=lambda: reactor.callLater(0, lambda: starting.spawn(ready())),
        proxy_forwarded_address_header="X-Forwarded-For" if config.behind_proxy else None,
        websocket_max_message_size=_LARGEST_MESSAGE,
        websocket_max_frame_size=_LARGEST_MESSAGE,
    )
    server.endpoints = []  # Daphne insists on one, but its descriptions cannot name a socket that is already open
    # Daphne has no ASGI lifespan, and without this its shutdown would skip the worker's clean-up.
    reactor.addSystemEventTrigger(
        "before", "shutdown", lambda: Deferred.fromFuture(asyncio.ensure_future(runtime.stop()))
    )
    server.run()

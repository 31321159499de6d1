"""The ASGI application. `pilothouse serve` runs it together with the worker."""

import os
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
django.setup(set_prefix=False)

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.urls import path, re_path

from dashboard.api.handler import Handler
from dashboard.consumers.agent import AgentConsumer
from dashboard.consumers.attention import AttentionConsumer
from dashboard.consumers.view import ViewConsumer


async def _no_such_socket(scope: Any, receive: Any, send: Any) -> None:
    await send({"type": "websocket.close"})


sockets: list[Any] = [
    path("ws/attention", AttentionConsumer.as_asgi()),  # type: ignore[arg-type]
    path("ws/agent", AgentConsumer.as_asgi()),  # type: ignore[arg-type]
    path("ws/sessions/<str:session_id>/view", ViewConsumer.as_asgi()),  # type: ignore[arg-type]
    re_path("", _no_such_socket),  # type: ignore[arg-type]
]
application = ProtocolTypeRouter({"http": Handler(), "websocket": CookieMiddleware(URLRouter(sockets))})

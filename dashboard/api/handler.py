"""Sends API calls straight to their views. They take a token, so they need no session, sign-in or CSRF check."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from asgiref.sync import iscoroutinefunction, sync_to_async
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.core.signals import request_started
from django.db import DatabaseError, close_old_connections, reset_queries
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host
from django.http.response import HttpResponseBase
from django.urls import Resolver404, resolve

from dashboard import bus
from dashboard.api import (  # noqa: F401
    allowances,
    approvals,
    chat,
    files,
    history,
    known_reads,
    profiles,
    sandboxes,
    schedules,
    secrets,
    skills,
    status,
    two_person,
)
from dashboard.api.base import NO_TOKEN, api, error
from dashboard.api.revocable import RevocableCall, refuse
from dashboard.lib import outages
from dashboard.lib.errors import Refused
from dashboard.middleware import security_headers
from dashboard.services.team import guard, tokens

_PREFIXES = ("/v1/", "/exec", "/health", "/browser/", "/metrics")
urlpatterns = api.urls[0]  # importing the modules above has added their routes
# Connections are closed when a request ends. Doing it again when the next starts would cost a trip to a thread.
request_started.disconnect(close_old_connections)
request_started.disconnect(reset_queries)


@cache
def _mcp() -> Any:
    """Load the MCP application on first use. Its SDK takes a second to import, a fifth of the server's start."""
    from dashboard.api.mcp.application import McpApplication

    return McpApplication()


def _has_foreign_origin(headers: dict[bytes, bytes]) -> bool:
    """Whether another site's page sent this. The host must be ours too, since a page can point its own name here."""
    if (origin := headers.get(b"origin")) is None:
        return False
    host, own = headers.get(b"host", b"").decode("latin-1"), [*settings.CSRF_TRUSTED_ORIGINS]
    if validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        own.append(f"http://{host}")
    return origin.decode("latin-1") not in own


async def _in_thread(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return await sync_to_async(function, thread_sensitive=False)(*args, **kwargs)


@security_headers
async def _respond(request: HttpRequest) -> HttpResponseBase:
    if int(request.headers.get("Content-Length") or 0) > (limit := settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
        return error(413, f"The request is larger than the limit of {limit // 2**20} MB.")
    try:
        view, args, kwargs = resolve(request.path, __name__)
    except Resolver404:
        return error(404, "There is no such route.")
    scope = request.scope  # type: ignore[attr-defined]
    # The guard runs as its view does: `bus.db` waits out an outage, where a plain route answers 503 soon.
    is_async = iscoroutinefunction(view)
    if (who := scope["principal"]) and not guard.GUARDED.isdisjoint(kwargs):
        try:
            scope["principal"] = await (bus.db if is_async else _in_thread)(guard.check, who, kwargs)
        except Refused as refusal:
            return error(refusal.status, str(refusal))
        except DatabaseError as failure:
            return error(503, outages.explain(failure) or "The session could not be looked up.")
    response: HttpResponseBase = await (view if is_async else partial(_in_thread, view))(request, *args, **kwargs)
    return error(405, f"This route does not take {request.method}.") if response.status_code == 405 else response


class Handler(ASGIHandler):
    """Authenticates API and MCP calls and skips the middleware, each piece of which would cost a thread switch."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        is_mcp = scope["path"].rstrip("/") == "/mcp"
        if not (is_mcp or scope["path"].startswith(_PREFIXES)):
            await super().__call__(scope, receive, send)
            return
        headers = dict(scope["headers"])
        if is_mcp and _has_foreign_origin(headers):
            await refuse(send, 403, "MCP takes no calls from another site's pages: the Origin is not this server's.")
            return
        application: Any = _mcp() if is_mcp else self.handle  # Django's `__call__` would start a thread for each
        token = tokens.in_header(headers.get(b"authorization", b"").decode("latin-1"))
        if who := tokens.built_in(token):
            await application({**scope, "principal": who}, receive, send)
            return
        try:
            who = await bus.db(tokens.stored, token) if token else None
        except DatabaseError as failure:
            await refuse(send, 503, outages.explain(failure) or "The token could not be looked up.")
            return
        if who:
            await RevocableCall(token, receive, send).run(application, {**scope, "principal": who})
        elif is_mcp:
            await refuse(send, 401, NO_TOKEN)
        else:
            await application({**scope, "principal": None}, receive, send)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        if request.path.startswith(_PREFIXES):
            return await _respond(request)
        return await super().get_response_async(request)

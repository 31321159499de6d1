"""Who may open a socket."""

import json
from typing import Any
from urllib.parse import parse_qsl

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from pydantic import ValidationError

from agentcore.tasks import Background
from dashboard import access
from dashboard.access import Principal, Refused


def _principal(scope: Any) -> Principal | None:
    """A cookie counts only from the dashboard's own origin: scheme, host and port. Any site could send it."""
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    if "authorization" in headers:
        return access.bearer(headers["authorization"])
    host = headers.get("host", "")
    own = [*settings.CSRF_TRUSTED_ORIGINS]
    if validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS) and not settings.SESSION_COOKIE_SECURE:
        own.append(f"http://{host}")
    return access.person(scope["user"]) if headers.get("origin") in own and scope["user"].is_authenticated else None


class SignedInConsumer(AsyncWebsocketConsumer):
    who: Principal

    async def opened(self, query: dict[str, str]) -> None:
        """Raises `Refused` to turn the socket away."""
        raise NotImplementedError

    async def handle(self, message: dict[str, Any]) -> None:
        raise NotImplementedError

    async def connect(self) -> None:
        self.background = Background()
        try:
            if (who := _principal(self.scope)) is None:
                raise Refused(401, "Sign in first.")
            self.who = who
            await self.opened(dict(parse_qsl(self.scope["query_string"].decode("latin-1"))))
        except Refused:
            await self.close()

    async def disconnect(self, code: int) -> None:
        await self.background.close()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            message = json.loads(text_data or "")
            if not isinstance(message, dict):
                raise Refused(400, "A message is a JSON object.")
            await self.handle(message)
        except ValidationError as error:
            await self.report(str(Refused.for_input(error.errors())))
        except (json.JSONDecodeError, RecursionError):
            await self.report("A message is a JSON object.")
        except Refused as error:
            await self.report(str(error))

    async def send_json(self, message: dict[str, Any]) -> None:
        await self.send(json.dumps(message))

    async def report(self, problem: str) -> None:
        await self.send_json({"type": "error", "message": problem})

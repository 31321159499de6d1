"""The base of every socket: authentication, revocation and error reports."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from pydantic import ValidationError

from agentcore.aio import Background
from dashboard import bus
from dashboard.access import Principal
from dashboard.lib import json_input, outages
from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.services.sessions import lifecycle
from dashboard.services.team import accounts, revocation, tokens

REVOKED = 4401
HIDDEN = 4404
_FAILED = 1011


def _credential(scope: Any) -> tuple[Callable[[str], Principal | None], str]:
    """Return the lookup and its secret. Any site can send the cookie, so it counts only from our exact origin."""
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    if "authorization" in headers:
        return tokens.stored, tokens.in_header(headers["authorization"])
    host = headers.get("host", "")
    own = [*settings.CSRF_TRUSTED_ORIGINS]
    if validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS) and not settings.SESSION_COOKIE_SECURE:
        own.append(f"http://{host}")
    cookie = scope["cookies"].get(settings.SESSION_COOKIE_NAME, "")
    return accounts.signed_in, cookie if headers.get("origin") in own else ""


class SignedInConsumer(AsyncWebsocketConsumer):
    who: Principal
    revoked = False
    _gone = False

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Run the socket, and always clean up. Channels does so only when the client closes it."""
        self.background, self.channel_name = Background(), ""
        try:
            await super().__call__(scope, receive, send)
        finally:
            if not self._gone:
                await self.disconnect(_FAILED)
            await bus.drop(self.channel_name)

    async def opened(self, query: dict[str, str]) -> None:
        """Accept the socket, or raise `Refused` to reject it."""
        raise NotImplementedError

    async def handle(self, message: dict[str, Any]) -> None:
        raise NotImplementedError

    async def connect(self) -> None:
        try:
            await self._identify()
            if session_id := self.scope["url_route"]["kwargs"].get("session_id"):
                self.bind(await bus.db(lifecycle.seen_by, self.who, session_id))
            await self.opened(dict(parse_qsl(self.scope["query_string"].decode("latin-1"))))
        except Refused:
            await self.background.close()
            await self.close()

    async def _identify(self) -> None:
        look_up, secret = _credential(self.scope)
        if look_up is tokens.stored and (who := tokens.built_in(secret)):
            self.who = who
        elif secret and (who := await bus.db(look_up, secret)):
            self.who = who
            self.background.spawn(self._close_when_revoked(revocation.Credential(look_up, secret, who)))
        else:
            raise Refused(401, "Sign in first.")

    async def _close_when_revoked(self, credential: revocation.Credential) -> None:
        await revocation.until_revoked(credential)
        await self._cut_off(REVOKED)

    def bind(self, session: Session) -> None:
        """Close the socket once the session is private to others."""
        self.background.spawn(self._close_when_hidden(session))

    async def _close_when_hidden(self, session: Session) -> None:
        await self._cut_off(HIDDEN if await revocation.until_hidden(self.who, session) else _FAILED)

    async def _cut_off(self, code: int) -> None:
        self.revoked = True
        await self.background.close()
        await self.close(code)

    async def disconnect(self, code: int) -> None:
        self._gone = True
        await self.background.close()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            message = json_input.read_object(text_data or "")
        except ValueError as error:
            await self.report(f"A message is a JSON object. This one could not be read: {error}.")
            return
        try:
            await self.handle(message)
        except ValidationError as error:
            await self.report(str(Refused.for_input(error.errors())))
        except Refused as error:
            await self.report(str(error))
        except Exception as error:
            if not (outage := outages.explain(error)):
                raise
            await self.report(outage)

    async def dispatch(self, message: Any) -> None:
        """Call the message's handler. Channels would first tidy database connections, for each frame and mouse move."""
        # A client can go on sending while its socket closes, and frames can go on arriving for it.
        if not self.revoked or message["type"] == "websocket.disconnect":
            await getattr(self, message["type"].replace(".", "_"))(message)

    async def send_json(self, message: dict[str, Any]) -> None:
        await self.send(json.dumps(message))

    async def report(self, problem: str) -> None:
        await self.send_json({"type": "error", "message": problem})

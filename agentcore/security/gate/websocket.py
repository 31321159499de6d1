"""The gate for what a page sends over a WebSocket, which DevTools cannot pause."""

import asyncio
import contextlib
import json
import re
from dataclasses import replace

from playwright.async_api import WebSocketRoute

from agentcore.browser.tab import Tab
from agentcore.errors import Blocked
from agentcore.security.gate.calls import read_request
from agentcore.security.gate.enforcer import PendingCall
from agentcore.security.gate.http import HttpGate
from agentcore.security.watch import Watch

METHOD = "WEBSOCKET"
_KEEPALIVE = re.compile(rb'[23](probe)?|(\{"type": ?")?p[io]ng("\})?', re.IGNORECASE)


class SocketGate:
    def __init__(self, watch: Watch, wire: HttpGate) -> None:
        self._watch = watch
        self._wire = wire

    def relay(self, route: WebSocketRoute) -> None:
        server = route.connect_to_server()
        in_order = asyncio.Lock()
        opened_in = self._wire.tabs.current if self._wire.tabs else None  # most likely: Playwright does not say

        async def forward(message: str | bytes, held: PendingCall | None) -> None:
            during_action = self._watch.activity.running is not None
            try:
                async with in_order:
                    if held:
                        self._watch.terms.boundaries.check_site(route.url)
                        await self._wire.writes.clear(held)
                    server.send(message)
            except Blocked as error:
                self._wire.report(error, during_action=during_action)

        def take(message: str | bytes) -> None:
            if tabs := self._wire.tabs:
                senders = dict.fromkeys(tab for tab in (opened_in, tabs.current) if tab and tab in tabs.all)
                holds = (self._hold(tab, route.url, message) for tab in senders or [tabs.current])
                self._watch.background.spawn(forward(message, next(filter(None, holds), None)))

        route.on_message(take)

    def _hold(self, tab: Tab, url: str, message: str | bytes) -> PendingCall | None:
        watch, activity = self._watch, self._watch.activity
        body = message if isinstance(message, bytes) else message.encode(errors="replace")
        if _KEEPALIVE.fullmatch(body):
            return None
        write = replace(read_request("POST", url, {}, _unwrap(body)), method=METHOD, query=[])
        page = activity.page(tab)
        if write.graphql == "query" and not any(map(activity.entered.is_one, write.graphql_sources)):
            return None
        typed = activity.carries_entered(write, page) or (
            write.unreadable and (activity.typing is not None or activity.entered.in_text(body.decode(errors="ignore")))
        )
        if not page.acted_on and not typed:
            page.note_routine(write)
        watched = watch.terms.policy in ("strict", "read-only") or write.graphql == "mutation"
        if typed or (watched and page.acted_on and (write.unreadable or not page.repeats(write))):
            return PendingCall(write, tab, page, activity.act, watch.controls.operator)
        return None


def _unwrap(message: bytes) -> bytes:
    """Takes off the envelopes of Socket.IO and of GraphQL's two socket protocols."""
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(message):
            case {"type": "subscribe" | "start", "payload": {"query": str()} as call}:
                return json.dumps(call).encode()
    return re.sub(rb"^\d+(?=\[)", b"", message)

"""The gate for what a page sends over a WebSocket, which DevTools cannot pause."""

import asyncio
import re
from dataclasses import replace

from playwright.async_api import WebSocketRoute

from agentcore.errors import Blocked
from agentcore.security.watch import Watch
from agentcore.security.wire import Wire
from agentcore.security.writes import read_request
from agentcore.security.writes_gate import Held

METHOD = "WEBSOCKET"
_KEEPALIVE = re.compile(rb'[23](probe)?|(\{"type": ?")?p[io]ng("\})?', re.IGNORECASE)


class Sockets:
    def __init__(self, watch: Watch, wire: Wire) -> None:
        self._watch = watch
        self._wire = wire

    def relay(self, route: WebSocketRoute) -> None:
        server = route.connect_to_server()
        in_order = asyncio.Lock()

        async def forward(message: str | bytes, held: Held | None) -> None:
            during_action = self._watch.activity.running is not None
            try:
                async with in_order:
                    if held:
                        self._watch.terms.boundaries.check_site(route.url)
                        await self._wire.writes.clear(held)
                    server.send(message)
            except Blocked as error:
                self._wire.report(error, during_action=during_action)

        route.on_message(lambda message: self._watch.background.spawn(forward(message, self._hold(route.url, message))))

    def _hold(self, url: str, message: str | bytes) -> Held | None:
        watch, tabs = self._watch, self._wire.tabs
        assert tabs
        body = message if isinstance(message, bytes) else message.encode(errors="replace")
        write = replace(read_request("POST", url, {}, body), method=METHOD, query=[])
        page, act = watch.activity.page(tabs.current), watch.activity.act
        typed = watch.activity.private.in_write(write) or watch.activity.private.in_text(body.decode(errors="ignore"))
        if not page.acted_on and not typed:
            page.routine.add(write.shape)
        follows_action = watch.terms.policy != "guarded" and page.acted_on and write.shape not in page.routine
        if write.graphql == "query" or _KEEPALIVE.fullmatch(body) or not (typed or follows_action):
            return None
        return Held(write, tabs.current, page, act)

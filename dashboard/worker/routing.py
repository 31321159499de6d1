"""Saves and restores a session's proxy and mocks, so that a new browser sends its requests the same way."""

from dataclasses import asdict
from typing import Any

from agentcore.security.gate.http import Mock
from agentcore.security.guarded_browser import GuardedBrowser
from agentcore.security.network.upstream import Upstream
from dashboard import bus
from dashboard.services.queue import leases


class RoutingKeeper:
    def __init__(self, session_id: str, browser: GuardedBrowser, saved: dict[str, Any]) -> None:
        self._session_id = session_id
        self._browser = browser
        self._configured = browser.egress.upstream
        if saved.get("proxy"):
            browser.egress.upstream = Upstream(**saved["proxy"])
        browser.http.mocks[:] = [Mock(**each) for each in saved.get("mocks", [])]
        self._saved = self._now()

    def _now(self) -> tuple[Upstream, list[Mock]]:
        return self._browser.egress.upstream, list(self._browser.http.mocks)

    async def save_if_changed(self) -> None:
        if (now := self._now()) != self._saved:
            upstream, mocks = self._saved = now
            proxy = None if upstream == self._configured else asdict(upstream)
            await bus.db(leases.save_routing, self._session_id, {"proxy": proxy, "mocks": list(map(asdict, mocks))})

"""Cookies and web storage, kept between browsers and shared between sessions.

A `Login` is flat: one entry for each cookie, storage key and database. Sessions exchange only the entries that they
changed, so two that use one profile at once do not undo each other.
"""

import asyncio
import contextlib
import json
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any, cast

from playwright.async_api import Error, Page, Route, StorageState

from agentcore.aio import Changes
from agentcore.browser.chromium.commits import send_after_commit
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, Superseded

Login = dict[str, Any]  # in a set of changes, None removes the entry
_GATHER_SECONDS = 0.5
_LONGEST_DELAY_SECONDS = 2.5
logger = logging.getLogger(__name__)
_POLL_SECONDS = 3  # the browser reports no changes to cookies
_READ_SECONDS = 15
_TAB_SECONDS = 5


def _key(*parts: object) -> str:
    return json.dumps(parts)


def _entries(login: Login, kind: str) -> list[tuple[list[str], Any]]:
    return [(json.loads(key)[1:], value) for key, value in login.items() if key.startswith(f'["{kind}"')]


def site_in(key: str) -> str:
    """The cookie's domain, or the storage's origin, that an entry is for."""
    return str(json.loads(key)[1])


def flatten(state: Any) -> Login:
    """Convert Playwright's storage state, which may have our `sessionStorage` beside its `localStorage`."""
    login: Login = {
        _key("cookie", each["domain"], each["path"], each["name"], each.get("partitionKey")): each
        for each in state.get("cookies", [])
    }
    for site in state.get("origins", []):
        for area in ("localStorage", "sessionStorage"):
            login |= {_key(area, site["origin"], item["name"]): item["value"] for item in site.get(area, [])}
        login |= {_key("indexedDB", site["origin"], each["name"]): each for each in site.get("indexedDB", [])}
    return login


def unflatten(login: Login, areas: tuple[str, ...] = ("localStorage",)) -> StorageState:
    sites: dict[str, dict[str, list[Any]]] = defaultdict(lambda: {area: [] for area in (*areas, "indexedDB")})
    for area in areas:
        for (origin, name), value in _entries(login, area):
            sites[origin][area].append({"name": name, "value": value})
    for (origin, _), database in _entries(login, "indexedDB"):
        sites[origin]["indexedDB"].append(database)
    cookies = [cookie for _, cookie in _entries(login, "cookie")]
    return cast(StorageState, {"cookies": cookies, "origins": [{"origin": at, **site} for at, site in sites.items()]})


def difference(old: Login, new: Login) -> Login:
    return {key: new.get(key) for key in old.keys() | new.keys() if old.get(key) != new.get(key)}


def merged(login: Login, changes: Login) -> Login:
    return {key: value for key, value in (login | changes).items() if value is not None}


class LoginKeeper:
    """Saves one context's changes to its profile, and applies those that the profile's other sessions saved."""

    def __init__(self, login: Login, save: Callable[[Login], Awaitable[None]]) -> None:
        self.login = login
        self._save = save
        self._storage_is_stale = False
        self._nudged = False
        self._changes = Changes()
        self._lock = asyncio.Lock()

    def nudge(self) -> None:
        self._nudged = True
        self._changes.notify()

    def storage_changed(self) -> None:
        self._storage_is_stale = True
        self.nudge()

    async def keep_saving(self, tabs: Tabs) -> None:
        while not tabs.closed:
            await self._changes.until(lambda: self._nudged, _POLL_SECONDS)
            # A sign-in changes many entries in a row, and reading them slows an action that is under way.
            deadline = monotonic() + _LONGEST_DELAY_SECONDS
            while self._nudged and monotonic() < deadline:
                self._nudged = False
                await self._changes.until(lambda: self._nudged, _GATHER_SECONDS)
            try:
                await self.save(tabs)
            except Superseded:
                raise
            except Exception:  # such as a full disk: the next round tries again
                logger.warning("Login state could not be saved", exc_info=True)
                self._storage_is_stale = True

    async def save(self, tabs: Tabs) -> None:
        async with self._lock:
            stale, self._storage_is_stale = self._storage_is_stale, False
            try:
                async with asyncio.timeout(_READ_SECONDS):
                    now = await self._read(tabs, with_storage=stale)
            except (Error, ActionError, TimeoutError):
                self._storage_is_stale |= stale
                return
            if changes := difference(self.login, now):
                await self._save(changes)
                self.login = now

    async def forget(self) -> None:
        """Drop what a closed browser had. A save that is under way ends first."""
        async with self._lock:
            self.login = {}

    async def restore_session_storage(self, tabs: Tabs) -> None:
        """Write the saved session storage into the current tab. Playwright's state has no place for it."""
        if areas := self._by_origin(self.login, "sessionStorage"):
            tab = tabs.current
            await _write_storage(tab.page, "sessionStorage", areas)
            await tab.page.goto("about:blank")
            await send_after_commit(tab.cdp, "Page.resetNavigationHistory")

    async def take_in(self, tabs: Tabs, load: Callable[[], Awaitable[Login]]) -> None:
        """Apply other sessions' cookies and local storage. IndexedDB may be open, so it waits for the next browser."""
        await self.save(tabs)
        async with self._lock:
            changes = difference(self.login, await load())
            changes = {key: value for key, value in changes.items() if key.startswith(('["cookie"', '["localStorage"'))}
            with contextlib.suppress(Error):
                cookies = [key for key in changes if key.startswith('["cookie"')]
                await tabs.context.add_cookies([changes[key] or self.login[key] | {"expires": 1} for key in cookies])
                if areas := self._by_origin(changes, "localStorage"):
                    async with tabs.scratch_page() as page:
                        await _write_storage(page, "localStorage", areas)
                self.login = merged(self.login, changes)

    @staticmethod
    def _by_origin(login: Login, area: str) -> dict[str, dict[str, str | None]]:
        areas: dict[str, dict[str, str | None]] = defaultdict(dict)
        for (origin, name), value in _entries(login, area):
            areas[origin][name] = value
        return areas

    async def _read(self, tabs: Tabs, *, with_storage: bool) -> Login:
        if not with_storage:
            storage = {key: value for key, value in self.login.items() if not key.startswith('["cookie"')}
            return storage | flatten({"cookies": await tabs.context.cookies()})
        per_tab = self._by_origin(self.login, "sessionStorage")
        visited: dict[str, dict[str, str | None]] = defaultdict(dict)
        for tab in list(tabs.all):
            with contextlib.suppress(ActionError):  # an error page or a busy one must not keep the rest unsaved
                area = await tab.guard(_session_storage(tab), _TAB_SECONDS, unless_leaving=tab.cdp)
                visited[area["origin"]] |= area["items"]
        kept: Login = {}
        for origin, items in (per_tab | visited).items():
            kept |= {_key("sessionStorage", origin, name): value for name, value in items.items()}
        return kept | flatten(await tabs.context.storage_state(indexed_db=True))


async def _session_storage(tab: Tab) -> Any:
    return await (await tab.main()).call("storage", "sessionStorage")


async def _write_storage(page: Page, area: str, by_origin: dict[str, dict[str, str | None]]) -> None:
    """Write storage entries from a blank page of each origin. The page is served here, not by the site."""

    async def blank(route: Route) -> None:
        await route.fulfill(content_type="text/html", body='<link rel="icon" href="data:,">')

    write = """([area, items]) => Object.entries(items).forEach(
        ([key, value]) => value === null ? self[area].removeItem(key) : self[area].setItem(key, value))"""
    await page.route("**/.pilothouse-storage", blank)
    for origin, items in by_origin.items():
        await page.goto(f"{origin}/.pilothouse-storage")
        await page.evaluate(write, [area, items])
    await page.unroute_all()

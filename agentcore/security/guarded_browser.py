"""A session's browser context. It exists only together with its egress listener and its gate."""

import asyncio
import contextlib
import re
from dataclasses import replace
from typing import Protocol
from urllib.parse import urlsplit

from playwright.async_api import Error

from agentcore.aio import Background, Changes
from agentcore.browser import settle
from agentcore.browser.chromium.interception import Challenge
from agentcore.browser.chromium.pacing import CpuSlot
from agentcore.browser.chromium.pool import BrowserPool, first_line
from agentcore.browser.login_state import Login, LoginKeeper, site_in, unflatten
from agentcore.browser.navigation import open_address, reload
from agentcore.browser.pdf.local import LocalPdfs
from agentcore.browser.pdf.viewer import PdfViewer
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Listeners, Tabs
from agentcore.browser.visits import Visits
from agentcore.errors import ActionError, Blocked, Superseded
from agentcore.events import Notice
from agentcore.security.event_log import EventLog
from agentcore.security.gate.enforcer import Enforcer
from agentcore.security.gate.http import HttpGate
from agentcore.security.gate.quorum import login_at
from agentcore.security.gate.state import GateState
from agentcore.security.gate.websocket import SocketGate
from agentcore.security.http_sign_in import HttpSignIns
from agentcore.security.network.boundaries import OutOfBounds
from agentcore.security.network.egress import Egress
from agentcore.security.network.sites import Endpoint, endpoint_of, spell_endpoint
from agentcore.security.network.upstream import Upstream
from agentcore.security.network.workspace_site import address_of
from agentcore.waits import PersonClock
from agentcore.workspace import Workspace

_LAST_SAVE_SECONDS = 3
_EXPOSES = "a connected browser or a proxy of one's own would give its login to one person"


class BrowserStore(Protocol):
    """Stores what outlasts a browser."""

    async def remember_named(self, endpoints: set[Endpoint]) -> None: ...

    async def load_login(self) -> Login: ...

    async def save_login(self, changes: Login) -> None: ...


class Person(Protocol):
    """Whoever holds the controls."""

    async def credentials(self, origin: str) -> tuple[str, str] | None: ...

    def keeps_aside(self, tab: Tab) -> bool: ...


class GuardedBrowser:
    def __init__(
        self,
        pool: BrowserPool,
        state: GateState,
        log: EventLog,
        enforcer: Enforcer,
        clock: PersonClock,
        workspace: Workspace,
        store: BrowserStore,
    ) -> None:
        self.enforcer = enforcer
        self.egress = Egress(state.boundaries, Upstream.configured(state.config), self._out_of_bounds)
        self.http = HttpGate(state, log, self.enforcer, workspace, self.egress)
        self.keeper = LoginKeeper({}, store.save_login)
        self.sign_ins = HttpSignIns(state)
        self.untrusted: set[Endpoint] = set()
        self.opened = Changes()
        self.visits = Visits()
        self.cpu_slot = CpuSlot(pool.slots, lambda: bool(self.tabs and self.tabs.network.is_waiting))
        self.person: Person | None = None
        self.return_to = ""  # an address for the next browser to start at
        self._restoring = False
        self._debugger_url: str | None = None
        self._pool = pool
        self._state = state
        self._log = log
        self._clock = clock
        self._workspace = workspace
        self._store = store
        self._lock = asyncio.Lock()
        self._background = Background(Superseded)
        state.saved_logins = lambda: {login_at(site_in(key)) for key in self.keeper.login}
        state.boundaries.check_more = self._check_not_exposed

    @property
    def tabs(self) -> Tabs | None:
        """The tabs, from when the first has opened until the browser closes."""
        tabs = self.http.tabs
        return tabs if tabs and tabs.has_opened and not tabs.closed else None

    @property
    def machine_is_busy(self) -> bool:
        return self._pool.slots.are_short

    async def open(self) -> Tabs:
        """Return the tabs, after starting the browser if it is closed or has died."""
        async with self._lock:
            if self.http.tabs and not self.tabs:
                await self._close()
                self._log.notes.append("The browser had died. This is a new one, with the saved login state.")
            if tabs := self.tabs:
                await tabs.revive()
                return tabs
            try:
                return await self._open()
            except BaseException as error:
                await self._close()
                if isinstance(error, Error):
                    raise ActionError(f"The browser did not open: {first_line(error)}") from error
                raise

    async def close(self) -> None:
        await self.enforcer.withdraw()
        async with self._lock:
            try:
                if tabs := self.tabs:
                    async with asyncio.timeout(_LAST_SAVE_SECONDS):
                        await self.keeper.save(tabs)
            except (TimeoutError, Superseded):
                pass  # it was saved when it last changed
            finally:
                await self._close()

    async def name(self, endpoints: set[Endpoint]) -> None:
        """Allow servers that a person or an API caller has named, even if they are private."""
        named = self._state.boundaries.named
        if new := endpoints - named:
            await self._store.remember_named(new)
            named |= new

    async def move_to(self, debugger_port: int) -> None:
        self._check_may_expose()
        url = f"http://127.0.0.1:{debugger_port}"
        await self._pool.get(url)
        await self.close()
        self._state.boundaries.own_ports.add(debugger_port)
        self._debugger_url = url

    async def use_proxy(self, url: str) -> None:
        if (upstream := Upstream(url, url)) == self.egress.upstream:
            return
        self._check_may_expose()
        parts = urlsplit(url)
        endpoint = (parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 1080))
        with contextlib.suppress(OSError):
            await replace(self._state.boundaries, named={endpoint}).permitted_addresses(endpoint)
        self.egress.upstream = upstream
        await self.egress.drop_connections()

    def _check_may_expose(self) -> None:
        if self._state.required_at():
            raise Blocked(f"Two people must agree to changes with this profile, and {_EXPOSES}.")

    def _check_not_exposed(self, endpoint: Endpoint) -> None:
        """Keep a site where two must agree from a browser or a proxy in which one person could act past the gate."""
        state, server = self._state, spell_endpoint(endpoint)
        if not (state.requirements and state.required_at(f"http://{server}")):
            return
        if self._debugger_url or self.egress.upstream != Upstream.configured(state.config):
            raise OutOfBounds(f"Two people must agree to changes on {server}, and {_EXPOSES}.")

    async def _load_login(self) -> Login:
        """The saved login state. A connected browser gets none for where two must agree."""
        login = await self._store.load_login()
        if not self._debugger_url:
            return login
        return {key: value for key, value in login.items() if not self._state.required_at(login_at(site_in(key)))}

    async def drop_denied_input(self) -> None:
        """Reload each page that holds input whose call was denied."""
        for tab in list(self.tabs.all) if self.tabs else []:
            page = self._state.activity.page(tab)
            if page.holds_denied_input and (tabs := self.tabs):
                note = "The page was loaded again, so that what was denied cannot go with a later request."
                self._log.notes.append(f"{note} Whatever was entered on it is gone.")
                self._state.activity.watch_reads_after(None)
                if tab.url.partition("#")[0] in self._state.activity.risky_links:
                    self._log.notes.append("Its address would repeat a change, so the tab is empty now.")
                    await self._load(tabs, tab, "about:blank")
                else:
                    await self._load(tabs, tab, tab.url, again=True)

    async def sync_login(self) -> None:
        async with self._lock:  # a browser that is opening may have loaded the state from before
            tabs = self.tabs
        if tabs:
            await self.keeper.take_in(tabs, self._load_login)

    async def add_login(self, login: Login) -> None:
        """Add login state, and reopen the browser: databases can be restored only into a new context."""
        await self.close()
        before = await self._store.load_login()
        await self._store.save_login(login)
        try:
            await self.open()
        except ActionError:
            await self._store.save_login({key: before.get(key) for key in login})
            raise

    async def _open(self) -> Tabs:
        state = self._state
        chromium = await self._pool.get(self._debugger_url)
        await state.reload_secrets()
        self.keeper.login = await self._load_login()
        await self.egress.start()
        self._restoring = True
        context = await chromium.new_context(state.config, self.egress.port, unflatten(self.keeper.login))
        listeners = Listeners(
            self.http.handle,
            self.keeper.storage_changed,
            self._trusts_certificate,
            self._credentials,
            lambda tab: bool(self.person and self.person.keeps_aside(tab)),
            self.visits,
            lambda url: str(self.egress.failure_of(url) or ""),
            lambda: self.person is not None,
        )
        tabs = self.http.tabs = Tabs(context, chromium.interception, self._workspace, listeners)
        self.http.pdfs = PdfViewer(tabs, self._workspace)
        LocalPdfs(tabs, self.http.pdfs, lambda file: address_of(file, self._workspace)).start()
        await context.route_web_socket(
            re.compile(""), lambda route: SocketGate(state, self._log, self.enforcer, tabs, route)
        )
        context.on("response", lambda _: self.keeper.nudge())
        await tabs.open()
        await self.keeper.restore_session_storage(tabs)
        self._restoring = False
        self._background.spawn(self.keeper.keep_saving(tabs))
        self.opened.notify()
        address, self.return_to = self.return_to, ""
        if address.startswith("http"):
            await self._load(tabs, tabs.current, address)
        return tabs

    async def _load(self, tabs: Tabs, tab: Tab, address: str, *, again: bool = False) -> None:
        """Open an address outside any action, as after a restart. The request passes the gate."""
        seconds = self._state.config.navigation_timeout_ms / 1000
        settle.begin(tabs)
        try:
            # Opening it anew repeats no form, but would only scroll a page whose address has a fragment.
            await (reload(tab, seconds) if again and "#" in address else open_address(tab, address, seconds))
            await settle.settle(tabs)
        except ActionError as error:
            self._log.notes.append(f"The page did not open again. {error}")
        finally:
            tabs.network.end()

    async def _close(self) -> None:
        # The network goes first: closing a page can send what it had queued.
        tabs, self.http.tabs = self.http.tabs, None
        self.sign_ins.browser_closed()
        await self.egress.close()
        await self.enforcer.withdraw()
        await self._background.close()
        if tabs:
            await tabs.close()

    def _out_of_bounds(self, error: OutOfBounds) -> None:
        """Report a blocked connection, except while storage is restored: the browser then dials each origin."""
        if not self._restoring:
            self._log.out_of_bounds(error)

    async def _credentials(self, challenge: Challenge) -> tuple[str, str] | None:
        if given := self.sign_ins.answer(challenge):
            return given
        if self.person:
            with self._clock.waiting():
                return await self.person.credentials(challenge.origin)
        self._log.notes.append(self.sign_ins.explain(challenge.origin))
        return None

    def _trusts_certificate(self, url: str) -> bool:
        endpoint = endpoint_of(url)
        if endpoint in self._state.boundaries.trusted_certificates:
            return True
        if endpoint:
            self.untrusted.add(endpoint)
            server = spell_endpoint(endpoint)
            text = f"The certificate of {server} is not trusted."
            self._log.notice(Notice(kind="certificate", text=text, origin=server))
        return False

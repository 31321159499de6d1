"""The address bar, history buttons and tab strip, for the person who holds the controls."""

import contextlib
from collections.abc import Awaitable, Callable
from time import monotonic

from agentcore.actions.context import ActionContext
from agentcore.actions.navigation import CloseTab, GoBack, GoForward, Navigate, NewTab, Reload, SwitchTab, full_address
from agentcore.actions.registry import Action
from agentcore.browser import navigation
from agentcore.browser.chromium.commits import send_after_commit
from agentcore.browser.tab import Tab
from agentcore.errors import Blocked, DialogOpen, PageChanged
from agentcore.live.address_text import address_for
from agentcore.live.requests import Follow, Go, Move, Tabbing
from agentcore.live.viewer import Viewer
from agentcore.security.network.sites import endpoint_of
from agentcore.text import shorten
from agentcore.userinfo import split_userinfo, without_userinfo

_BACKGROUND_SECONDS = 3  # for a link's tab to appear
Loading = Awaitable[None] | None


class AddressBar:
    """Methods that start a page load return it unawaited, so that further input is not held up."""

    def __init__(
        self, context: ActionContext, viewer: Callable[[], Viewer], record: Callable[[str, Action | None], None]
    ) -> None:
        self._context = context
        self._viewer = viewer
        self._record = record
        self._background_until = 0.0

    def note_press(self, *, for_background: bool) -> None:
        self._background_until = monotonic() + _BACKGROUND_SECONDS if for_background else 0

    def keeps_aside(self, tab: Tab) -> bool:
        """Whether a new tab leaves the agent's current tab unchanged. Only a foreground popup of that tab does not."""
        viewer = self._viewer()
        if tab.opener:
            self._record("opened a tab", None)
        if tab.opener is None or monotonic() < self._background_until:
            return True
        if viewer.chosen not in (None, self._context.tab):
            viewer.chosen = tab
            return True
        viewer.chosen = None
        return False

    def view(self, tab: Tab) -> None:
        self._viewer().chosen = None if tab is self._context.tab else tab
        tab.in_background(tab.page.bring_to_front())

    def switch(self, tab: Tab) -> None:
        self.view(tab)
        self._record("", SwitchTab(index=self._context.tabs.all.index(tab)))

    async def go(self, tab: Tab, given: Go) -> Loading:
        browser, whole = self._context.browser, address_for(given.url, given.search, self._context)
        url, userinfo = split_userinfo(whole)
        if userinfo:
            browser.sign_ins.give(url, await browser.sign_ins.check(url, userinfo))
        await browser.name(set(filter(None, [endpoint_of(url)])))
        return self._load(await self._new_tab() if given.new_tab else tab, whole)

    async def follow(self, given: Follow) -> Loading:
        """Open a link in another tab. Unlike a typed address, it does not allow a private server."""
        if not endpoint_of(given.url):
            raise Blocked("Only a web address can be opened in a new tab.")
        url, y = full_address(given.url, self._context), given.y
        showing = next((tab for tab in self._context.tabs.all if tab.url == url and y is not None), None)
        if showing:
            self.switch(showing)
        tab = showing or await self._new_tab()

        async def arrive() -> None:
            if not showing:
                await self._load(tab, url)
            if y:
                await tab.network.changes.until(lambda: not tab.caption.loading, self._context.navigation_seconds)
                await tab.read(lambda world: world.call("scrollPageTo", y))

        return arrive()

    def move(self, tab: Tab, given: Move) -> Loading:
        seconds = self._context.navigation_seconds
        if given.to == "stop":
            tab.in_background(send_after_commit(tab.cdp, "Page.stopLoading"))
            return None
        if given.to == "reload":
            self._record("reloaded", Reload())
            return self._await_load(navigation.reload(tab, seconds, by_hand=True))
        self._record(f"went {given.to}", GoBack() if given.to == "back" else GoForward())
        step = -1 if given.to == "back" else 1
        return self._await_load(navigation.step_through_history(tab, step, seconds, by_hand=True))

    async def change_tabs(self, given: Tabbing) -> None:
        tabs = self._context.tabs
        if given.event == "new":
            await self._new_tab()
        elif given.event == "close" and (tab := next((each for each in tabs.all if each.id == given.id), None)):
            self._record("closed a tab", CloseTab(index=tabs.all.index(tab)))
            if len(tabs.all) == 1:
                await tabs.open()
            tab.leaving = False
            tab.in_background(tab.page.close(run_before_unload=not (tab.crashed or tab.dialog)))

    async def _new_tab(self) -> Tab:
        self.view(tab := await self._context.tabs.open())
        self._record("opened a tab", NewTab())
        return tab

    def _load(self, tab: Tab, url: str) -> Awaitable[None]:
        action, url = Navigate(url=url), without_userinfo(url)
        self._record(f"opened {shorten(url, 120)}", action)
        return self._await_load(navigation.open_address(tab, url, self._context.navigation_seconds, by_hand=True), url)

    async def _await_load(self, loading: Awaitable[None], url: str = "") -> None:
        """Wait for a load. It is no failure if the tab stays on its page or goes on to another."""
        with contextlib.suppress(DialogOpen, PageChanged):
            try:
                await loading
            except navigation.LoadFailed as error:
                await self._raise_if_blocked(url)
                if "ERR_ABORTED" not in error.code:
                    raise

    async def _raise_if_blocked(self, url: str) -> None:
        """Raise the reason why the session may not reach the address, if there is one."""
        boundaries = self._context.state.boundaries
        if endpoint := endpoint_of(url):
            boundaries.check_site(url)
            with contextlib.suppress(OSError):
                await boundaries.permitted_addresses(endpoint)

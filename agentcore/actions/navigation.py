"""Actions for addresses, history, tabs and the browser itself."""

import re
from collections.abc import Awaitable
from typing import Annotated, ClassVar
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser import navigation
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError, Blocked, NotUnderstood
from agentcore.security.gate.intent import Intent
from agentcore.security.network.boundaries import OutOfBounds
from agentcore.security.network.sites import endpoint_of
from agentcore.security.network.workspace_site import address_of
from agentcore.security.secrets import PLACEHOLDER
from agentcore.text import shorten
from agentcore.userinfo import hide_passwords, is_local, split_userinfo, with_plain_userinfo, without_userinfo

Address = Annotated[str, AfterValidator(with_plain_userinfo)]


def full_address(text: str, context: ActionContext) -> str:
    """Expand example.com, localhost:3000 or a workspace path to a URL. Refuses schemes that lead off the web."""
    text = with_plain_userinfo(text).strip()
    if text.startswith(("/", "./", "../")) or text.lower().startswith("file:"):
        spelt = unquote(urlsplit(text).path) if text.lower().startswith("file:") else text
        return address_of(context.workspace.existing(spelt), context.workspace)
    if text == "about:blank" or text.lower().startswith("data:"):
        return text
    scheme = re.match(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", text, re.IGNORECASE)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise Blocked(f"{scheme[1]}: addresses are closed to the browser.")
    endpoint = endpoint_of(without_userinfo(text if scheme else f"http://{text}"))
    if not endpoint or " " in endpoint[0]:
        raise NotUnderstood(f'"{shorten(hide_passwords(text), 80)}" is not an address.')
    return text if scheme else f"{'http' if is_local(endpoint[0]) else 'https'}://{text}"


def _status_of_page(context: ActionContext) -> int | None:
    page = (each for each in reversed(context.tabs.network.log) if each.resource == "document")
    return next((each.status for each in page if each.url == context.tab.url.partition("#")[0]), None)


async def _arrive(context: ActionContext, going: Awaitable[None], url: str) -> str:
    try:
        await going
    except navigation.LoadFailed as error:
        cause = context.browser.egress.failures.get(endpoint_of(url) or ("", 0))
        if isinstance(cause, OutOfBounds):
            raise cause from None
        if "ERR_CERT" in error.code or (cause is None and endpoint_of(url) in context.browser.untrusted):
            problem = f"The certificate of {url} is not trusted. An operator can allow it for this session."
            raise Blocked(problem) from None
        raise
    return _whereabouts(context)


def _whereabouts(context: ActionContext) -> str:
    status = _status_of_page(context)
    return f"At {shorten(context.tab.url, 300)}" + (f" (HTTP {status})" if status and status >= 400 else "")


class Navigate(Action, tool="navigate", in_skills="acts"):
    """Open an address in the current tab."""

    may_navigate: ClassVar = True
    url: Address

    async def prepare(self, context: ActionContext) -> None:
        """Allow the server before the browser opens, since restoring a profile's storage already contacts it."""
        endpoint = endpoint_of(without_userinfo(full_address(self.url, context)))
        if endpoint and context.caller.source != "agent" and not context.caller.confined:
            await context.browser.name({endpoint})

    async def plan(self, context: ActionContext) -> Plan:
        """A name and a password never reach the browser in the address. They answer that origin's challenges."""
        whole, sign_ins = full_address(self.url, context), context.browser.sign_ins
        url, spelt = split_userinfo(whole)
        userinfo = spelt and await sign_ins.check(url, spelt)

        async def run() -> str:
            if userinfo:
                sign_ins.give(url, userinfo)
            result = await _arrive(context, navigation.open_address(context.tab, url, context.navigation_seconds), url)
            if userinfo:
                sign_ins.confirm(url, _status_of_page(context))
            return result

        # A name or a password can carry data off too, except to a site that a secret was stored for.
        judged = url if spelt and PLACEHOLDER.search(spelt.password) else whole
        intent = Intent("script" if url.lower().startswith("data:") else "navigate", text=judged)
        return Plan(f"Open {shorten(url, 200)}", intent, run)


class _Move(Action):
    steps: ClassVar[int]  # through the tab's history

    def go(self, context: ActionContext) -> Awaitable[None]:
        return navigation.step_through_history(context.tab, self.steps, context.navigation_seconds)

    async def plan(self, context: ActionContext) -> Plan:
        """Tell the gate the destination: going there again can repeat a change that a link made."""
        url = await navigation.address_in_history(context.tab, self.steps)

        async def run() -> str:
            await self.go(context)
            return _whereabouts(context) if context.tab.dialog else ""  # a dialog stops what would say it below

        async def verify() -> str:
            navigation.check_loaded(context.tab)
            return _whereabouts(context)

        return Plan(self.summary(), Intent("navigate", text=url), run, verify=verify)


class GoBack(_Move, tool="go_back", in_skills="acts"):
    """Go back one page."""

    steps = -1


class GoForward(_Move, tool="go_forward", for_model=False, in_skills="acts"):
    steps = 1


class Reload(_Move, tool="reload", for_model=False, in_skills="acts"):
    steps = 0

    def go(self, context: ActionContext) -> Awaitable[None]:
        return navigation.reload(context.tab, context.navigation_seconds)


async def list_tabs(context: ActionContext) -> str:
    lines = []
    for index, tab in enumerate(context.tabs.all):
        title = (await tab.cdp.send("Target.getTargetInfo"))["targetInfo"]["title"]
        lines.append(f"{'*' if tab is context.tab else ' '} {index}: {shorten(title, 80)} ({shorten(tab.url, 200)})")
    return "\n".join(lines)


def _tab_at(context: ActionContext, index: int) -> Tab:
    if index >= len(context.tabs.all):
        raise ActionError(f"There is no tab {index}. The tabs are numbered from 0 to {len(context.tabs.all) - 1}.")
    return context.tabs.all[index]


class GetTabs(Action, tool="get_tabs", effect="read"):
    """List the tabs. The current one has a star."""

    async def run(self, context: ActionContext) -> str:
        return await list_tabs(context)


class SwitchTab(Action, tool="switch_tab", in_skills="acts"):
    """Make the tab with that number the current one."""

    index: int = Field(ge=0)

    async def run(self, context: ActionContext) -> str:
        context.tabs.switch(_tab_at(context, self.index))
        return f"Now in tab {self.index}, at {shorten(context.tab.url, 300)}"


class NewTab(Action, tool="new_tab", effect="read", for_model=False, in_skills="acts"):
    url: Address | None = None

    def parts(self) -> list[Action]:
        return [self, Navigate(url=self.url)] if self.url else [self]

    async def run(self, context: ActionContext) -> str:
        if self.url:
            full_address(self.url, context)  # a bad address should leave no empty tab behind
        await context.tabs.open()
        return f"Opened tab {len(context.tabs.all) - 1}."


class CloseTab(Action, tool="close_tab", effect="read", for_model=False, in_skills="acts"):
    index: int | None = Field(None, ge=0)

    async def run(self, context: ActionContext) -> str:
        tab = context.tab if self.index is None else _tab_at(context, self.index)
        if len(context.tabs.all) == 1:
            await context.tabs.open()
        await tab.page.close()
        return "Closed the tab."


class ChooseFrame(Action, tool="frame", effect="read", for_model=False, in_skills="acts"):
    ref: Ref | None = None

    async def run(self, context: ActionContext) -> str:
        if self.ref is None:
            context.tab.worlds.chosen = None
            return "Now in the main frame."
        frame = await context.find(self.ref)
        context.tab.worlds.chosen = await frame.world.child(frame.handle)
        return "Now in that frame. `frame main` leaves it."


class Resize(Action, tool="resize", in_skills="acts"):
    """Set the viewport's size in pixels."""

    width: int = Field(ge=200, le=4096)
    height: int = Field(ge=200, le=4096)

    async def run(self, context: ActionContext) -> str:
        await context.tab.fix_viewport(self.width, self.height)
        return f"The viewport is {self.width} by {self.height}."


class CloseBrowser(Action, tool="close_browser", effect="state", for_model=False):
    async def run(self, context: ActionContext) -> str:
        await context.browser.close()
        return "Closed the browser. The login state is kept."


class Connect(Action, tool="connect", effect="state", for_model=False):
    port: int = Field(ge=1, le=65535)

    async def run(self, context: ActionContext) -> str:
        if not context.caller.admin:
            raise Blocked("`connect` needs the admin scope.")
        await context.browser.move_to(self.port)
        return f"Connected to the browser on port {self.port}, in a context of this session's own."

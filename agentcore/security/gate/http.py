"""The gate on the wire: every request of the session's browser stops here first."""

import contextlib
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import urlsplit

from agentcore.browser.interception import SAFE_METHODS, OnAnswer, PausedRequest
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import Blocked, Superseded
from agentcore.events import BackgroundWrite
from agentcore.security.gate.activity import GatedAction, PageRecord
from agentcore.security.gate.calls import Call, read_request
from agentcore.security.gate.enforcer import Enforcer, PendingCall, Release
from agentcore.security.gate.leaks import find_leak
from agentcore.security.gate.rules import Rule
from agentcore.security.network.boundaries import OutOfBounds
from agentcore.security.network.sites import endpoint_of, origin_of, same_site, site_of
from agentcore.security.network.workspace_site import WORKSPACE_ORIGIN, serve_workspace
from agentcore.security.watch import Watch
from agentcore.workspace import Workspace

_REMEMBERED_RELEASES = 50
_MOST_NOTED = 500
_ASSET = re.compile(r"\.(m?js|css|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|mp[34]|webm)$")


@dataclass(frozen=True)
class Mock:
    """From `network route`. With neither a body nor `abort`, matching requests go on as usual."""

    pattern: str
    body: str | None = None
    abort: bool = False

    def matches(self, url: str) -> bool:
        glob = self.pattern.replace("[", "[[]").replace("?", "[?]")
        return (
            fnmatchcase(url, glob) or fnmatchcase(url.partition("?")[0], glob) if "*" in glob else self.pattern in url
        )


class HttpGate:
    def __init__(self, watch: Watch, workspace: Workspace) -> None:
        self.writes = Enforcer(watch)
        self.mocks: list[Mock] = []
        self.tabs: Tabs | None = None
        self._watch = watch
        self._workspace = workspace
        self._released: dict[str, Release] = {}
        self._noted: set[Rule] = set()  # the kinds of background write that are on record

    async def handle(self, request: PausedRequest) -> None:
        """A request that is left unanswered, by a refusal or by an error, is aborted by the caller."""
        tabs, act = self.tabs, self._watch.activity.running
        if tabs is None or tabs.closed or not tabs.all:
            return
        try:
            await self._handle(tabs, request)
        except OutOfBounds as error:
            self._watch.out_of_bounds(error)
            if act and (request.method not in SAFE_METHODS or (request.top_level and request.resource == "Document")):
                act.failure = error
        except Blocked as error:
            self.report(error, during_action=act is not None)
        except Superseded:
            pass
        except Exception:
            self.report(Blocked("The gate failed, so the request was not sent."), during_action=act is not None)
            raise

    def report(self, error: Blocked, *, during_action: bool) -> None:
        act = self._watch.activity.running
        if act and during_action:
            act.failure = act.failure or error
        elif len(self._watch.notes) < 10:
            self._watch.notes.append(f"A later request of the page was not sent. {error}")

    async def _handle(self, tabs: Tabs, request: PausedRequest) -> None:
        watch, navigation = self._watch, request.is_navigation
        if origin_of(request.url) == WORKSPACE_ORIGIN:
            return await serve_workspace(request, self._workspace)
        if not (endpoint := endpoint_of(request.url)):
            raise OutOfBounds(f"{urlsplit(request.url).scheme}: addresses are closed to the browser.")
        mock = next((mock for mock in reversed(self.mocks) if mock.matches(request.url)), None)
        if mock and mock.abort:
            return await request.abort()
        if mock and mock.body is not None:
            return await request.fulfil(200, mock.body.encode(), "application/json")
        write = read_request(
            request.method, request.url, request.headers, request.body, partial=request.body_is_partial
        )
        is_read = write.changes_nothing and request.method in SAFE_METHODS
        gated = watch.terms.policy != "open" and not watch.controls.operator
        reports = gated and not navigation and request.method != "GET"
        if reports and (
            request.resource == "CSPViolationReport"
            or watch.terms.telemetry.lists(request.url, beacon=request.resource == "Ping")
        ):
            watch.activity.unasked["telemetry"] += request.method != "OPTIONS"
            return await request.fulfil(204)
        if navigation or not is_read:
            watch.terms.boundaries.check_site(request.url, embedded=is_read and not request.top_level)
            # The egress listener is what enforces this. Here it keeps the page, and spares a pointless question.
            with contextlib.suppress(OSError):
                await watch.terms.boundaries.permitted_addresses(endpoint)
        concern = self._concern(tabs, request, write) if gated and is_read else None
        if is_read and not concern:
            await request.release()
        else:
            await self._pass_or_hold(await self._tab_of(tabs, request), request, write, concern)
        return None

    def _concern(self, tabs: Tabs, request: PausedRequest, write: Call) -> str | None:
        """Why a request that only reads should be shown all the same."""
        watch, act = self._watch, self._watch.activity.act
        if watch.terms.policy == "strict" and self._may_be_the_change(tabs.current, request, write, act):
            return act.risk if act else None
        if not (request.is_navigation and request.top_level) or watch.sign_ins.redirecting:
            return None
        if act and (act.grant_for(request.url) or same_site(request.url, act.cleared_address)):
            return None
        expected = {site_of(tabs.current.url), *(act.linked_sites if act else ())}
        return find_leak(watch, request.url + request.fragment, expected)

    def _may_be_the_change(self, tab: Tab, request: PausedRequest, write: Call, act: GatedAction | None) -> bool:
        """After a risky action, that is any read but a plain asset or one that the page makes anyway."""
        if request.is_navigation:
            return bool(act and act.hold_reads)
        if request.method == "OPTIONS" or (request.resource not in ("XHR", "Fetch") and _ASSET.search(write.path)):
            return False
        page = self._watch.activity.page(tab)
        if act and act.hold_reads:
            return not page.repeats(write)
        page.note_routine(write)
        return False

    async def _tab_of(self, tabs: Tabs, request: PausedRequest) -> Tab:
        if request.top_level and request.resource != "Document":  # a popup that is being adopted this moment
            await tabs.network.changes.until(lambda: tabs.holding_frame(request.frame_id), 1)
        return tabs.holding_frame(request.frame_id) or tabs.current

    async def _pass_or_hold(self, tab: Tab, request: PausedRequest, write: Call, concern: str | None) -> None:
        activity, navigation = self._watch.activity, request.is_navigation
        page = activity.page(tab) if navigation else activity.sender(tab, request.headers)
        if not navigation and request.frame_id not in tab.frame_ids:
            page = activity.left_behind(tab, request.url) or page
        act = activity.act
        if act and act.intent.target and act.intent.target.form:
            write.note_submit_button(act.intent.target.form.submit_names)
        if not (concern or navigation) and (kind := self._unasked_kind(tab, request, write, page)):
            activity.unasked[kind] += 1
            await request.release(None if kind == "query" else self._noting_the_first(write, kind))
            return
        continues = self._released.get(request.redirected_from or "")
        freezes_page = navigation and (request.frame_id == tab.id or request.resource != "Document")
        held = PendingCall(write, tab, page, act, self._watch.controls.operator, freezes_page, concern, continues)
        release = self._released[request.id] = await self.writes.clear(held)
        if len(self._released) > _REMEMBERED_RELEASES:
            del self._released[next(iter(self._released))]
        if not await request.release(partial(self.writes.note_answer, release)):
            await self.writes.page_gave_up(held, release)

    def _noting_the_first(self, write: Call, kind: str) -> OnAnswer | None:
        """A page can send heartbeats for as long as it is open, and each would be a row."""
        watch, rule = self._watch, Rule.covering(write)
        if rule in self._noted or len(self._noted) >= _MOST_NOTED:
            return None
        self._noted.add(rule)

        async def note(status: int | None, failure: str) -> None:
            url = watch.cards.address(write.url)
            with contextlib.suppress(Superseded):
                await watch.record(
                    BackgroundWrite(method=write.method, url=url, kind=kind, status=status, failure=failure)
                )

        return note

    def _unasked_kind(self, tab: Tab, request: PausedRequest, write: Call, page: PageRecord) -> str | None:
        watch, activity = self._watch, self._watch.activity
        # Text that the agent typed can parse as a query too, in a field that happens to be called so.
        if write.graphql == "query" and not any(activity.entered.is_one(value) for value in write.graphql_sources):
            return "query"
        # What an operator or a risky action sends is passed over only if it is the very same again.
        watched = (watch.controls.operator and page.acted_on) or (activity.act and activity.act.hold_reads)
        if watched and not page.repeats(write):
            return None
        if watch.sign_ins.refreshes_token(write, page.url) and not activity.carries_entered(write, page):
            return "token refresh"
        if not activity.is_background(write, page, request.headers.get("origin", "")):
            return None
        if not (shown := activity.page(tab)).acted_on:  # after a reload, either document may be the sender
            shown.note_routine(write)
        return "background"

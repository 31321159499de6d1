"""The gate's adapter for HTTP: every request of the session's browser stops here first."""

import contextlib
import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from time import monotonic, time
from urllib.parse import urlsplit

from agentcore.browser.chromium import bodies
from agentcore.browser.chromium.paused import OnAnswer, PausedRequest, PausedResponse
from agentcore.browser.pdf.viewer import PdfViewer
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import Blocked, Superseded
from agentcore.methods import SAFE_METHODS
from agentcore.security.event_log import EventLog
from agentcore.security.gate.calls import Call
from agentcore.security.gate.enforcer import Enforcer, clearance_of
from agentcore.security.gate.fresh_codes import Wire
from agentcore.security.gate.leaks import find_leak
from agentcore.security.gate.pending import Clearance, PendingCall
from agentcore.security.gate.protocols.body import LARGEST_PARSED_BODY
from agentcore.security.gate.protocols.decode import read_request
from agentcore.security.gate.rules import Rule
from agentcore.security.gate.state import GateState
from agentcore.security.gate.verdicts import Deny, Pass
from agentcore.security.network.boundaries import OutOfBounds
from agentcore.security.network.egress import Egress
from agentcore.security.network.failures import Unreachable
from agentcore.security.network.sites import Endpoint, endpoint_of, origin_of, same_site, site_of
from agentcore.security.network.workspace_site import WORKSPACE_ORIGIN, serve_workspace
from agentcore.workspace import Workspace

_REMEMBERED_CLEARANCES = 200
# A stand-in script could send anything as the page's own traffic.
_NO_MOCKS = "Two people must agree to changes here, so `network route` may not stand in for an answer."
_FETCHES = ("XHR", "Fetch")
_ASSET = re.compile(r"\.(m?js|css|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|mp[34]|webm)$")


@dataclass(frozen=True)
class Mock:
    """A stand-in answer from `network route`. With neither a body nor `abort`, requests go on as usual."""

    pattern: str
    body: str | None = None
    abort: bool = False

    def matches(self, url: str) -> bool:
        if "*" not in self.pattern:
            return self.pattern in url
        glob = self.pattern.replace("[", "[[]").replace("?", "[?]")
        return fnmatchcase(url, glob) or fnmatchcase(url.partition("?")[0], glob)


def _wire_of(request: PausedRequest) -> Wire:
    return Wire(request.url, request.body, request.headers)


def _decode(request: PausedRequest, wire: Wire) -> Call:
    return read_request(request.method, wire.url, wire.headers, wire.data, partial=request.body_is_partial)


class HttpGate:
    def __init__(
        self, state: GateState, log: EventLog, enforcer: Enforcer, workspace: Workspace, egress: Egress
    ) -> None:
        self.mocks: list[Mock] = []
        self.tabs: Tabs | None = None
        self.pdfs: PdfViewer  # of those tabs
        self._state = state
        self._log = log
        self._enforcer = enforcer
        self._workspace = workspace
        self._egress = egress
        self._cleared: dict[str, Clearance] = {}  # by request, for its redirects

    async def handle(self, request: PausedRequest) -> None:
        """Release, answer or refuse a request. The caller aborts one that is left unanswered, also by an error."""
        tabs, action = self.tabs, self._state.activity.running
        if tabs is None or tabs.closed or not tabs.all:
            return
        try:
            await self._handle(tabs, request)
        except OutOfBounds as error:
            self._log.out_of_bounds(error)
            is_page = request.top_level and request.resource == "Document"
            if action and (request.method not in SAFE_METHODS or is_page):
                action.failure = error
        except Blocked as error:
            self._enforcer.report(None, error)
        except Superseded:
            pass
        except Exception as error:
            self._enforcer.report(None, error)
            raise

    async def _handle(self, tabs: Tabs, request: PausedRequest) -> None:
        if refusal := bodies.refusal_of(request.body):
            raise Blocked(refusal)
        if len(request.body) > LARGEST_PARSED_BODY:
            tabs.network.hold_ended = monotonic()  # the time that it took to get here was not the site's
        if await self.pdfs.serve(request):
            return None
        if origin_of(request.url) == WORKSPACE_ORIGIN:
            return await serve_workspace(request, self._workspace, self.pdfs)
        if not (endpoint := endpoint_of(request.url)):
            raise OutOfBounds(f"{urlsplit(request.url).scheme}: addresses are closed to the browser.")
        mock = next((mock for mock in reversed(self.mocks) if mock.matches(request.url)), None)
        if mock and mock.abort:
            return await request.abort()
        if mock and mock.body is not None:
            if self._state.required_at(request.url, (tabs.holding_frame(request.frame_id) or tabs.current).url):
                raise OutOfBounds(_NO_MOCKS)
            return await request.fulfil(200, mock.body.encode(), "application/json")
        call = replace(_decode(request, _wire_of(request)), sent_at=time())
        if call.is_safe and not request.is_navigation and not self._may_matter(tabs, request, call):
            await request.release()
            return None
        return await self._judge(await self._pending(tabs, request, call), request, endpoint)

    def _may_matter(self, tabs: Tabs, request: PausedRequest, call: Call) -> bool:
        """Whether a GET, HEAD or OPTIONS is worth the policy's time. Most are a page's pictures and scripts."""
        activity = self._state.activity
        if request.method == "OPTIONS":
            return self._is_telemetry(request)
        is_asset = request.resource in ("Stylesheet", "Font") or _ASSET.search(call.path)
        if is_asset and request.resource not in _FETCHES:
            return False
        if activity.risky or (request.resource in _FETCHES and activity.running):
            return not self._state.policy.telemetry.lists(request.url, beacon=False)
        tab = tabs.holding_frame(request.frame_id) or tabs.current
        self._state.vault.words.note_request(call.fields, is_write=False)
        if not activity.causes(page := activity.page(tab), navigation=False) or not page.acted_on:
            page.background.add(call, monotonic())
        return False

    def _is_telemetry(self, request: PausedRequest) -> bool:
        if request.is_navigation or request.method == "GET":
            return False
        is_report = request.resource == "CSPViolationReport"
        return is_report or self._state.policy.telemetry.lists(request.url, beacon=request.resource == "Ping")

    async def _pending(self, tabs: Tabs, request: PausedRequest, call: Call) -> PendingCall:
        activity, navigation = self._state.activity, request.is_navigation
        tab = await self._tab_of(tabs, request)
        page = activity.page(tab) if navigation else activity.sender(tab, request.headers)
        if not navigation and request.frame_id not in tab.frame_ids:
            page = activity.left_behind(tab, request.url) or page
        origin = request.headers.get("origin", "")
        return PendingCall(
            self._state.codes.with_labels(call, _wire_of(request), page, partial(_decode, request)),
            tab,
            page,
            data=request.body,
            is_partial=request.body_is_partial,
            navigation=navigation,
            in_frame=navigation and not request.top_level and request.resource == "Document",
            freezes_page=navigation and (request.frame_id == tab.id or request.resource != "Document"),
            from_other_site=bool(origin_of(origin)) and not same_site(origin, page.url),
            sent_from=origin_of(origin),
            is_telemetry=self._is_telemetry(request),
            leak=self._leak(tabs, request) if call.is_safe else None,
            redirect_of=self._cleared.get(request.redirected_from or ""),
        )

    async def _tab_of(self, tabs: Tabs, request: PausedRequest) -> Tab:
        if request.top_level and request.resource != "Document":  # a popup that is being adopted this moment
            await tabs.network.changes.until(lambda: tabs.holding_frame(request.frame_id), 1)
        return tabs.holding_frame(request.frame_id) or tabs.current

    def _leak(self, tabs: Tabs, request: PausedRequest) -> str | None:
        state, action = self._state, self._state.activity.latest
        if not (request.is_navigation and request.top_level) or state.sign_ins.redirecting:
            return None
        if action and same_site(request.url, action.cleared_address):
            return None
        if action and action.ended is None and action.consent_for(request.url):
            return None
        expected = {site_of(tabs.current.url), *(action.linked_sites if action else ())}
        return find_leak(state, request.url + request.fragment, expected)

    async def _judge(self, pending: PendingCall, request: PausedRequest, endpoint: Endpoint) -> None:
        state, enforcer, call = self._state, self._enforcer, pending.call
        verdict = enforcer.first_verdict(pending)
        if verdict == Deny("telemetry"):
            state.activity.unasked["telemetry"] += request.method != "OPTIONS"
            return await request.fulfil(204)
        if pending.navigation or not call.is_safe:
            state.boundaries.check_site(request.url, embedded=call.is_safe and not request.top_level)
            # The egress listener is what enforces this. Here it keeps the page, and spares a pointless question.
            with contextlib.suppress(OSError), enforcer.groups.expecting(pending):
                await state.boundaries.permitted_addresses(endpoint)
        try:
            if isinstance(verdict, Pass):
                clearance = enforcer.let_pass(pending, verdict)
            else:
                clearance = await clearance_of(enforcer.hold(pending))
        except Blocked as refusal:
            return enforcer.report(pending, refusal)
        if not (wire := await state.codes.renewed(_wire_of(request), pending, clearance)):
            return await enforcer.note_code_expired(pending, clearance)
        request.alter(wire.url, wire.data, wire.headers)
        if passed_on := clearance if clearance.write_id or clearance.code == "known_read" else pending.redirect_of:
            self._cleared[request.id] = passed_on
            if len(self._cleared) > _REMEMBERED_CLEARANCES:
                del self._cleared[next(iter(self._cleared))]
        if pending.freezes_page:
            pending.page.left_at = monotonic()
        on_response = partial(self._show, request) if request.is_to_be_shown else None
        if not await request.release(self._on_answer(pending, clearance, request.url), on_response):
            await enforcer.note_not_sent(pending, clearance, "The page had given up on it.")
        return None

    async def _show(self, request: PausedRequest, response: PausedResponse) -> None:
        """Choose what a tab or a frame shows: the error page for the real cause, our PDF viewer, or the response."""
        if cause := self._cause_of(response.error, request.url):
            await response.fail(cause.reason)
        else:
            await self.pdfs.take(request, response)

    def _cause_of(self, error: str, url: str) -> Unreachable | None:
        return self._egress.failure_of(url) if error not in ("", "Aborted") else None

    def _on_answer(self, pending: PendingCall, clearance: Clearance, url: str) -> OnAnswer | None:
        recorder = self._enforcer.recorder
        if clearance.write_id:
            return lambda status, error: recorder.answer(clearance, status, str(self._cause_of(error, url) or error))
        if clearance.code in ("background", "token_refresh") and recorder.is_first(Rule.covering(pending.call)):
            return partial(recorder.background, pending, clearance.code)
        return None

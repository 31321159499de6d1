"""The gate's adapter for WebSockets, whose messages DevTools cannot pause."""

import asyncio
import contextlib
from dataclasses import replace
from time import time

from playwright.async_api import WebSocketRoute

from agentcore.browser.socket_wait import SocketWait
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import Blocked, Superseded
from agentcore.security.event_log import EventLog
from agentcore.security.gate.enforcer import Enforcer, clearance_of
from agentcore.security.gate.fresh_codes import Wire
from agentcore.security.gate.pending import Clearance, PendingCall
from agentcore.security.gate.protocols.answers import read_answer
from agentcore.security.gate.protocols.decode import read_message
from agentcore.security.gate.rules import Rule
from agentcore.security.gate.state import GateState
from agentcore.security.gate.verdicts import Pass

Message = str | bytes
Turn = asyncio.Task[bool]  # a message's turn to leave, which tells whether it went


def _as_bytes(message: Message) -> bytes:
    return message if isinstance(message, bytes) else message.encode(errors="replace")


class SocketGate:
    """One socket. Its messages leave in the order in which the page sent them, and only housekeeping overtakes."""

    def __init__(
        self, state: GateState, log: EventLog, enforcer: Enforcer, tabs: Tabs, page_side: WebSocketRoute
    ) -> None:
        self._state = state
        self._background = log.background
        self._enforcer = enforcer
        self._tabs = tabs
        self._opened_in = tabs.current  # most likely: Playwright does not say
        self._page_side = page_side
        self._server_side = page_side.connect_to_server()
        self._wait = SocketWait(tabs.network, tabs.current)
        self._last: Turn | None = None  # the latest message's
        self._unanswered: list[Clearance] = []
        self._is_closed = False
        self._was_pinged = False
        page_side.on_message(self._from_page)
        page_side.on_close(self._closed_by_page)
        self._server_side.on_message(self._from_server)
        self._server_side.on_close(self._closed_by_server)

    def _sender(self) -> Tab:
        """Choose the tab that sent a message: of those that may own the socket, one that the agent has worked in."""
        tabs = [tab for tab in (self._opened_in, self._tabs.current) if tab in self._tabs.all] or [self._opened_in]
        return next((tab for tab in tabs if self._state.activity.page(tab).acted_on), tabs[0])

    def _from_page(self, message: Message) -> None:
        tab, url, data = self._sender(), self._page_side.url, _as_bytes(message)
        call, page = replace(read_message(url, data), sent_at=time()), self._state.activity.page(tab)
        wire = Wire("", data)
        call = self._state.codes.with_labels(call, wire, page, lambda other: read_message(url, other.data))
        answers_ping = self._was_pinged and data == b"3"
        self._was_pinged &= not answers_ping
        pending = PendingCall(call, tab, page, data, answers_ping=answers_ping)
        verdict = self._enforcer.first_verdict(pending)
        if verdict == Pass("housekeeping"):
            self._server_side.send(message)
            return
        clearance: Clearance | asyncio.Task[Clearance]
        try:
            if isinstance(verdict, Pass):
                clearance = self._enforcer.let_pass(pending, verdict)
            else:
                self._state.boundaries.check_site(url)
                clearance = self._enforcer.hold(pending)
        except Blocked as refusal:
            self._enforcer.report(pending, refusal)
        else:
            self._last = self._background.spawn(self._forward(message, pending, clearance, self._ahead))

    @property
    def _ahead(self) -> Turn | None:
        return self._last if self._last and not self._last.done() else None

    async def _forward(
        self, message: Message, pending: PendingCall, clearance: Clearance | asyncio.Task[Clearance], ahead: Turn | None
    ) -> bool:
        """Send the message once it is cleared and the one ahead of it has gone. Returns whether it went."""
        with contextlib.ExitStack() as holding:
            if not isinstance(clearance, Clearance):
                holding.enter_context(self._tabs.network.hold())  # until its answer is being waited for
                try:
                    clearance = await clearance_of(clearance)
                except Exception as error:
                    self._enforcer.report(pending, error)
                    if isinstance(error, Blocked | Superseded):
                        return False
                    raise
            if clearance.code == "housekeeping":
                self._server_side.send(message)
                return ahead is None or await ahead
            follows_denied = ahead is not None and not await ahead
            if self._is_closed or follows_denied:
                why = "Its socket had closed." if self._is_closed else "The message before it was not sent."
                await self._enforcer.note_not_sent(pending, clearance, why)
                return False
            if not (wire := await self._state.codes.renewed(Wire("", pending.data), pending, clearance)):
                await self._enforcer.note_code_expired(pending, clearance)
                return False
            if wire.data != pending.data:
                message = wire.data if isinstance(message, bytes) else wire.data.decode()
            self._server_side.send(message)
            self._note_sent(pending, clearance)
            return True

    def _note_sent(self, pending: PendingCall, clearance: Clearance) -> None:
        recorder, action = self._enforcer.recorder, pending.action
        if clearance.write_id:
            self._unanswered.append(clearance)
        elif clearance.code == "background" and recorder.is_first(Rule.covering(pending.call)):
            self._background.spawn(recorder.background(pending, clearance.code, None, ""))
        if pending.page_was_untouched or (action and clearance.code != "background"):
            self._wait.sent(action and action.use, is_typing=bool(action and action.cause.use.is_typing))

    def _from_server(self, message: Message) -> None:
        self._page_side.send(message)
        self._was_pinged |= message == "2"
        if (answer := read_answer(_as_bytes(message), self._page_side.url)) == "housekeeping":
            return
        self._wait.heard(working={"working": True, "finished": False}.get(answer))
        answered, self._unanswered = self._unanswered, []
        for clearance in answered:
            self._background.spawn(self._enforcer.recorder.reply(clearance))

    def _closed_by_page(self, code: int | None, reason: str | None) -> None:
        """Close the server's side, after what the page sent before it closed the socket."""

        async def close(ahead: Turn | None) -> None:
            if ahead:
                await asyncio.wait([ahead])
            await self._server_side.close(code=code, reason=reason)

        self._background.spawn(close(self._ahead))

    def _closed_by_server(self, code: int | None, reason: str | None) -> None:
        self._is_closed = True
        self._wait.closed()
        self._background.spawn(self._page_side.close(code=code, reason=reason))

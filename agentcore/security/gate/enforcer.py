"""Carries out the policy's verdicts: it holds, asks, records, spends and learns."""

import asyncio
from collections.abc import Callable
from itertools import takewhile
from time import monotonic

from agentcore.aio import Background
from agentcore.controls import Controls
from agentcore.errors import Blocked
from agentcore.security.event_log import EventLog
from agentcore.security.gate.approver import Approver
from agentcore.security.gate.coverage import shares_address_with_permit
from agentcore.security.gate.edits import forget_edits
from agentcore.security.gate.fresh_codes import EXPIRED
from agentcore.security.gate.group_decider import GroupDecider
from agentcore.security.gate.groups import MOST_CALLS, TOO_MANY, Groups
from agentcore.security.gate.observer import Observer
from agentcore.security.gate.pending import Clearance, PendingCall
from agentcore.security.gate.policy import decide
from agentcore.security.gate.questions import signs_in
from agentcore.security.gate.recorder import Recorder
from agentcore.security.gate.state import GateState
from agentcore.security.gate.verdicts import Ask, Deny, Pass, Release, Review, Verdict, goes_with_others

_MOST_HELD = 20 * MOST_CALLS
_MOST_NOTES = 10
_NOT_ALONE = " The action had other requests too, so see whether it worked before you repeat it."
_DENIALS = {
    "read_only": "This session is read-only, so {call} was not sent.",
    "denied_before": "The page repeated a request that was denied.",
    "denied_input": "The page still held denied input, so {call} was not sent.",
    "too_many": TOO_MANY,
    "page_left": "The page was left before {call} was decided on.",
}


class _Overtaken(Blocked):
    """The call waited behind a form that was sent. That is no failure of the action."""


class Enforcer:
    def __init__(self, state: GateState, log: EventLog, controls: Controls, approver: Approver) -> None:
        self.recorder = Recorder(log, state)
        self.on_denied_input: Callable[[], object] = lambda: None  # told when a page is due to be loaded again
        self._state = state
        self._log = log
        self._observer = Observer(state, controls)
        self._deciding = Background(Exception)  # `clearance_of` hands every failure to its caller
        self._held: list[PendingCall] = []  # in the order of their arrival
        self._approver = approver
        decider = GroupDecider(state, self._observer, approver, self.recorder, self._after_earlier)
        self.groups = Groups(decider.settle, self._held, self._deciding)

    def first_verdict(self, pending: PendingCall) -> Verdict:
        """Decide on a call as it arrives. A pass is final, since all that is looked up later can only allow more."""
        self._observer.note_arrival(pending)
        return decide(self._observer.facts(pending))

    def let_pass(self, pending: PendingCall, verdict: Pass) -> Clearance:
        """Clear a call that is no write. The page's own traffic is remembered, so that its repeats are known."""
        activity, call = self._state.activity, pending.call
        is_pages_own = not pending.navigation and (pending.page_was_untouched or not pending.action)
        if verdict.code not in ("read", "housekeeping"):
            activity.unasked[verdict.code.replace("_", " ")] += 1
        if verdict.code == "background" or (verdict.code == "read" and is_pages_own):
            pending.page.background.add(call, pending.arrived)
            shown = activity.page(pending.tab)
            if shown is not pending.page and not shown.acted_on:  # after a reload, either document may be the sender
                shown.background.add(call, pending.arrived)
        return Clearance(call.url, verdict.code, met=pending.required)

    def hold(self, pending: PendingCall) -> asyncio.Task[Clearance]:
        """Hold the call from this moment, and start deciding on it. Await the task with `clearance_of`."""
        holding = pending.tab.network.hold(navigation=pending.freezes_page)
        holding.__enter__()
        self._held.append(pending)
        deciding = self._deciding.spawn(self._decide(pending))

        def end(_: object) -> None:
            if deciding.cancelled() or deciding.exception():
                self._note_unsent(pending)
                if pending.charged:
                    unsent = self.recorder.answer(pending.charged, None, "It was withdrawn.", sent=False)
                    self._log.background.spawn(unsent)
            self._held.remove(pending)
            pending.looked_at.set()
            pending.decided.set()
            holding.__exit__(None, None, None)

        deciding.add_done_callback(end)
        return deciding

    async def withdraw(self, why: str = "") -> None:
        """Deny everything that is held."""
        self._observer.redos.clear()
        if action := self._state.activity.latest:
            action.grant = None
        await self._deciding.close(why)

    async def note_not_sent(self, pending: PendingCall, clearance: Clearance, why: str) -> None:
        """Record that a cleared call never left, because its page or socket had given up on it."""
        if not clearance.write_id:
            return
        if pending.action and clearance.sent in pending.action.sent:
            pending.action.sent.remove(clearance.sent)
        note = f"{self._in_words(pending)} was not sent. {why}"
        if clearance.consent and not pending.call.unreadable:
            deadline = monotonic() + self._state.config.approval_timeout_seconds
            self._observer.redos[pending.call.content] = clearance.consent, deadline
            is_alone = not self._has_other_writes(pending)
            note += " Repeat the action: the approval covers one redo." if is_alone else _NOT_ALONE
        self._log.notes.append(note)
        await self.recorder.answer(clearance, None, why, sent=False)

    async def note_code_expired(self, pending: PendingCall, clearance: Clearance) -> None:
        """Record that an approved call stays, because the one-time code that it seems to hide is stale."""
        if pending.action and clearance.sent in pending.action.sent:
            pending.action.sent.remove(clearance.sent)
        self.report(pending, Blocked(f"{self._in_words(pending)} was not sent. {EXPIRED}"))
        await self.recorder.answer(clearance, None, EXPIRED, sent=False)

    def _has_other_writes(self, pending: PendingCall) -> bool:
        """Whether the call's action has sent or still holds another, such as the save that a draft's request led to."""
        action, others = pending.action, [each for each in self._held if each is not pending]
        return bool(action and (action.sent or any(each.action is action for each in others)))

    def report(self, pending: PendingCall | None, error: BaseException | None) -> None:
        """Fail the action that a refused call came of, if that is still running. Otherwise leave a note."""
        running = self._state.activity.running
        if not isinstance(error, Blocked):
            error = Blocked("The gate failed, so the request was not sent.")
        is_its_own = pending is None or (pending.action is running or (pending.navigation and not pending.action))
        if running and is_its_own and not isinstance(error, _Overtaken):
            running.failure = running.failure or error
        elif len(self._log.notes) < _MOST_NOTES:
            self._log.notes.append(f"A later request of the page was not sent. {error}")

    async def _decide(self, pending: PendingCall) -> Clearance:
        if len(self._held) > _MOST_HELD:
            raise Blocked("Too many requests are waiting for a decision.")
        await self._observer.look_closer(pending)
        pending.looked_at.set()
        verdict = decide(self._observer.facts(pending))
        if not _waits_for_others(verdict) and verdict != Pass("housekeeping") and await self._after_earlier(pending):
            verdict = decide(self._observer.facts(pending))
        if isinstance(verdict, Ask) and pending.action:
            self._approver.prepare_picture(pending.action)
        if _waits_for_others(verdict):
            verdict = await self.groups.verdict_for(pending, apart=verdict == Review("link"))
            if await self._after_earlier(pending) and pending.page.holds_denied_input:
                verdict = Deny("denied_input")
        match verdict:
            case Pass():
                return await self._pass(pending, verdict)
            case Release():
                return await self._release(pending, verdict)
            case Deny():
                await self.recorder.verdict(pending, verdict)
                earlier = pending.action.denial if pending.action and verdict.code == "denied_before" else None
                refusal = _Overtaken if verdict.code == "page_left" else Blocked
                raise earlier or refusal(_DENIALS[verdict.code].format(call=self._in_words(pending)))
        raise AssertionError(f"{verdict} settles nothing")

    async def _after_earlier(self, *calls: PendingCall) -> bool:
        """Wait for earlier calls to these pages' addresses, whose input they may carry. Returns whether any were."""
        places = {(each.page, each.call.address("")) for each in calls}
        before = takewhile(lambda each: each not in calls, self._held)
        earlier = [each for each in before if (each.page, each.call.address("")) in places]
        for each in earlier:
            await each.decided.wait()
        return bool(earlier)

    async def _pass(self, pending: PendingCall, verdict: Pass) -> Clearance:
        activity = self._state.activity
        if verdict.code == "known_read":
            await self.recorder.verdict(pending, verdict)
            if verdict.permit and verdict.permit.control is None:
                pending.page.background.add(pending.call, pending.arrived)
            elif pending.action and pending.action.use:
                activity.note_read_by(pending.action.use)
            if pending.navigation:
                activity.watch_reads_after(None)
        return self.let_pass(pending, verdict)

    async def _release(self, pending: PendingCall, verdict: Release) -> Clearance:
        state, call, action = self._state, pending.call, pending.action
        if verdict.code == "redo" and not self._observer.redos.pop(call.content, None):
            raise Blocked("The approval covered one redo, so a second one was not sent.")
        if verdict.code == "sign_in":
            state.sign_ins.continue_with(call)
        is_granted_sign_in = verdict.code == "approved_action" and signs_in(state, pending)
        if is_granted_sign_in and verdict.consent and not state.sign_ins.is_under_way(call.url):
            state.sign_ins.begin(call.url, verdict.consent, call)
        clearance = pending.charged or await self.recorder.release(pending, verdict)
        if action and clearance.sent:
            action.sent.append(clearance.sent)
        if action and action.ended is not None and not pending.operator and len(self._log.notes) < _MOST_NOTES:
            self._log.notes.append(f"The page has now sent {self._in_words(pending)}, after: {action.summary}.")
        if verdict.code != "model_read":
            await self._note_write(pending)
        return clearance

    async def _note_write(self, pending: PendingCall) -> None:
        """Update the state after a write. A page's own, such as a heartbeat, counts only if it carries input."""
        activity = self._state.activity
        self._remember_address(pending)
        if pending.action:
            pending.action.covered = True
            pending.page.background.note_write(pending.call)
        if (pending.action or pending.navigation) and pending.risky is activity.risky:
            activity.watch_reads_after(None)
        if pending.action or pending.carried or pending.operator:
            activity.note_sent(pending.carried)
            pending.page.worked_by_hand &= not pending.page_was_worked_by_hand
            activity.remember_edits(pending.page)
            await forget_edits(pending.page, pending.edits)

    def _note_unsent(self, pending: PendingCall) -> None:
        """Make sure that a call which was denied or withdrawn cannot go later in another way."""
        activity, call, page = self._state.activity, pending.call, pending.page
        if pending.action and pending.action is activity.risky and (pending.navigation or not call.is_safe):
            pending.action.change_was_refused = True
        self._remember_address(pending)
        if pending.navigation or call.is_safe or not page.acted_on or page.holds_denied_input:
            return
        # Some frameworks send every widget's state with each call, so the denied value would travel with a read.
        if call.is_message or shares_address_with_permit(self._observer.facts(pending)):
            page.holds_denied_input = True
            self.on_denied_input()

    def _remember_address(self, pending: PendingCall) -> None:
        """Mark the address of a held GET as risky, since opening or reloading it would make the change."""
        if pending.call.is_safe and not pending.leak:
            links = self._state.activity.risky_links
            links.setdefault(pending.call.url, "An earlier request to this address was held.")

    def _in_words(self, pending: PendingCall) -> str:
        return f"{pending.call.method} {self._state.cards.address(pending.call.url)}"


def _waits_for_others(verdict: Verdict) -> bool:
    """Whether the call's fate depends on those that its action sends with it."""
    return isinstance(verdict, Review | Ask) or goes_with_others(verdict)


async def clearance_of(deciding: asyncio.Task[Clearance]) -> Clearance:
    """Wait for the clearance of a held call. Any error means that it must not be sent."""
    try:
        await asyncio.wait([deciding])
    finally:
        deciding.cancel()
    try:
        return deciding.result()
    except asyncio.CancelledError as withdrawal:
        raise Blocked(f"The request was withdrawn, and was not sent. {withdrawal}".strip()) from None

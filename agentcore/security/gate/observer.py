"""Gathers the facts about a call from the session's state and from the page."""

import contextlib
from dataclasses import replace
from time import monotonic

from agentcore.browser.reading.facts import Timer
from agentcore.controls import Controls
from agentcore.errors import ActionError
from agentcore.security.gate.activity import CAUSE_SECONDS
from agentcore.security.gate.allowances.matching import Charge, Miss, fit
from agentcore.security.gate.allowances.reading import Reading, Surroundings, read
from agentcore.security.gate.edits import read_page
from agentcore.security.gate.facts import CallFacts, Consent
from agentcore.security.gate.pending import PendingCall
from agentcore.security.gate.quorum import Quorum
from agentcore.security.gate.risk import risky_address
from agentcore.security.gate.state import GateState
from agentcore.security.network.sites import origin_of, same_site

_TRANSIT_SECONDS = 0.5  # from a page's sending to our hearing of it, at most
_SLOW_DEBOUNCE_SECONDS = 1


class Observer:
    def __init__(self, state: GateState, controls: Controls) -> None:
        self._state = state
        self._controls = controls
        self.redos: dict[tuple[object, ...], tuple[Consent, float]] = {}  # by content, each with its deadline

    def note_arrival(self, pending: PendingCall) -> None:
        """Note what cannot be told later: which actions are recent, and who holds the controls."""
        self._state.typed_by_hand.pass_on()
        activity, page = self._state.activity, pending.page
        pending.operator, pending.page_was_untouched = self._controls.operator or "", not page.acted_on
        pending.latest_step, pending.page_was_worked_by_hand = activity.step, page.worked_by_hand
        if pending.call.housekeeping:
            return
        self._state.vault.words.note_request(
            pending.call.fields, is_write=pending.navigation or not pending.call.is_safe
        )
        pending.actions = [
            action
            for action in activity.causes(page, navigation=pending.navigation)
            if pending.navigation or action.intent.verb != "navigate" or _stays_on_page(action.intent.text, page.url)
        ]
        pending.action = pending.actions[-1] if pending.actions else None
        if (action := pending.action) and action.reviews_left > 0 and not action.covered:
            # What typing fetches is suggestions, but a choice in a list may lead to another page.
            pending.follows_click = pending.navigation or action.intent.verb != "enter"
            pending.opinion = "pending" if pending.follows_click else "none"
        pending.risky, pending.carried = activity.risky, activity.carried_by(pending.call, page)
        if (latest := activity.latest) and latest.intent.target and latest.intent.target.form:
            pending.call = pending.call.with_submit_button(latest.intent.target.form.submit_names)

    async def look_closer(self, pending: PendingCall) -> None:
        """Look up the edits, timers and permits that a call depends on if it does not pass at once."""
        page, tab = pending.page, pending.tab
        if pending.actions and not (page.edits or pending.freezes_page or tab.network.holding_navigation):
            with contextlib.suppress(ActionError):
                page.edits[await tab.guard(tab.main(), unless_leaving=tab.cdp)] = []
        timers = await read_page(page, pending.call.url, pending.data, monotonic() - pending.arrived + _TRANSIT_SECONDS)
        pending.edits = dict(page.edits)
        _attribute(pending, timers)
        await self.load_permits(pending)
        if await self._state.security_model():
            pending.opinion = "pending"

    async def load_permits(self, pending: PendingCall) -> None:
        origins = {origin_of(pending.page.url), *(action.use.origin for action in pending.actions if action.use)}
        stored = await self._state.permits(origins, self._required(pending))
        of_page = await self._state.rules_of(pending.page, pending.required)
        pending.permits = replace(stored, rules=(*stored.rules, *of_page))
        pending.lines = await self._state.allowances()

    def _required(self, pending: PendingCall) -> Quorum:
        if self._state.requirements:
            pending.required = max(pending.required, self._state.required_at(*pending.places))
        return pending.required

    def _comes_from_outside(self, pending: PendingCall) -> bool:
        """Whether a page that one person may work in sends to a host of its site where two must agree."""
        return bool(pending.required) and self._state.required_at(pending.sent_from or pending.page.url) < (
            self._state.required_at(pending.call.url)
        )

    def _opens_change_by_hand(self, pending: PendingCall) -> bool:
        """Whether a person opens an address that would be risky for the agent. The address bar makes no action."""
        if not (pending.required and pending.operator and pending.navigation):
            return False
        return risky_address(pending.call.url) or pending.call.url in self._state.activity.risky_links

    def facts(self, pending: PendingCall) -> CallFacts:
        state, call, page, action = self._state, pending.call, pending.page, pending.action
        activity, sign_ins = state.activity, state.sign_ins
        place = pending.actions.index(action) if action else 0
        others = [each.cause for each in pending.actions] if action else []
        redo, deadline = self.redos.get(call.content, (None, 0.0))
        hop, required = pending.redirect_of, self._required(pending)
        is_foreign = pending.from_other_site or self._comes_from_outside(pending)
        return CallFacts(
            policy=state.policy.name,
            call=call,
            origin=origin_of(page.url),
            navigation=pending.navigation,
            in_frame=pending.in_frame,
            operator=pending.operator,
            required=required,
            cause=action.cause if action else None,
            earlier=tuple(others[:place]),
            later=tuple(others[place + 1 :]),
            sender=pending.sender,
            carries_entered=activity.entered.in_fields(call.fields),
            carried=tuple(pending.carried),
            page_is_untouched=pending.page_was_untouched,
            within_site=same_site(call.url, page.url) and not is_foreign,
            likeness=page.background.likeness(call),
            page_holds_denied_input=page.holds_denied_input,
            denied_before=self._was_denied(pending),
            follows_risk=pending.risky is not None or self._opens_change_by_hand(pending),
            follows_click=pending.follows_click,
            answers_ping=pending.answers_ping,
            leaks=pending.leak is not None,
            is_telemetry=pending.is_telemetry,
            query_was_typed=any(map(activity.entered.is_one, call.graphql_sources)),
            refreshes_token=sign_ins.refreshes_token(call, page.url),
            carries_credentials=bool(sign_ins.credentials_in(call)),
            page_has_injection=bool(page.injection),
            to_write_origin=state.policy.allows_writes_to(call.url),
            in_ruled_step=bool(action and action.ruled),
            is_redirect_of_allowed=hop is not None,
            redirect_met=hop.met if hop else Quorum.ONE,
            redirect=hop.consent if hop and same_site(hop.url, call.url) else None,
            redo=redo if monotonic() < deadline else None,
            grant=action.consent_for(call.url) if action else None,
            sign_in=sign_ins.consent_for(call, action.intent.target if action else None),
            permits=pending.permits,
            allowance=self._allowance_for(pending),
            opinion=pending.opinion,
        )

    def _allowance_for(self, pending: PendingCall) -> Charge | Miss | None:
        if not (lines := [each for each in pending.lines if each.line.is_for(pending.call.url)]):
            return None
        if pending.is_by_hand:  # a limit of "as the page has it" could not be checked
            return Miss(lines[0].outside("by_hand"), any(each.outranks_rules for each in lines))
        lines.sort(key=lambda each: each.backing.quorum < pending.required)  # one that holds here comes first
        control = pending.action.cause.use.control if pending.action else None
        if trail := self._state.activity.trail:
            lines = [each.after(trail.approved) for each in lines]
        return fit(lines, reading_of(self._state, pending), control, pending.refused)

    def _was_denied(self, pending: PendingCall) -> bool:
        if pending.call.shape in pending.page.denied_shapes:
            return True
        return bool(pending.action.denial) if pending.action else pending.call.content in pending.page.denied_own_calls


def reading_of(state: GateState, pending: PendingCall) -> Reading:
    """Read the call's fields beside the page's, once."""
    if pending.reading is None:
        target = pending.action.intent.target if pending.action else None
        trail = state.activity.trail
        around = Surroundings(
            edits=[edit for edits in pending.edits.values() for edit in edits],
            earlier_edits=state.activity.edits_ever_on(pending.page),
            form=target.fields if target else [],
            entered=state.activity.entered,
            secrets={each.value: each.placeholder for each in state.vault.secrets.values() if each.kind == "text"},
            page=pending.action.row_page if pending.action else trail.latest if trail else None,
        )
        pending.reading = read(pending.call, around)
    return pending.reading


def _stays_on_page(url: str, page_url: str) -> bool:
    return "#" in url and url.partition("#")[0] == page_url.partition("#")[0]


def _attribute(pending: PendingCall, timers: list[Timer | None]) -> None:
    """Choose the likeliest cause by the timer that sent the call."""
    # Where several calls look alike, any of them may be the late one of an earlier click.
    known = [timer for timer in timers if timer and (timer.by_input or all(timers))]
    if not timers:
        pending.sender = "unknown"
    if not known:
        return
    timer = max(known, key=lambda each: each.set_at)
    before = [action for action in pending.actions if action.started <= timer.set_at]
    if before and timer.by_input:
        pending.action = before[-1]
        return
    if all(timers):  # one that was set during an action may be that action's, or a poll's next turn
        pending.sender = "unknown" if before else "timer"
    # A quick timer that never stops may be the way in which a page sends what was clicked.
    if not before and timer.period >= (_SLOW_DEBOUNCE_SECONDS if timer.by_input else CAUSE_SECONDS):
        pending.action = None

"""Decides on a group of held calls: by the policy, then by the security model, then by a person."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from time import monotonic

from agentcore.errors import Blocked, ModelError
from agentcore.security.gate.activity import Grant
from agentcore.security.gate.allowances.matching import NoRoom
from agentcore.security.gate.approver import Approver
from agentcore.security.gate.cards import Decision, Question
from agentcore.security.gate.facts import Consent
from agentcore.security.gate.groups import MOST_CALLS, TOO_MANY, Group
from agentcore.security.gate.observer import Observer
from agentcore.security.gate.pending import PendingCall
from agentcore.security.gate.policy import decide
from agentcore.security.gate.questions import question_about, reaches_beyond_card, signs_in
from agentcore.security.gate.recorder import Recorder
from agentcore.security.gate.state import GateState
from agentcore.security.gate.verdicts import Ask, Deny, Pass, Release, Review, goes_with_others
from agentcore.security.network.sites import site_of

_LONGEST_REVIEWED = 30_000  # characters
_REMEMBERED_OPINIONS = 200


class GroupDecider:
    """`after_earlier` waits for the calls that a call must not overtake."""

    def __init__(
        self,
        state: GateState,
        observer: Observer,
        approver: Approver,
        recorder: Recorder,
        after_earlier: Callable[..., Awaitable[object]],
    ) -> None:
        self._state = state
        self._approver = approver
        self._observer = observer
        self._recorder = recorder
        self._after_earlier = after_earlier
        self._one_card_at_a_time = asyncio.Lock()
        self._opinions: dict[tuple[object, ...], str | None] = {}  # by the control and the calls, values included

    async def settle(self, group: Group) -> None:
        """Give each call its verdict. Raises `Blocked` if a person denies them."""
        group.has_late_yes = await self._approver.has_late_yes(group.calls)
        await self._review(group)
        if not self._to_ask(group) and (to_charge := self._undecided(group)):
            # Spent any sooner, a write could wait behind a card and leave after its allowance was revoked.
            await self._after_earlier(*to_charge)
        if not await self._needs_person(group):
            return
        async with self._one_card_at_a_time:
            while True:
                await self._review(group)  # more may have joined, and the last answer may cover them
                group.is_open = False
                if not (await self._reconsider(group) and await self._ask(group) is None):
                    return

    def _undecided(self, group: Group) -> list[PendingCall]:
        return [each for each in group.calls if each not in group.verdicts]

    def _to_ask(self, group: Group) -> list[tuple[PendingCall, Ask]]:
        """Note the verdicts that need nobody, and return those to ask about. Releases that spend are left undecided."""
        verdicts = {each: decide(self._observer.facts(each)) for each in self._undecided(group)}
        needs_person = group.has_late_yes or any(isinstance(verdict, Ask | Review) for verdict in verdicts.values())
        spends = any(isinstance(verdict, Release) and verdict.charge for verdict in verdicts.values())
        asks = []
        for pending, verdict in verdicts.items():
            if isinstance(verdict, Ask):
                asks.append((pending, verdict))
            elif isinstance(verdict, Review) or (needs_person and goes_with_others(verdict)):
                # It joined after the model was asked, or must not go without the others.
                asks.append((pending, Ask("write")))
            elif not (spends and goes_with_others(verdict)):
                group.verdicts[pending] = verdict
        if not asks:
            group.is_open = False
        return asks

    async def _reconsider(self, group: Group) -> bool:
        """Load the permits again, and return whether a person is still needed."""
        for pending in self._undecided(group):
            await self._observer.load_permits(pending)
        return await self._needs_person(group)

    async def _needs_person(self, group: Group) -> bool:
        """Settle what needs nobody. If an allowance turns out to have no room, the calls are decided again."""
        while not self._to_ask(group):
            verdicts = {each: decide(self._observer.facts(each)) for each in self._undecided(group)}
            releases = {each: verdict for each, verdict in verdicts.items() if isinstance(verdict, Release)}
            if not (charges := {each: release.charge for each, release in releases.items() if release.charge}):
                return False
            try:
                await self._recorder.charge(charges)
            except NoRoom as refusal:
                pending, charge = list(charges.items())[refusal.index]
                pending.refused[charge.on.key] = refusal.outside
            else:
                group.verdicts |= releases
        return True

    async def _review(self, group: Group) -> None:
        verdicts = {each: decide(self._observer.facts(each)) for each in self._undecided(group)}
        calls = [each for each, verdict in verdicts.items() if isinstance(verdict, Review)]
        if not calls or group.has_late_yes:
            return
        for pending in calls:
            pending.opinion = "failed"
        # Calls go together or not at all, so the model has nothing to say beside one that must be shown.
        if len(calls) > MOST_CALLS or any(isinstance(verdict, Ask) for verdict in verdicts.values()):
            return
        if calls[0].action and calls[0].call.is_safe:
            calls[0].action.reviews_left -= 1
            group.is_open = False
        with contextlib.suppress(ModelError):
            objection = await self._objection(calls)
            for pending in calls:
                pending.opinion, pending.objection = ("change", objection) if objection else ("read", "")

    async def _objection(self, calls: list[PendingCall]) -> str | None:
        state, action, tab = self._state, calls[0].action, calls[0].tab
        key = (action and action.use, *(each.call.content for each in calls))
        if key not in self._opinions:
            requests = [state.cards.request(each.call) for each in calls]
            if not calls[0].call.is_safe and sum(len(each.model_dump_json()) for each in requests) > _LONGEST_REVIEWED:
                raise ModelError("It could not be shown the whole request.")
            objection = await self._approver.ask_model(tab, state.cards.action(action, tab.url), requests)
            self._opinions = dict([*self._opinions.items(), (key, objection)][-_REMEMBERED_OPINIONS:])
        return self._opinions[key]

    async def _ask(self, group: Group) -> Decision | Deny | None:
        """Put the calls to a person. Returns None if a new permit ended the wait, and they must be decided again."""
        asks = self._to_ask(group)
        calls = [pending for pending, _ in asks]
        first, action = calls[0], calls[0].action
        if refusal := self._refusal(calls):
            group.verdicts |= dict.fromkeys(calls, refusal)
            return refusal

        async def is_covered() -> bool:
            if group.has_late_yes:
                return False
            await self._observer.load_permits(first)
            for pending in calls:
                pending.permits, pending.lines = first.permits, first.lines
            return all(isinstance(decide(self._observer.facts(each)), Pass | Release) for each in calls)

        question = question_about(self._state, asks)
        places = {place for each in calls for place in each.places}
        try:
            decision = await self._approver.ask(first.tab, question, action, places, is_covered, calls)
        except Blocked as denial:
            self._note_denial(calls, denial)
            raise
        if decision.status == "covered":
            return None
        consent = await self._approver.spend(decision)
        if decision.effect == "read":
            group.verdicts |= dict.fromkeys(calls, Pass("known_read", question.permits[0]))
        else:
            group.verdicts |= dict.fromkeys(calls, Release("approved", consent))
            self._note_yes(calls, question, decision, consent)
        if any(each.freezes_page for each in calls):
            first.page.form_sent_at = monotonic()
        return decision

    def _refusal(self, calls: list[PendingCall]) -> Deny | None:
        first = calls[0]
        if len(calls) > MOST_CALLS:
            if first.action:
                first.action.denial = Blocked(TOO_MANY)  # for those that are yet to come
            return Deny("too_many")
        # Such a call died with its page, so a yes would send nothing.
        if all(each.arrived < each.page.form_sent_at for each in calls):
            return Deny("page_left")
        return None

    def _note_denial(self, calls: list[PendingCall], denial: Blocked) -> None:
        for pending in calls:
            pending.page.denied_shapes.add(pending.call.shape)
            if pending.action:
                pending.action.denial, pending.action.grant, pending.action.covered = denial, None, True
            else:
                pending.page.denied_own_calls.add(pending.call.content)

    def _note_yes(self, calls: list[PendingCall], question: Question, decision: Decision, consent: Consent) -> None:
        state, action = self._state, calls[0].action
        question.permits = [each.model_copy(update={"granted_by": decision.by}) for each in question.permits]
        for earlier in calls[0].actions:
            if earlier.cause.edits_field:
                earlier.covered = True  # the card showed what it changed
        if trail := state.activity.trail:
            for pending in calls:
                trail.note_approved(pending.call, action.row_page if action else None)
        if decision.scope == "action" and question.may_cover_action and action:
            action.grant = Grant(consent, frozenset(site_of(each.call.url) for each in calls))
        if decision.scope == "page" and question.rule:
            calls[0].page.rules[decision.approval_id] = question.permits
        if reaches_beyond_card(state, calls):
            for pending in calls:
                if signs_in(state, pending):
                    state.sign_ins.begin(pending.call.url, consent, pending.call)

"""Judges an action before it starts, and asks a person first where nothing could be held."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, Blocked
from agentcore.security.gate.activity import GatedAction, Grant
from agentcore.security.gate.approver import Approver
from agentcore.security.gate.cards import Question
from agentcore.security.gate.facts import ActionFacts, Consent
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.leaks import find_leak
from agentcore.security.gate.policy import decide_action, yes_may_reach_further
from agentcore.security.gate.state import GateState
from agentcore.security.gate.verdicts import Ask, Deny
from agentcore.security.network.sites import same_site, site_of

LookAgain = Callable[[], Awaitable[Intent]]
_THROUGH_HISTORY = ("go_back", "go_forward", "reload")
_SIGN_IN = "It signs in with a one-time code, which is made once you have decided."
_WORKER = "A worker of this page has a socket, so what the action sends may not be held."


class ActionJudge:
    def __init__(self, state: GateState, approver: Approver) -> None:
        self._state = state
        self._approver = approver

    async def judge(self, tabs: Tabs, action: GatedAction, look_again: LookAgain, *, starts_code_sign_in: bool) -> None:
        """Return if the policy or a person allows the action, else raise `Blocked`."""
        state, intent, tab = self._state, action.intent, tabs.current
        page, target = state.activity.page(tab), intent.target
        is_new_address = intent.verb == "navigate" and action.tool not in _THROUGH_HISTORY
        leak = find_leak(state, intent.text, action.linked_sites) if is_new_address else None
        place = intent.text if intent.verb == "navigate" else target.origin if target else tab.url
        risky = bool(action.risk) and intent.verb != "enter"
        facts = ActionFacts(
            policy=state.policy.name,
            verb=intent.verb,
            required=state.required_at(*action.places),
            risky=risky,
            leaks=leak is not None,
            is_own_app=action.ruled or state.policy.allows_writes_to(place),
            enters_card=intent.verb == "enter" and bool(target and target.kind == "card") and not page.card_allowed,
            starts_code_sign_in=starts_code_sign_in,
        )
        if risky and intent.verb in ("activate", "submit", "confirm"):
            workers = await tabs.workers_with_socket()
            has_socket = any(same_site(each, place) or not site_of(each) for each in workers)
            facts = replace(facts, worker_has_socket=has_socket)
        if risky and action.use and isinstance(decide_action(facts), Deny):
            reads = (await state.permits({action.use.origin}, facts.required)).reads
            reads = tuple(each for each in reads if each.backing.quorum >= facts.required)
            facts = replace(facts, is_known_read=any(each.is_for(action.use) for each in reads))
        verdict = decide_action(facts)
        if isinstance(verdict, Deny):
            raise Blocked(f"This session is read-only. {action.risk}")
        if isinstance(verdict, Ask):
            reasons = {"leak": leak, "code_sign_in": _SIGN_IN, "worker_socket": f"{action.risk} {_WORKER}"}
            consent = await self._ask(tab, action, verdict, reasons.get(verdict.code) or action.risk or "", look_again)
            self._note_yes(action, verdict, consent, place)

    def _note_yes(self, action: GatedAction, verdict: Ask, consent: Consent, place: str) -> None:
        assert action.page
        if verdict.code == "leak":
            action.cleared_address = action.intent.text
        elif verdict.code == "card_field":
            action.page.card_allowed = True
        elif verdict.code == "code_sign_in":
            self._state.sign_ins.begin(place, consent)
        elif sites := self._sites_covered(action, verdict):
            action.grant = Grant(consent, sites)

    def _sites_covered(self, action: GatedAction, verdict: Ask) -> frozenset[str]:
        covers = verdict.code == "script" and yes_may_reach_further(self._state.policy_at(*action.places))
        return frozenset({site_of(action.page_url)} - {""} if covers else ())

    async def _ask(self, tab: Tab, action: GatedAction, verdict: Ask, reason: str, look_again: LookAgain) -> Consent:
        state, intent = self._state, action.intent
        sites = self._sites_covered(action, verdict)
        edits = [edit for edit in intent.target.edits if not edit.gone] if intent.target else []
        question = Question(
            code=verdict.code,
            step=action.step,
            reason=state.cards.show(reason),
            action=state.cards.action(action, tab.url, edits),
            changes=list(map(state.cards.change, edits)),
            also_covers=f"what this script sends to {' and '.join(sites)}" if sites else "",
        )
        action.asked, action.risk, documents = True, action.risk or reason, tab.documents
        decision = await self._approver.ask(tab, question, action, action.places)
        try:
            now = await look_again()
            same = now.text == intent.text and (now.target is None or now.target.same_as(intent.target or now.target))
        except ActionError:
            same = False
        if not same or (intent.verb != "navigate" and tab.documents != documents):
            await self._approver.void(decision, "The target changed before the decision.")
            raise Blocked("The target changed while the approval was pending, so the approval is void. Look again.")
        return await self._approver.spend(decision)

"""The gate's adapter for actions: it notes what each is about to do, and asks first where nothing could be held."""

import contextlib
import mimetypes
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from time import monotonic

from agentcore.browser.reading.facts import Facts
from agentcore.browser.reading.snapshot import View, take_snapshot
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, Blocked
from agentcore.events import Notice
from agentcore.security.event_log import EventLog
from agentcore.security.gate.activity import GatedAction, Grant
from agentcore.security.gate.approver import Approver
from agentcore.security.gate.cards import Question
from agentcore.security.gate.edits import note_edits_before, note_row_page, note_value
from agentcore.security.gate.facts import ActionFacts, Consent
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.leaks import carries_data, find_leak
from agentcore.security.gate.policy import decide_action, yes_may_reach_further
from agentcore.security.gate.quorum import login_at
from agentcore.security.gate.risk import find_risk
from agentcore.security.gate.state import GateState
from agentcore.security.gate.uses import use_of
from agentcore.security.gate.verdicts import Ask, Deny
from agentcore.security.injection import find_injection
from agentcore.security.network.sites import origin_of, same_site, site_of
from agentcore.security.ordinary import is_ordinary
from agentcore.security.secrets import PLACEHOLDER, Secret
from agentcore.text import shorten

LookAgain = Callable[[], Awaitable[Intent]]
_THROUGH_HISTORY = ("go_back", "go_forward", "reload")
_MOST_REVIEWS = 4  # of one action's GETs, each of those that come together
_SIGN_IN = "It signs in with a one-time code, which is made once you have decided."
_WORKER = "A worker of this page has a socket, so what the action sends may not be held."


class Gate:
    def __init__(self, state: GateState, log: EventLog, approver: Approver) -> None:
        self._state = state
        self._log = log
        self._approver = approver

    async def admit(self, tabs: Tabs, action: GatedAction, look_again: LookAgain) -> None:
        """Return if the action may go ahead, else raise `Blocked`. `look_again` finds the target anew after a wait."""
        state, intent, tab = self._state, action.intent, tabs.current
        page = action.page = state.activity.page(tab)
        action.tab, action.page_url, action.use = tab, tab.url, use_of(intent, tab.url)
        self._note_sensitive(tab, intent)
        starts_code_sign_in = await self._check_secrets(tab, intent)
        await self._gather(tab, action)
        # The "Confirm" under a second factor is no risk. Any request but the credentials is still held.
        action.risk = None if state.sign_ins.is_next_step(intent) else self._risk_of(intent, tab.url)
        opener = self._opener_of_dialog(tab, action)
        if opener and opener.use:
            _continue(opener, action)
        action.places = await self._places_of(tabs, intent)
        if not action.grant:
            await self._judge(tabs, action, look_again, starts_code_sign_in=starts_code_sign_in)
        if intent.verb == "confirm" and not action.risk:
            action.risk = f'The page asked "{shorten(intent.text, 120)}".'
        await note_edits_before(action, page)
        if state.activity.trail:
            await note_row_page(action, page, state.activity.trail, opener)
        state.activity.remember_edits(page)
        state.activity.begin(action)
        self._watch_reads(action, opener)
        state.sign_ins.agent_moved_on(intent)
        page.denied_shapes.clear()
        if intent.verb not in ("navigate", "export"):
            state.activity.note_action(tab)

    def finish(self, action: GatedAction) -> None:
        action.ended, action.dialog = monotonic(), action.tab and action.tab.dialog

    def note_accepted_by_viewer(self, tab: Tab, message: str) -> None:
        """Let the agent's action go on under the gate, after a viewer without the controls accepted its dialog."""
        if (opener := self._state.activity.latest) and opener.tab is tab:
            opener.risk, opener.ended = opener.risk or f'The page asked "{shorten(message, 120)}".', monotonic()
            self._state.activity.begin(opener)
            self._state.activity.watch_reads_after(opener)

    def scan(self, tab: Tab, text: str) -> None:
        """Look for a prompt injection in text that was read from the page, and warn of the first."""
        page = self._state.activity.page(tab)
        if not page.injection and (passage := find_injection(text)):
            page.injection = passage
            self._log.notice(Notice(kind="injection", text=passage))

    def reveal(self, tab: Tab, text: str, field: Facts, secrets: list[Secret]) -> str:
        """Return the text to type, with these secrets filled in."""
        state = self._state
        if secrets:
            state.activity.page(tab).holds_secret = True
        for code in (each for each in secrets if each.is_code):
            state.activity.note_entered(code.placeholder)
            state.sign_ins.note_code(code.placeholder)
        self.note_entered(field, revealed := state.vault.fill_in(text, secrets))
        return revealed

    def note_entered(self, field: Facts, value: str) -> None:
        """Note a value before the page gets it, since an input event can send it at once."""
        state = self._state
        # An emptied field has no value to be known by, but its name may travel.
        state.activity.note_entered(*filter(None, [value.strip() or field.field_name]))
        if field.editable:
            state.activity.private.add(value)
            state.sign_ins.note_typed(field, field.kind, value)
        if field.kind == "password":
            state.activity.passwords.add(value)
            if value.isalpha() and is_ordinary(value):
                state.vault.words.note_typed(value, (field.field_name, field.name))

    def note_outcome(self, field: Facts, before: str, after: str) -> None:
        """Note what a field will hold once a part of it has been edited. A request carries lines, not the insertion."""
        activity = self._state.activity
        lines = set(after.splitlines()) - set(before.splitlines())
        for value in {after} if field.tag == "input" else lines:
            self.note_entered(field, value)
        if (action := activity.running) and action.page:
            note_value(action, action.page, after)

    def note_upload(self, file: Path, path: str) -> None:
        """Note a file that is about to be given to the page. `path` is its place in the workspace."""
        kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
        upload = {"name": file.name, "size": file.stat().st_size, "type": kind, "path": path}
        self._state.activity.uploads[file.name] = upload | {"modified": file.stat().st_mtime_ns}
        with file.open("rb") as content:
            self._state.activity.note_entered(file.name, content.read(48).decode(errors="ignore"))

    def note_ticked(self, box: Facts) -> None:
        self._state.activity.note_entered(*filter(None, [box.field_name]))

    def _note_sensitive(self, tab: Tab, intent: Intent) -> None:
        activity, target = self._state.activity, intent.target
        hidden = intent.verb == "enter" and target and target.kind in ("password", "card")
        if hidden and intent.text and not PLACEHOLDER.fullmatch(intent.text):
            activity.passwords.add(intent.text)  # the action is recorded even if it is denied
        held = [each.value for each in target.fields if each.kind == "card" and each.value] if target else []
        if held:
            activity.page(tab).shows_card = True
        if hidden and target and target.kind == "card":
            held.append(intent.text)
        activity.card_numbers |= {re.sub(r"\D", "", each) for each in held}

    def _opener_of_dialog(self, tab: Tab, action: GatedAction) -> GatedAction | None:
        earlier = self._state.activity.latest
        return earlier if earlier and tab.dialog and earlier.dialog is tab.dialog and action.tool == "dialog" else None

    def _watch_reads(self, action: GatedAction, opener: GatedAction | None) -> None:
        """Start or stop treating a GET as a possible change. A risky action starts it."""
        activity, verb = self._state.activity, action.intent.verb
        is_declined = opener and opener is activity.risky and action.intent.gesture == "dismiss"
        if action.risk and verb in ("activate", "submit", "navigate", "confirm") and not action.cleared_address:
            activity.watch_reads_after(action)
        elif verb == "navigate" or (opener and is_declined and opener.intent.verb != "navigate"):
            activity.watch_reads_after(None)

    def _risk_of(self, intent: Intent, page_url: str) -> str | None:
        risk, links = find_risk(intent), self._state.activity.risky_links
        link = intent.target.href if intent.target and intent.verb == "activate" else ""
        if risk and link.startswith("http") and link.partition("#")[0] != page_url.partition("#")[0]:
            links[link.partition("#")[0]] = f"The link to this address was a change. {risk}"
        return risk or (links.get(intent.text.partition("#")[0]) if intent.verb == "navigate" else None)

    async def _check_secrets(self, tab: Tab, intent: Intent) -> bool:
        """Refuse a misuse of secrets. Returns whether the action starts a sign-in with a one-time code."""
        state = self._state
        if intent.verb == "copy" and state.activity.page(tab).holds_secret:
            raise Blocked("A secret was typed on this page, so nothing can be copied from it.")
        if not (intent.verb == "enter" and intent.target and PLACEHOLDER.search(intent.text)):
            return False
        await state.reload_secrets()
        secrets = state.vault.named_in(intent.text, intent.target.origin)
        return any(each.kind == "totp" for each in secrets) and not state.sign_ins.awaits_code(intent.target.origin)

    async def _gather(self, tab: Tab, action: GatedAction) -> None:
        """Read what a held call's card and verdict may need, while the page still answers."""
        state, intent = self._state, action.intent
        if target := intent.target:
            action.linked_sites = {site_of(target.href), site_of(target.form.action if target.form else "")}
        if tab.dialog or tab.network.loading_document() or not tab.url.startswith("http"):
            return
        if intent.verb == "navigate":
            if carries_data(state, intent.text):
                with contextlib.suppress(ActionError):
                    action.linked_sites = set(map(site_of, await (await tab.main()).call("linkedOrigins")))
                    action.secret_boxes = await state.screenshots.secret_boxes(tab)
            return
        action.secret_boxes = await state.screenshots.secret_boxes(tab)
        if intent.verb in ("activate", "submit", "enter") and yes_may_reach_further(state.policy_at(tab.url)):
            action.reviews_left = _MOST_REVIEWS if await state.security_model() else 0
        if action.reviews_left:
            self.scan(tab, await take_snapshot(tab, View()))  # it releases nothing for a page that addresses it

    async def _places_of(self, tabs: Tabs, intent: Intent) -> list[str]:
        """What the action touches. An export can take the login state of every site."""
        tab, target = tabs.current, intent.target
        places = [tab.url, target.origin if target else "", intent.text if intent.verb == "navigate" else ""]
        if intent.verb == "script":  # it can run in a frame, and reads the cookies that its page shares with others
            places += [frame.url for frame in tab.page.frames]
        if intent.verb == "export":
            places += self._state.saved_logins()
        if intent.verb == "export" or (intent.verb == "script" and self._state.requirements and origin_of(tab.url)):
            cookies = await tabs.context.cookies(None if intent.verb == "export" else [tab.url])
            places += [login_at(each["domain"]) for each in cookies if intent.verb == "export" or not each["httpOnly"]]
        return places

    async def _judge(
        self, tabs: Tabs, action: GatedAction, look_again: LookAgain, *, starts_code_sign_in: bool
    ) -> None:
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


def _continue(opener: GatedAction, answer: GatedAction) -> None:
    """Treat the answer to a dialog as the rest of the action that opened it, with that action's control."""
    assert opener.use
    gesture = f"{opener.use.gesture} then {answer.intent.gesture}".strip()
    answer.use = opener.use.model_copy(update={"gesture": gesture, "is_typing": False})
    answer.summary = f"{opener.summary}, then {answer.summary[0].lower()}{answer.summary[1:]}"
    answer.grant, answer.world, answer.linked_sites = opener.grant, opener.world, opener.linked_sites
    if answer.intent.verb == "confirm":
        answer.risk = opener.risk or answer.risk

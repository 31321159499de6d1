"""The gate's adapter for actions: it notes what each is about to do, and has it judged."""

import contextlib
from time import monotonic

from agentcore.browser.reading.snapshot import View, take_snapshot
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, Blocked
from agentcore.events import Notice
from agentcore.security.event_log import EventLog
from agentcore.security.gate.action_judge import ActionJudge, LookAgain
from agentcore.security.gate.activity import GatedAction
from agentcore.security.gate.approver import Approver
from agentcore.security.gate.edits import note_edits_before, note_row_page
from agentcore.security.gate.entries import Entries
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.leaks import carries_data
from agentcore.security.gate.policy import yes_may_reach_further
from agentcore.security.gate.quorum import login_at
from agentcore.security.gate.risk import find_risk
from agentcore.security.gate.state import GateState
from agentcore.security.gate.uses import use_of
from agentcore.security.injection import find_injection
from agentcore.security.network.sites import origin_of, site_of
from agentcore.security.secrets import PLACEHOLDER
from agentcore.text import shorten

_MOST_REVIEWS = 4  # of one action's GETs, each of those that come together


class Gate:
    def __init__(self, state: GateState, log: EventLog, approver: Approver) -> None:
        self.entries = Entries(state)
        self._state = state
        self._log = log
        self._judge = ActionJudge(state, approver)

    async def admit(self, tabs: Tabs, action: GatedAction, look_again: LookAgain) -> None:
        """Return if the action may go ahead, else raise `Blocked`. `look_again` finds the target anew after a wait."""
        state, intent, tab = self._state, action.intent, tabs.current
        page = action.page = state.activity.page(tab)
        action.tab, action.page_url, action.use = tab, tab.url, use_of(intent, tab.url)
        self.entries.note_sensitive(tab, intent)
        starts_code_sign_in = await self._check_secrets(tab, intent)
        await self._gather(tab, action)
        # The "Confirm" under a second factor is no risk. Any request but the credentials is still held.
        action.risk = None if state.sign_ins.is_next_step(intent) else self._risk_of(intent, tab.url)
        opener = self._opener_of_dialog(tab, action)
        if opener and opener.use:
            _continue(opener, action)
        action.places = await self._places_of(tabs, intent)
        if not action.grant:
            await self._judge.judge(tabs, action, look_again, starts_code_sign_in=starts_code_sign_in)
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


def _continue(opener: GatedAction, answer: GatedAction) -> None:
    """Treat the answer to a dialog as the rest of the action that opened it, with that action's control."""
    assert opener.use
    gesture = f"{opener.use.gesture} then {answer.intent.gesture}".strip()
    answer.use = opener.use.model_copy(update={"gesture": gesture, "is_typing": False})
    answer.summary = f"{opener.summary}, then {answer.summary[0].lower()}{answer.summary[1:]}"
    answer.grant, answer.world, answer.linked_sites = opener.grant, opener.world, opener.linked_sites
    if answer.intent.verb == "confirm":
        answer.risk = opener.risk or answer.risk

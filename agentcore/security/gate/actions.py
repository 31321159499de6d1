"""The gate before an action: rules, then the security model, then a person."""

import contextlib
from collections.abc import Awaitable, Callable
from time import monotonic

from agentcore.browser.facts import Facts
from agentcore.browser.snapshot import View, take_snapshot
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError, Blocked, ModelError
from agentcore.security.gate.activity import GatedAction, Grant
from agentcore.security.gate.cards import Question
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.leaks import carries_data, find_leak
from agentcore.security.gate.risk import find_risk
from agentcore.security.network.sites import site_of
from agentcore.security.secrets import PLACEHOLDER
from agentcore.security.watch import Watch

LookAgain = Callable[[], Awaitable[Intent]]
_THROUGH_HISTORY = ("go_back", "go_forward", "reload")
_SIGN_IN = "It signs in with a one-time code, which is made once you have decided."


class Gate:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._tab: Tab | None = None

    async def admit(self, tab: Tab, act: GatedAction, look_again: LookAgain) -> None:
        """Returns if the action may go ahead. `look_again` aims anew, after a decision that took time."""
        watch, intent = self._watch, act.intent
        act.page_url, self._tab = tab.url, tab
        hidden = intent.verb == "enter" and intent.target and intent.target.kind in ("password", "card")
        if hidden and intent.text and not PLACEHOLDER.fullmatch(intent.text):
            watch.activity.passwords.add(intent.text)  # the action is recorded even if it is denied
        if intent.target and any(each.kind == "card" and each.value for each in intent.target.fields):
            watch.activity.page(tab).shows_card = True
        signs_in = await self._check_secrets(tab, intent)
        if watch.terms.policy != "open":
            await self._gather(tab, act)
            act.risk = self._risk_of(intent, tab.url) or (
                _SIGN_IN if signs_in and watch.terms.policy == "guarded" else None
            )
            if watch.sign_ins.is_next_step(intent):
                act.risk = None  # the wire still holds anything but the credentials
            earlier = watch.activity.act
            if earlier and tab.dialog and earlier.dialog is tab.dialog and act.tool == "dialog":
                # The answer is the rest of the action that opened the dialog.
                act.grant, act.hold_reads = earlier.grant, earlier.hold_reads
            if not act.grant:
                await self._judge(tab, act, look_again)
            if earlier and act.hold_reads:
                act.risk = act.risk or earlier.risk
        watch.activity.act, watch.activity.typing = act, None
        watch.sign_ins.agent_moved_on(intent)
        watch.activity.page(tab).refused.clear()
        if intent.verb not in ("navigate", "export"):
            watch.activity.note_action(tab)

    def finish(self, act: GatedAction) -> None:
        act.ended, act.dialog = monotonic(), self._tab and self._tab.dialog

    def reveal(self, tab: Tab, text: str, field: Facts) -> str:
        """The text to type, with its secrets filled in."""
        watch = self._watch
        secrets = watch.vault.named_in(text, field.origin)
        revealed = watch.vault.reveal(text, field.origin)
        watch.activity.page(tab).holds_secret |= bool(secrets)
        self.note_entered(field, revealed, "code" if any(each.kind == "totp" for each in secrets) else field.kind)
        return revealed

    def note_entered(self, field: Facts, value: str, kind: str | None = None) -> None:
        """Before the page gets the value: an input event can send it at once."""
        watch = self._watch
        watch.activity.entered.add(value)
        if field.editable:
            watch.activity.typing = value
            watch.activity.private.add(value)
            watch.sign_ins.note_typed(field, field.kind if kind is None else kind, value)
        if field.kind == "password":
            watch.activity.passwords.add(value)

    def note_ticked(self, box: Facts) -> None:
        self._watch.activity.entered.add(box.field_name)

    def _risk_of(self, intent: Intent, page_url: str) -> str | None:
        risk, links = find_risk(intent), self._watch.activity.risky_links
        link = intent.target.href if intent.target and intent.verb == "activate" else ""
        if risk and link.startswith("http") and link.partition("#")[0] != page_url.partition("#")[0]:
            links[link] = f"The link to this address was a change. {risk}"
        return risk or (links.get(intent.text) if intent.verb == "navigate" else None)

    async def _check_secrets(self, tab: Tab, intent: Intent) -> bool:
        """Returns whether the action starts a sign-in with a one-time code."""
        watch = self._watch
        if intent.verb == "copy" and watch.activity.page(tab).holds_secret:
            raise Blocked("A secret was typed on this page, so nothing can be copied from it.")
        if not (intent.verb == "enter" and intent.target and PLACEHOLDER.search(intent.text)):
            return False
        watch.vault.replace(await watch.authority.secrets())
        secrets = watch.vault.named_in(intent.text, intent.target.origin)
        return any(each.kind == "totp" for each in secrets) and not watch.sign_ins.awaits_code(intent.target.origin)

    async def _gather(self, tab: Tab, act: GatedAction) -> None:
        """What the wire may need to know, while the page still answers."""
        target = act.intent.target
        if target:
            act.linked_sites = {site_of(target.href), site_of(target.form.action if target.form else "")}
        if tab.dialog or tab.network.loading_document() or not tab.url.startswith("http"):
            return
        if act.intent.verb != "navigate":
            act.secret_boxes = await self._watch.secret_boxes(tab)
        elif carries_data(self._watch, act.intent.text):
            with contextlib.suppress(ActionError):
                act.linked_sites = set(map(site_of, await (await tab.main()).call("linkedOrigins")))
                act.secret_boxes = await self._watch.secret_boxes(tab)

    async def _judge(self, tab: Tab, act: GatedAction, look_again: LookAgain) -> None:
        watch, intent, policy = self._watch, act.intent, self._watch.terms.policy
        page = watch.activity.page(tab)
        # Not left to the wire: the browser looks a name up at once, and a name can carry data too.
        is_new_address = intent.verb == "navigate" and act.tool not in _THROUGH_HISTORY
        leak = is_new_address and find_leak(watch, intent.text, act.linked_sites)
        if leak and (policy == "guarded" or not act.risk):
            act.risk = leak
            await self._ask(tab, act, look_again)
            act.cleared_address = intent.text
            return
        card_field = intent.verb == "enter" and intent.target is not None and intent.target.kind == "card"
        place = intent.text if intent.verb == "navigate" else intent.target.origin if intent.target else tab.url
        own_app = policy == "guarded" and (act.ruled or watch.terms.allows_writes_to(place))
        if (own_app and intent.verb not in ("script", "export")) or (card_field and page.card_allowed):
            return
        if policy == "guarded" and not act.risk and intent.verb in ("activate", "submit", "enter"):
            act.risk = await self._second_opinion(tab, act)
        if not act.risk:
            return
        if policy == "read-only":
            raise Blocked(f"This session is read-only. {act.risk}")
        if policy == "strict" and intent.verb in ("activate", "submit", "navigate", "confirm"):
            act.hold_reads = True
            return
        await self._ask(tab, act, look_again)
        page.card_allowed |= card_field

    async def _second_opinion(self, tab: Tab, act: GatedAction) -> str | None:
        watch = self._watch
        if await watch.authority.security_model() is None:
            return None
        watch.scan(tab, await take_snapshot(tab, View()))
        with contextlib.suppress(ModelError):  # the wire still holds whatever the action sends
            if reason := await watch.second_opinion(tab, watch.cards.action(act, tab.url)):
                return f"The security model sees a change: {reason}"
        return None

    async def _ask(self, tab: Tab, act: GatedAction, look_again: LookAgain) -> None:
        watch, intent = self._watch, act.intent
        assert act.risk
        places = [intent.text] if intent.verb == "navigate" else [intent.target.origin if intent.target else tab.url]
        if intent.target and intent.target.form and (intent.target.submits or intent.verb == "submit"):
            places.append(intent.target.form.action)
        covers_writes = watch.terms.policy == "guarded" and intent.verb != "export"
        sites = {site_of(place) for place in places if covers_writes} - {""}
        question = Question(
            reason=watch.cards.show(act.risk),
            action=watch.cards.action(act, tab.url),
            also_covers=f"what this one action sends to {' and '.join(sorted(sites))}" if sites else "",
        )
        act.asked, documents = True, tab.documents
        decision = await watch.ask(tab, question, act)
        try:
            now = await look_again()
            same = now.text == intent.text and (now.target is None or now.target.same_as(intent.target or now.target))
        except ActionError:
            same = False
        if not same or (intent.verb != "navigate" and tab.documents != documents):
            await watch.authority.void(decision.approval_id, "The target changed before the decision.")
            raise Blocked("The target changed while the approval was pending, so the approval is void. Look again.")
        await watch.authority.spend(decision.approval_id)
        act.grant = Grant(decision.approval_id, decision.by, sites)
        if act.risk == _SIGN_IN:
            watch.sign_ins.begin(places[0], decision.approval_id, decision.by)

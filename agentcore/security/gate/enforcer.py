"""Decides on each write: which pass by themselves, and which a person must see."""

import asyncio
import contextlib
from copy import deepcopy
from dataclasses import dataclass, replace
from secrets import token_hex
from time import monotonic

from agentcore.browser.tab import Tab
from agentcore.errors import Blocked, ModelError, Superseded
from agentcore.events import WriteAnswered, WriteReleased
from agentcore.security.gate.activity import GatedAction, Grant, PageRecord
from agentcore.security.gate.calls import Call
from agentcore.security.gate.cards import Question
from agentcore.security.gate.policy import CallFacts, decide
from agentcore.security.gate.risk import risky_address, risky_label
from agentcore.security.gate.rules import Rule
from agentcore.security.network.sites import site_of
from agentcore.security.watch import Watch
from agentcore.tasks import Background

_MOST_WAITING = 100


@dataclass(frozen=True)
class PendingCall:
    """`concern` is set for a request that is held although its method only reads."""

    write: Call
    tab: Tab
    page: PageRecord
    act: GatedAction | None
    operator: str | None  # who held the controls when it was made
    navigation: bool = False
    concern: str | None = None
    continues: "Release | None" = None  # what released the request that was redirected here


@dataclass(frozen=True)
class Release:
    by: str
    approval_id: str | None = None
    url: str = ""
    write_id: str = ""


class Enforcer:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._one_card_at_a_time = asyncio.Lock()
        self._redos: dict[tuple[object, ...], tuple[Release, float]] = {}  # each with its deadline
        self._deciding = Background(Exception)  # `clear` hands every failure to its caller

    async def clear(self, held: PendingCall) -> Release:
        """Returns once the release is on record. Anything else, an error included, means that nothing may be sent."""
        network = held.tab.network
        if network.holding >= _MOST_WAITING:
            raise Blocked("Too many writes are waiting for a decision.")
        with network.hold(navigation=held.navigation):
            deciding = self._deciding.spawn(self._decide(held))
            try:
                await asyncio.wait([deciding])
            finally:
                deciding.cancel()
            if deciding.cancelled():
                raise Blocked("The request was withdrawn, and nothing was sent.")
            return deciding.result()

    async def withdraw(self) -> None:
        """Denies everything that is held."""
        self._redos.clear()
        if act := self._watch.activity.act:
            act.grant = None
        await self._deciding.close()

    async def note_answer(self, release: Release, status: int | None, failure: str, *, sent: bool = True) -> None:
        with contextlib.suppress(Superseded):
            await self._watch.record(
                WriteAnswered(write_id=release.write_id, status=status, failure=failure, sent=sent)
            )

    async def page_gave_up(self, held: PendingCall, release: Release) -> None:
        if release.approval_id and not held.write.unreadable:
            self._redos[held.write.content] = release, monotonic() + self._watch.config.approval_timeout_seconds
            self._watch.notes.append(
                "The request was approved, but the page had given up on it, so it was not sent. "
                "Repeat the action: the approval covers one redo."
            )
        await self.note_answer(release, None, "The page had given up on it.", sent=False)

    async def _decide(self, held: PendingCall) -> Release:
        watch = self._watch
        if (release := await self._without_asking(held)) is None:
            async with self._one_card_at_a_time:  # an answer to the card before may settle this one too
                release = (
                    await self._without_asking(held) or await self._if_it_only_reads(held) or await self._ask(held)
                )
        release = replace(release, url=held.write.url, write_id=token_hex(8))
        await watch.record(
            WriteReleased(
                method=held.write.method,
                url=watch.cards.address(release.url),
                released_by=release.by,
                approval_id=release.approval_id,
                write_id=release.write_id,
                rule=None if held.concern else Rule.covering(held.write).model_dump(),
            )
        )
        return release

    async def _without_asking(self, held: PendingCall) -> Release | None:
        """Runs the pure policy beside the code that it is to replace, and fails closed if they differ."""
        expected, outcome = decide(await self._facts(held)), "deny"
        try:
            release = await self._as_before(held)
            outcome = "release" if release else "ask"
            return release
        finally:
            assert outcome == expected, f"the policy says {expected}, and the gate {outcome}"

    async def _facts(self, held: PendingCall) -> CallFacts:
        watch, write, act, before = self._watch, held.write, held.act, held.continues
        return CallFacts(
            policy=watch.terms.policy,
            by_operator=bool(held.operator),
            only_a_concern=bool(held.concern),
            is_redo=monotonic() < self._redos.get(write.content, (None, 0.0))[1],
            granted=bool(act and act.grant_for(write.url)),
            redirected=bool(before and before.approval_id and site_of(before.url) == site_of(write.url)),
            to_write_origin=watch.terms.allows_writes_to(write.url),
            continues_sign_in=bool(deepcopy(watch.sign_ins).continued_by(write, act.intent.target if act else None)),
            ruled=Rule.covering(write) in held.page.rules | await watch.authority.rules(),
            denied_before=bool(act and act.denial) or write.shape in held.page.refused,
        )

    async def _as_before(self, held: PendingCall) -> Release | None:
        watch, write, act, policy = self._watch, held.write, held.act, self._watch.terms.policy
        if held.operator:
            return Release(f"{held.operator}, holding the controls")
        if policy == "open":
            return Release("the open policy")
        if policy == "read-only" and not held.concern:
            raise Blocked(
                f"This session is read-only, so {write.method} {watch.cards.address(write.url)} was not sent."
            )
        redo, deadline = self._redos.pop(write.content, (None, 0.0))
        if redo and monotonic() < deadline:
            return Release(f"{redo.by}, as a redo", redo.approval_id)
        if policy == "guarded" and (release := await self._allowed(held)):
            return release
        if act and act.denial:
            raise act.denial
        if write.shape in held.page.refused:
            raise Blocked("The page repeated a request that was denied.")
        return None

    async def _allowed(self, held: PendingCall) -> Release | None:
        watch, write, act = self._watch, held.write, held.act
        if act and (grant := act.grant_for(write.url)):
            grant.used = True
            if watch.sign_ins.is_sign_in(write, act.intent.target) and not watch.sign_ins.is_under_way(write.url):
                watch.sign_ins.begin(write.url, grant.approval_id, grant.by, write)
            return Release(grant.by, grant.approval_id)
        if held.continues and (site_of(held.continues.url) == site_of(write.url)) and held.continues.approval_id:
            return held.continues
        if watch.terms.allows_writes_to(write.url):
            return Release("the task's allowed origin")
        if sign_in := watch.sign_ins.continued_by(write, act.intent.target if act else None):
            return Release(f"{sign_in.by}, as part of a sign-in", sign_in.approval_id)
        rule = Rule.covering(write)
        if not held.concern and (rule in held.page.rules or rule in await watch.authority.rules()):
            return Release(f"the rule {watch.cards.show(str(rule))}")
        return None

    async def _if_it_only_reads(self, held: PendingCall) -> Release | None:
        watch, write, act = self._watch, held.write, self._watch.activity.act
        doubtful = (
            watch.terms.policy != "guarded"
            or write.method != "POST"
            or write.unreadable
            or write.graphql == "mutation"
            or held.concern
            or held.page.injection
            or (act and act.risk)
            or (held.navigation and not held.page.acted_on)
            or watch.sign_ins.credentials_in(write)
            or risky_address(write.url)
            or write.sounds_destructive
            or any(risky_label(name.rpartition("=")[2].replace("_", " ")) for name in write.names)
        )
        if not doubtful:
            request = watch.cards.request(write)
            with contextlib.suppress(ModelError):
                action = watch.cards.action(act, held.tab.url)
                if not request.omitted_fields and not await watch.second_opinion(held.tab, action, request):
                    return Release("the security model, as a read")
        return None

    async def _ask(self, held: PendingCall) -> Release:
        watch, write, act = self._watch, held.write, held.act
        guarded = watch.terms.policy == "guarded"
        signs_in = guarded and watch.sign_ins.is_sign_in(write, act.intent.target if act else None)
        covers_action = guarded and act is not None and act.ended is None and not held.concern
        rule = Rule.covering(write)
        offers_rule = guarded and not (held.concern or signs_in) and watch.cards.show(str(rule)) == str(rule)
        also_covers = f"what else this one action sends to {site_of(write.url)}" if covers_action else ""
        question = Question(
            reason=watch.cards.show(self._reason(held, signs_in=signs_in)),
            action=watch.cards.action(act if held.page.acted_on or held.concern else None, held.tab.url),
            request=watch.cards.request(write),
            rule=rule if offers_rule else None,
            also_covers="the rest of this sign-in: its redirects and its second factor" if signs_in else also_covers,
        )
        try:
            decision = await watch.ask(held.tab, question, act)
        except Blocked as denial:
            held.page.refused.add(write.shape)
            if act and act.ended is None:
                act.denial, act.grant = denial, None
            raise
        await watch.authority.spend(decision.approval_id)
        if act:
            # A read may have been the page's own, with the change still to come.
            act.hold_reads &= write.changes_nothing and not held.navigation
            if covers_action:
                sites = {site_of(write.url), *(act.grant.sites if act.grant else ())}
                act.grant = Grant(decision.approval_id, decision.by, sites, used=True)
        if signs_in:
            watch.sign_ins.begin(write.url, decision.approval_id, decision.by, write)
        if decision.scope == "page" and offers_rule:
            held.page.rules.add(rule)
        return Release(decision.by, decision.approval_id)

    def _reason(self, held: PendingCall, *, signs_in: bool) -> str:
        site, act = site_of(held.write.url), held.act
        if held.concern:
            return held.concern
        if signs_in:
            return f"It signs in to {site}."
        if not held.page.acted_on or act is None:
            return f"The page wants to send a write to {site} by itself."
        late = " It came after the action had finished." if act.ended is not None else ""
        return f"It sends a write to {site}.{late} {act.risk or ''}".strip()

"""Carries out the actions of one step: plan, pass the gate, act, settle."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error

from agentcore.actions.context import ActionContext, Caller
from agentcore.actions.registry import Action, Plan, Value
from agentcore.browser import settle
from agentcore.browser.input.pointer import begin_in
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, DialogOpen, PageChanged
from agentcore.events import ActionStarted, Step
from agentcore.evidence import Evidence
from agentcore.security.gate.activity import GatedAction, SentWrite
from agentcore.security.gate.intent import Intent
from agentcore.text import shorten

UNHURRIED = ("agent", "skill")  # nobody waits for each of their steps, so there is time for a picture


@dataclass
class Outcome:
    """How a step went, for its caller."""

    summary: str = ""
    output: str = ""
    value: Any = None
    error: str = ""
    exit_code: int = 0
    notes: list[str] = field(default_factory=list)  # what else happened, such as a new tab
    asked: bool = False  # whether a person had to decide
    sent: list[SentWrite] = field(default_factory=list)  # the writes that were released
    cause: ActionError | None = None
    milliseconds: int = 0

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.output, self.error, *self.notes]))

    def add(self, result: str | Value) -> None:
        text = result.text if isinstance(result, Value) else result
        self.output = "\n".join(filter(None, [self.output, text]))
        self.value = result.value if isinstance(result, Value) else None

    def fail(self, error: ActionError) -> None:
        self.error, self.exit_code, self.cause = str(error), error.exit_code, error
        if self.sent:
            self.error += f" Before that, it had sent {shorten(', '.join(dict.fromkeys(map(str, self.sent))), 600)}."


class StepRun:
    """One step in progress. It fills in `step` for the log, and `outcome` for the caller."""

    def __init__(self, context: ActionContext, evidence: Evidence, caller: Caller, step: Step) -> None:
        self.step = step
        self.outcome = Outcome()
        self._context = context
        self._evidence = evidence
        self._caller = caller

    async def perform(self, action: Action) -> None:
        """Carry out one action, part by part. The caller holds the executor's lock."""
        context, step, parts = self._context, self.step, action.parts()
        context.caller, context.described = self._caller, {}
        context.activity.step, context.state.release_id = step.step, self._caller.release_id
        step.url_before = step.url_before or (context.tab.url if context.browser.tabs else "")
        if (trail := context.activity.trail) and action.in_skills != "reads":
            trail.note_action(is_own=bool(self._caller.release_id), takeovers=context.controls.takeovers)
        try:
            for part in parts:
                plan = await self._plan(part)
                await self._announce(part, action.summary() if len(parts) > 1 else plan.summary)
                await self._run(part, plan)
                if len(parts) > 1:
                    step.parts_done += 1
        finally:
            step.targets += context.described.values()

    async def _plan(self, action: Action) -> Plan:
        """Find the target. Only planning is retried: it does nothing, so no click or write can happen twice."""
        await action.prepare(self._context)
        if action.effect != "state":
            network = (await self._open_browser()).network
            await network.changes.until(lambda: not network.holding_navigation)  # until then the page is frozen
        for _ in range(self._context.config.max_retries_per_step):
            with contextlib.suppress(PageChanged):
                return await self._plan_in_view(action)
        return await self._plan_in_view(action)

    async def _open_browser(self) -> Tabs:
        browser = self._context.browser
        try:
            return await browser.open()
        except Error:
            if browser.tabs:
                raise
            return await browser.open()  # the first try found it dead

    async def _plan_in_view(self, action: Action) -> Plan:
        """Plan, and plan again if that scrolled: a long list gives its elements to other records as it moves."""
        plan = await action.plan(self._context)
        if plan.intent.target and plan.intent.target.just_scrolled:
            plan = await action.plan(self._context)
            if plan.intent.target:
                plan.intent.target.just_scrolled = True
        return plan

    async def _announce(self, action: Action, summary: str) -> None:
        """Name the step after its first action, and tell whoever watches."""
        if self.outcome.summary:
            return
        self.outcome.summary, step = summary, self.step
        if self._caller.source in UNHURRIED:
            started = ActionStarted(step=step.step, source=step.source, tool=action.tool, summary=summary)
            await self._context.log.record(started)

    async def _run(self, action: Action, plan: Plan) -> None:
        context, target, may_wait = self._context, plan.intent.target, self.step.source in UNHURRIED
        may_ask = plan.intent.verb in ("activate", "submit") and context.state.policy.name in ("guarded", "strict")
        if target:
            await self._evidence.mark_target(self.step, target, may_wait=may_wait, may_ask=may_ask)
        picture = self._evidence.fresh_picture if may_wait and may_ask and target else None
        if action.effect == "page":
            self._evidence.page_will_change()
        if plan.intent.verb != "look":
            await self._through_gate(action, plan, picture)
            return
        await self._act(action, plan)
        if action.effect == "read" and context.browser.tabs:
            context.gate.scan(context.tab, self.outcome.output)

    async def _through_gate(self, action: Action, plan: Plan, picture: bytes | None) -> None:
        context, step, outcome = self._context, self.step, self.outcome
        claim, ruled = self._caller.claim, self._caller.ruled
        gated = GatedAction(action.tool, plan.summary, plan.intent, claim, ruled, picture, plan.world, step.step)
        gated.ticks = plan.checked

        async def look_again() -> Intent:
            nonlocal plan
            plan = await action.plan(context)
            return plan.intent

        output_before = outcome.output
        try:
            await context.gate.admit(context.tabs, gated, look_again)
            for listener in context.on_admitted:
                listener(plan.summary, plan.intent)
            await self._act(action, plan)
        except asyncio.CancelledError:
            if gated.asked:
                outcome.output = output_before  # "Clicked" would read as a success
            raise
        except ActionError:
            if not (gated.denial or gated.failure):  # else the refusal is the cause, and the error only its echo
                raise
        finally:
            outcome.asked = outcome.asked or gated.asked
            outcome.sent += gated.sent
            step.verdict, step.risk = "approved" if outcome.asked else "passed", gated.risk or step.risk
            context.gate.finish(gated)
        await context.browser.drop_denied_input()
        if refusal := gated.denial or gated.failure:
            outcome.output = output_before
            raise refusal

    async def _act(self, action: Action, plan: Plan) -> None:
        """Run the plan. After one that works the page, wait for the page to settle."""
        context, outcome = self._context, self.outcome
        if action.effect != "page":
            outcome.add(await plan.run())
            return
        tabs, dialog_before, self.step.checked = context.tabs, context.tab.dialog, plan.checked
        settle.begin(tabs)
        try:
            is_told = plan.begins_itself and plan.world and not plan.world.parent
            if plan.intent.verb not in ("look", "navigate") and not (dialog_before or is_told):
                await begin_in(plan.world or await context.tab.main())
            outcome.add(await plan.run())
            await settle.settle(context.tabs, after_click_or_text=plan.intent.verb in ("activate", "enter"))
            if plan.verify and not context.tab.dialog:
                outcome.add(await plan.verify())
        except DialogOpen:
            if not plan.dialog_completes or context.tab.dialog is dialog_before:
                raise
            outcome.add(f"{plan.summary}: done.")
        finally:
            tabs.network.end()
        if context.tab.dialog:
            outcome.notes.append(context.tab.describe_dialog())
        elif context.tab.chooser:
            context.tab.chooser = None
            outcome.notes.append("That opens a file chooser. Upload a file to the same target instead.")

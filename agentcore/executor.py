"""The one road for every action, whoever asks for it: plan, gate, act, settle, redact, record."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from playwright.async_api import Error

from agentcore.actions.context import ActionContext, Caller
from agentcore.actions.registry import Action, Plan, Value
from agentcore.browser import settle
from agentcore.browser.chromium.pool import first_line
from agentcore.browser.input.pointer import begin_in
from agentcore.browser.tab import Unresponsive
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, Blocked, DialogOpen, PageChanged, Superseded, TimedOut
from agentcore.events import ActionStarted, Step
from agentcore.evidence import Evidence
from agentcore.host import Host
from agentcore.security.gate.activity import GatedAction, SentWrite
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.masking import MASK
from agentcore.text import map_strings, shorten

logger = logging.getLogger(__name__)
RECORDED_CHARACTERS = 4000
_UNHURRIED = ("agent", "skill")  # nobody waits for each of their steps, so there is time for a picture


@dataclass
class Outcome:
    """`notes` tell what else happened, such as a new tab. `asked` is whether a person had to decide."""

    step: int
    summary: str = ""
    output: str = ""
    value: Any = None
    error: str = ""
    exit_code: int = 0
    notes: list[str] = field(default_factory=list)
    asked: bool = False
    sent: list[SentWrite] = field(default_factory=list)  # the writes that were released
    cause: ActionError | None = None
    milliseconds: int = 0

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.output, self.error, *self.notes]))

    def fail(self, error: ActionError) -> None:
        self.error, self.exit_code, self.cause = str(error), error.exit_code, error
        if self.sent:
            self.error += f" Before that, it had sent {shorten(', '.join(dict.fromkeys(map(str, self.sent))), 600)}."


class Executor:
    def __init__(self, context: ActionContext, host: Host, steps_so_far: int = 0) -> None:
        self.context = context
        self.evidence = Evidence(context, host)
        self.lock = asyncio.Lock()
        self._steps = steps_so_far
        context.browser.enforcer.on_denied_input = lambda: context.watch.background.spawn(
            self._reload_between_actions()
        )

    async def _reload_between_actions(self) -> None:
        async with self.lock:
            await self.context.browser.drop_denied_input()

    def next_step(self) -> int:
        self._steps += 1
        return self._steps

    async def run(
        self,
        actions: Sequence[Action],
        caller: Caller,
        step: Step,
        seconds: float | None = None,
        refusal: ActionError | None = None,
    ) -> Outcome:
        """Runs the actions until one fails, and records `step` with how they went. A `refusal` is only recorded."""
        outcome, started, waited_before = Outcome(step.step), monotonic(), self.context.watch.people.seconds
        effects = {action.effect for action in actions}
        self.evidence.cancel_late_picture()
        try:
            if refusal:
                outcome.fail(refusal)
            else:
                await self._run_in_time(actions, caller, step, outcome, seconds)
                if step.source in _UNHURRIED and effects - {"state"}:
                    await self.evidence.photograph(step)
        except asyncio.CancelledError:
            outcome.fail(ActionError("Stopped before it finished."))
            step.cut_short = True
            raise
        finally:
            outcome.milliseconds = round((monotonic() - started) * 1000)
            waited = self.context.watch.people.seconds - waited_before
            step.browser_ms = max(0, outcome.milliseconds - round(waited * 1000))
            self._redact(outcome)
            self._fill_in(step, actions, outcome)
            await asyncio.shield(self.context.watch.background.spawn(self.context.watch.record(step)))
        if step.source not in _UNHURRIED:
            self.evidence.photograph_later(step if "page" in effects and not refusal else None)
        return outcome

    def _fill_in(self, step: Step, actions: Sequence[Action], outcome: Outcome) -> None:
        context = self.context
        step.actions = [self._as_recorded(action) for action in actions]
        step.summary = outcome.summary or (actions[0].summary() if actions else step.summary)
        step.result, step.exit_code = shorten(outcome.text, RECORDED_CHARACTERS), outcome.exit_code
        if not outcome.exit_code and any(action.handles_login for action in actions):
            step.result = "Done. Login state is not recorded."
        if isinstance(outcome.cause, Blocked):
            step.verdict = "refused"
        step.unasked = dict(+context.watch.activity.unasked)
        context.watch.activity.unasked.clear()
        if tabs := context.browser.tabs:
            step.url, step.title = tabs.current.url, tabs.current.title
            context.browser.keeper.nudge()
        self.evidence.collect(step)
        context.recent_steps.append(step)

    async def _run_in_time(
        self, actions: Sequence[Action], caller: Caller, step: Step, outcome: Outcome, seconds: float | None
    ) -> None:
        context, has_turn = self.context, False
        try:
            async with asyncio.timeout(seconds):
                for action in actions:
                    if action.effect == "steps":
                        outcome.summary, has_turn = action.summary(), True
                        self._keep(await action.run(context), outcome)
                        continue
                    async with self.lock:
                        with context.watch.people.waiting():
                            await context.watch.controls.until_handed_back()
                        has_turn = True
                        await self._take_turn(action, caller, step, outcome)
        except TimeoutError:
            is_waiting = outcome.asked and (not outcome.sent or (context.browser.tabs and context.tabs.network.holding))
            waiting = " The approval was withdrawn, and what it held was not sent." if is_waiting else ""
            outcome.fail(TimedOut(f"Timed out after {seconds:g} seconds.{waiting}"))
            if has_turn:
                await context.browser.enforcer.withdraw()
                if context.browser.tabs and not outcome.asked:
                    await context.tab.stop_if_hung()
        except ActionError as error:
            outcome.fail(error)
            if isinstance(error, Unresponsive) and context.browser.tabs:
                await context.tab.stop_if_hung()
        except Error as error:
            outcome.fail(ActionError(f"The browser failed: {first_line(error)}"))
        except OSError as error:
            outcome.fail(ActionError(f"A file could not be read or written: {error.strerror}."))
        except Superseded:
            raise
        except Exception:
            logger.exception("An action failed unexpectedly")
            outcome.fail(ActionError("The action failed inside Pilothouse. The server's log has the details."))

    async def _take_turn(self, action: Action, caller: Caller, step: Step, outcome: Outcome) -> None:
        context, parts = self.context, action.parts()
        context.caller, context.described, context.watch.activity.step = caller, {}, step.step
        step.url_before = step.url_before or (context.tab.url if context.browser.tabs else "")
        try:
            for part in parts:
                await self._perform(part, step, outcome, action.summary() if len(parts) > 1 else "")
                step.parts_done += len(parts) > 1
        finally:
            step.targets += context.described.values()

    async def _open_browser(self) -> Tabs:
        browser = self.context.browser
        try:
            return await browser.open()
        except Error:
            if browser.tabs:
                raise
            return await browser.open()  # the first try found it dead

    async def _perform(self, action: Action, step: Step, outcome: Outcome, summary_of_whole: str) -> None:
        context = self.context
        await action.prepare(context)
        if action.effect != "state":
            network = (await self._open_browser()).network
            await network.changes.until(lambda: not network.holding_navigation)  # until then the page is frozen
        plan = await self._plan(action)
        if not outcome.summary:
            outcome.summary = summary_of_whole or plan.summary
            if context.caller.source in _UNHURRIED:
                started = ActionStarted(step=step.step, source=step.source, tool=action.tool, summary=outcome.summary)
                await context.watch.record(started)
        may_wait = step.source in _UNHURRIED
        may_ask = plan.intent.verb in ("activate", "submit") and context.watch.terms.policy in ("guarded", "strict")
        if plan.intent.target:
            await self.evidence.aim(step, plan.intent.target, may_wait=may_wait, may_ask=may_ask)
        picture = self.evidence.fresh_picture if may_wait and may_ask and plan.intent.target else None
        if action.effect == "page":
            self.evidence.touch()
        if plan.intent.verb != "look":
            await self._through_gate(action, plan, step, outcome, picture)
        elif action.effect == "page":
            await self._act(plan, outcome)
        else:
            self._keep(await plan.run(), outcome)
            if action.effect == "read" and context.browser.tabs:
                context.watch.scan(context.tab, outcome.output)

    async def _plan(self, action: Action) -> Plan:
        """Only planning is tried again: it does nothing, so no click or write can happen twice."""
        for _ in range(self.context.watch.config.max_retries_per_step):
            with contextlib.suppress(PageChanged):
                return await self._plan_in_view(action)
        return await self._plan_in_view(action)

    async def _plan_in_view(self, action: Action) -> Plan:
        """A long list gives its elements to other records as it scrolls, so a target is then looked up again."""
        plan = await action.plan(self.context)
        if plan.intent.target and plan.intent.target.just_scrolled:
            plan = await action.plan(self.context)
            if plan.intent.target:
                plan.intent.target.just_scrolled = True
        return plan

    async def _through_gate(
        self, action: Action, plan: Plan, step: Step, outcome: Outcome, picture: bytes | None
    ) -> None:
        context = self.context
        act = GatedAction(
            action.tool,
            plan.summary,
            plan.intent,
            context.caller.claim,
            ruled=context.caller.ruled,
            picture=picture,
            world=plan.world,
            step=step.step,
        )

        async def look_again() -> Intent:
            nonlocal plan
            plan = await action.plan(context)
            return plan.intent

        said_before = outcome.output
        try:
            await context.gate.admit(context.tabs, act, look_again)
            for listener in context.on_plan:
                listener(plan)
            if action.effect == "page":
                await self._act(plan, outcome)
            else:
                self._keep(await plan.run(), outcome)
        except asyncio.CancelledError:
            outcome.output = said_before if act.asked else outcome.output  # "Clicked" would read as a success
            raise
        except ActionError:
            if not (act.denial or act.failure):  # else the refusal is the cause, and the error only its echo
                raise
        finally:
            outcome.asked |= act.asked
            outcome.sent += act.sent
            step.verdict, step.risk = "approved" if outcome.asked else "passed", act.risk or step.risk
            context.gate.finish(act)
        await context.browser.drop_denied_input()
        if refusal := act.denial or act.failure:
            outcome.output = said_before
            raise refusal

    async def _act(self, plan: Plan, outcome: Outcome) -> None:
        context, tabs = self.context, self.context.tabs
        dialog_before = context.tab.dialog
        settle.begin(tabs)
        try:
            told_by_press = plan.starts_with_press and plan.world and not plan.world.parent
            if plan.intent.verb not in ("look", "navigate") and not (dialog_before or told_by_press):
                await begin_in(plan.world or await context.tab.main())
            self._keep(await plan.run(), outcome)
            await settle.settle(context.tabs, after_click_or_text=plan.intent.verb in ("activate", "enter"))
            if plan.verify and not context.tab.dialog:
                self._keep(await plan.verify(), outcome)
        except DialogOpen:
            if not plan.dialog_completes or context.tab.dialog is dialog_before:
                raise
            self._keep(f"{plan.summary}: done.", outcome)
        finally:
            tabs.network.end()
        if context.tab.dialog:
            outcome.notes.append(context.tab.describe_dialog())
        elif context.tab.chooser:
            context.tab.chooser = None
            outcome.notes.append("That opens a file chooser. Upload a file to the same target instead.")

    def _keep(self, result: str | Value, outcome: Outcome) -> None:
        text = result.text if isinstance(result, Value) else result
        outcome.output = "\n".join(filter(None, [outcome.output, text]))
        outcome.value = result.value if isinstance(result, Value) else None

    def _redact(self, outcome: Outcome) -> None:
        watch, tabs = self.context.watch, self.context.browser.tabs
        notes = [*outcome.notes, *(tabs.take_notes() if tabs else []), *watch.notes]
        watch.notes.clear()
        outcome.notes = [
            watch.safe(note) for note in dict.fromkeys(notes) if outcome.error not in note or not outcome.error
        ]
        outcome.output, outcome.error = watch.safe(outcome.output), watch.safe(outcome.error)
        outcome.value = map_strings(outcome.value, watch.safe)

    def _as_recorded(self, action: Action) -> dict[str, Any]:
        passwords = self.context.watch.activity.passwords
        recorded: dict[str, Any] = map_strings(action.as_json(), lambda text: MASK if text in passwords else text)
        return recorded | {"value": MASK} if action.handles_login and "value" in recorded else recorded

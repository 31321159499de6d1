"""Runs every step, whoever asks for it: one at a time, within its timeout, and then redacted and recorded."""

import asyncio
import logging
from collections.abc import Sequence
from time import monotonic
from typing import Any

from playwright.async_api import Error

from agentcore.actions.context import ActionContext, Caller
from agentcore.actions.registry import Action
from agentcore.browser.chromium.pool import first_line
from agentcore.browser.tab import Unresponsive
from agentcore.errors import ActionError, Blocked, Denied, Superseded, TimedOut
from agentcore.events import Notice, Step
from agentcore.evidence import Evidence
from agentcore.host import Host
from agentcore.security.gate.masking import MASK
from agentcore.step_run import UNHURRIED, Outcome, StepRun
from agentcore.text import map_strings, shorten

logger = logging.getLogger(__name__)
RECORDED_CHARACTERS = 4000


class Executor:
    def __init__(self, context: ActionContext, host: Host, steps_so_far: int = 0) -> None:
        self.context = context
        self.evidence = Evidence(context, host)
        self.lock = asyncio.Lock()
        self._steps = steps_so_far
        context.browser.enforcer.on_denied_input = lambda: context.log.background.spawn(self._reload_between_actions())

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
        """Run the actions until one fails, and record `step` with how they went. A `refusal` is only recorded."""
        run, clock, log = (
            StepRun(self.context, self.evidence, caller, step),
            self.context.controls.clock,
            self.context.log,
        )
        outcome, started, waited_before = run.outcome, monotonic(), clock.seconds
        effects = {action.effect for action in actions}
        self.evidence.cancel_late_picture()
        try:
            if refusal:
                outcome.fail(refusal)
            else:
                await self._run_in_time(run, actions, seconds)
                if step.source in UNHURRIED and effects - {"state"}:
                    await self.evidence.photograph(step)
        except asyncio.CancelledError:
            outcome.fail(ActionError("Stopped before it finished."))
            step.cut_short = True
            raise
        finally:
            outcome.milliseconds = round((monotonic() - started) * 1000)
            step.browser_ms = max(0, outcome.milliseconds - round((clock.seconds - waited_before) * 1000))
            self._redact(outcome)
            self._fill_in(step, actions, outcome)
            await asyncio.shield(log.background.spawn(log.record(step)))
        if step.source not in UNHURRIED:
            self.evidence.photograph_later(step if "page" in effects and not refusal else None)
        return outcome

    async def _run_in_time(self, run: StepRun, actions: Sequence[Action], seconds: float | None) -> None:
        """Run the actions, and turn each kind of failure into the step's error."""
        context, outcome, has_started = self.context, run.outcome, False
        try:
            async with asyncio.timeout(seconds):
                for action in actions:
                    if action.effect == "steps":  # each of its own steps takes the lock
                        outcome.summary, has_started = action.summary(), True
                        outcome.add(await action.run(context))
                    else:
                        async with self.lock:
                            with context.controls.clock.waiting():
                                await context.controls.until_handed_back()
                            has_started = True
                            await run.perform(action)
                    run.step.actions_done += 1
        except TimeoutError:
            is_waiting = outcome.asked and (not outcome.sent or (context.browser.tabs and context.tabs.network.holding))
            waiting = " The approval was withdrawn, and what it held was not sent." if is_waiting else ""
            outcome.fail(TimedOut(f"Timed out after {seconds:g} seconds.{waiting}"))
            if has_started:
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

    def _redact(self, outcome: Outcome) -> None:
        """Add the notes that have gathered, and take secrets out of all that the caller gets."""
        log, tabs, sanitize = self.context.log, self.context.browser.tabs, self.context.vault.sanitize
        notes = dict.fromkeys([*outcome.notes, *(tabs.take_notes() if tabs else []), *log.notes])
        log.notes.clear()
        outcome.notes = [sanitize(note) for note in notes if not (outcome.error and outcome.error in note)]
        outcome.output, outcome.error = sanitize(outcome.output), sanitize(outcome.error)
        outcome.value = map_strings(outcome.value, sanitize)

    def _fill_in(self, step: Step, actions: Sequence[Action], outcome: Outcome) -> None:
        context = self.context
        step.actions = [self._as_recorded(action) for action in actions]
        step.summary = outcome.summary or (actions[0].summary() if actions else step.summary)
        step.result, step.exit_code = shorten(outcome.text, RECORDED_CHARACTERS), outcome.exit_code
        if not outcome.exit_code and any(action.handles_login for action in actions):
            step.result = "Done. Login state is not recorded."
        if isinstance(outcome.cause, Blocked):
            step.verdict, step.denied = "refused", isinstance(outcome.cause, Denied)
        step.unasked = dict(+context.activity.unasked)
        context.activity.unasked.clear()
        self._add_reviews(step)
        if tabs := context.browser.tabs:
            step.url, step.title = tabs.current.url, tabs.current.title
            context.browser.keeper.nudge()
        self.evidence.collect(step)
        context.recent_steps.append(step)

    def _add_reviews(self, step: Step) -> None:
        """Add what the security model has used since the last step."""
        while self.context.state.reviews:
            usage, cost = self.context.state.reviews.pop()
            step.security_usage = usage.plus(step.security_usage)
            if cost is not None and (step.cost is not None or step.source != "agent"):
                step.cost = (step.cost or 0) + cost
            elif step.cost is not None:
                text = "The cost leaves out the security model, which has no known price. Set one in Settings."
                self.context.log.notice(Notice(kind="info", text=text))

    def _as_recorded(self, action: Action) -> dict[str, Any]:
        passwords = self.context.activity.passwords
        recorded: dict[str, Any] = map_strings(action.as_json(), lambda text: MASK if text in passwords else text)
        return recorded | {"value": MASK} if action.handles_login and "value" in recorded else recorded

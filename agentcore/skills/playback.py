"""Plays one run of a skill, step by step."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from time import monotonic

from agentcore.actions.context import Caller
from agentcore.actions.navigation import Navigate
from agentcore.actions.registry import Action
from agentcore.browser.reading.matching import Ambiguous, Lost
from agentcore.errors import ActionError, Blocked, Covered, ModelError, TimedOut
from agentcore.events import Notice, Step
from agentcore.executor import RECORDED_CHARACTERS, Executor
from agentcore.security.gate.risk import risky_address
from agentcore.security.secrets import PLACEHOLDER
from agentcore.skills.checks import Rejected, StepCheck
from agentcore.skills.definition import ENTERING, REFS, SLOT, Definition, SkillStep, fill, place_of
from agentcore.skills.host import Run, SkillHost
from agentcore.skills.repair import Repairer
from agentcore.skills.row_steps import row_step, trail_for
from agentcore.skills.write_tracker import WriteTracker
from agentcore.step_run import Outcome
from agentcore.text import shorten

_MOST_OUTPUT_CHARACTERS = 100_000
WaitUntilFree = Callable[[], Awaitable[object]]  # returns once nobody has paused the run or holds the controls


def sign_in_after(definition: Definition, index: int) -> range:
    """The steps that sign in right after the opening at `index`, if there are such."""
    steps = definition.steps
    end = next((at for at in range(index + 1, len(steps)) if steps[at].check.moves), index)
    fields = [step.target for step in steps[index + 1 : end] if step.target and step.tool == "type_text"]
    one_password = [field.kind for field in fields].count("password") == 1 and len(fields) <= 2
    return range(index + 1, end + 1) if steps[index].tool == "navigate" and one_password else range(0)


class Playback:
    def __init__(self, executor: Executor, host: SkillHost, tracker: WriteTracker, run: Run) -> None:
        self._executor = executor
        self._context = executor.context
        self._host = host
        self._tracker = tracker
        self._run = run
        self._progress = run.progress
        self._deadline = monotonic() + run.options.timeout if run.options.timeout else None
        self._repaired: dict[int, list[SkillStep]] = {}
        self._has_entered = False  # whether the page holds input that a new browser would lack
        self._last_step: int | None = None
        self._may_skip_sign_in = False
        self.has_lost_its_form = False  # the site's refusal has replaced the page

    @property
    def _values(self) -> Mapping[str, str]:
        return self._run.values | {name: str(value) for name, value in self._progress.outputs.items()}

    async def play(self, address: str, wait_until_free: WaitUntilFree, *, may_skip_sign_in: bool) -> None:
        """Play from the step that the run has reached, after opening `address` if given. Sets the run's state."""
        run, progress, steps = self._run, self._progress, self._run.definition.steps
        index, progress.results, run.error = progress.done, [], ""
        self._has_entered, self._may_skip_sign_in = index > 0 and not address, may_skip_sign_in
        trail = self._context.activity.trail = (
            None if run.row is None else trail_for(run, self._context.controls.takeovers)
        )
        while index < len(steps):
            await wait_until_free()
            self._tracker.begin(run, index)
            if trail:
                signs_in = any(index in sign_in_after(run.definition, at) for at in range(max(0, index - 6), index))
                trail.begin_step(row_step(steps[index], index, run, self._values, signs_in=signs_in))
            failure = await self._attempt(index, address)
            address = ""
            if failure:
                if trail:
                    trail.lose()
                run.error = run.error or self._context.vault.sanitize(f"Step {index + 1} ({steps[index]}): {failure}")
                if run.options.stop_on_error or isinstance(failure, TimedOut):
                    break
            index += 1
            if not failure and self._is_past_sign_in(index - 1):
                index = sign_in_after(run.definition, index - 1).stop
                await self._context.log.record(Notice(kind="info", text="Signed in already, so that is left out."))
            progress.done = progress.done if run.error else index
            await self._host.save_run(run)
        run.state = "succeeded" if not run.error else "unsure" if progress.has_unfinished_write else "stopped"
        if self._repaired:
            await self._offer_repair()

    async def _attempt(self, index: int, address: str) -> ActionError | None:
        step, started, self._last_step = self._run.definition.steps[index], monotonic(), None
        failure, output, documents = None, "", self._document()
        try:
            if address:
                await self._perform(Navigate(url=address), Caller("skill", confined=True))
            output = await self._take(index, step)
        except ActionError as error:
            failure = error
        except asyncio.CancelledError:
            self._run.error = f"Stopped during step {index + 1} ({step})."
            raise
        moved = documents != self._document()
        self.has_lost_its_form = moved and isinstance(failure, Rejected)
        self._has_entered = not moved and (self._has_entered or step.tool in ENTERING)
        if not failure and self._progress.wrote_at == index:
            self._note_landing(index)
        result = {
            "cmd": str(step),
            "stdout": shorten(output, RECORDED_CHARACTERS),
            "stderr": self._context.vault.sanitize(str(failure or "")),
            "exit_code": failure.exit_code if failure else 0,
            "duration_ms": round((monotonic() - started) * 1000),
        }
        self._progress.results.append(result | {"step": self._last_step, "step_index": index})
        return failure

    def _note_landing(self, index: int) -> None:
        """Note this page as a place to resume, unless it holds unsent input or loading it could repeat the write."""
        url = self._context.vault.sanitize(self._context.tab.url) if self._context.browser.tabs else ""
        by_get = any(write.method == "GET" for write in self._tracker.writes) or risky_address(url)
        if url.startswith("http") and not by_get:
            self._progress.after_write = index + 1, url
            if not self._has_entered:
                self._progress.landing = index + 1, url

    def _document(self) -> tuple[object, ...]:
        tabs = self._context.browser.tabs
        return (tabs.current, tabs.current.documents, place_of(tabs.current.url)) if tabs else ()

    async def _take(self, index: int, step: SkillStep) -> str:
        context = self._context
        url_before = context.vault.sanitize(context.tab.url) if context.browser.tabs else ""
        if step.unless_there and self._run.row is None and url_before == fill(step.action.get("url", ""), self._values):
            return "The page is open already."
        check = StepCheck(context, self._tracker, self._run.definition, index)
        await check.begin()
        try:
            output = await self._act(step)
        except (Lost, Ambiguous, Covered) as cause:
            if step.optional and isinstance(cause, Lost):
                return "Passed over, since it is not there."
            if self._progress.wrote_at == index or not await self._can_repair():
                raise
            output = await self._repair(index, cause)
        except ActionError as error:
            if type(error) is ActionError and step.writes:  # such as a button that stays disabled
                raise ActionError(f"{error}{await check.page_says()}") from None
            raise
        if context.browser.tabs and not self._is_past_sign_in(index):
            await check.verify(self._values)
        return output

    async def _act(self, step: SkillStep) -> str:
        action, targets = step.bound(self._values)
        self._refuse_smuggled_secrets(step, action)
        # The approver saw this step with these writes. A target that a parameter names is not what they saw.
        known = bool(step.writes) and not any(SLOT.search(each.name) for each in step.targets.values())
        ruled = known and set(step.writes) <= await self._host.granted(self._run.release_id)
        chosen_server = bool(SLOT.search("/".join(str(step.action.get("url", "")).split("/")[:3])))
        confined = self._run.options.by_model or chosen_server
        claim = f'A step of the skill "{self._run.key}", version {self._run.version}.'
        caller = Caller("skill", claim, learns=True, confined=confined, targets=targets, ruled=ruled)
        outcome = await self._perform(action, caller)
        if step.output:
            value = outcome.output if outcome.value is None else outcome.value
            too_long = len(str(value)) > _MOST_OUTPUT_CHARACTERS
            self._progress.outputs[step.output] = shorten(str(value), _MOST_OUTPUT_CHARACTERS) if too_long else value
        return outcome.output

    def _refuse_smuggled_secrets(self, step: SkillStep, action: Action) -> None:
        """Refuse a secret's placeholder that came from a page's text, or from two values joined together."""
        written = [str(step.action), *(self._run.values[name] for name in step.slots if name in self._run.values)]
        meant = {name for text in written for name in PLACEHOLDER.findall(text)}
        if set(PLACEHOLDER.findall(str(action.model_dump(exclude=set(REFS))))) - meant:
            raise Blocked("The text names a secret that the skill does not.")

    async def _perform(self, action: Action, caller: Caller) -> Outcome:
        seconds = self._context.navigation_seconds if action.tool in ("wait_for", "wait_until") else None
        if self._deadline:
            seconds = round(max(0.0, self._deadline - monotonic()), 1)
        step = Step(step=self._executor.next_step(), source="skill")
        self._last_step = step.step
        outcome = await self._executor.run([action], replace(caller, release_id=self._run.release_id), step, seconds)
        if not outcome.asked:
            self._progress.milliseconds += outcome.milliseconds
        if outcome.cause:
            raise outcome.cause
        return outcome

    async def _can_repair(self) -> bool:
        try:
            return self._run.options.repair and bool(await self._host.main_model())
        except ModelError:
            return False

    async def _repair(self, index: int, cause: ActionError) -> str:
        started = monotonic()
        await self._context.log.record(Notice(kind="info", text=f"The agent is repairing step {index + 1}."))
        repairer = Repairer(self._executor, self._host, self._tracker, self._run)
        try:
            async with asyncio.timeout(self._deadline and self._deadline - started):
                repair = await repairer.repair(index, cause)
        except TimeoutError:
            await self._context.browser.enforcer.withdraw()
            raise TimedOut(f"{cause} The time ran out while the agent was repairing it.") from None
        finally:
            self._progress.milliseconds += round((monotonic() - started) * 1000)
        last = repair.steps[-1]
        # A field that has already sent its text is not filled again.
        taken = repair.finished or (self._tracker.writes and last.tool in ENTERING and last.writes)
        output = "The agent took this step." if taken else await self._act(last)
        self._repaired[index] = repair.steps
        self._progress.repairs += 1
        return output

    async def _offer_repair(self) -> None:
        run, sound = self._run, {index: steps for index, steps in self._repaired.items() if index < self._progress.done}
        if not sound:
            return
        steps = [new for index, old in enumerate(run.definition.steps) for new in sound.get(index, [old])]
        note = f"The agent repaired step {', '.join(str(index + 1) for index in sound)} of version {run.version}."
        number = await self._host.offer_repair(run, run.definition.model_copy(update={"steps": steps}), note)
        await self._context.log.record(Notice(kind="info", text=f"{note} The repair is version {number}, a draft."))

    def _is_past_sign_in(self, index: int) -> bool:
        """Whether the opening at `index` has led straight to where the sign-in after it would."""
        steps, tabs = self._run.definition.steps, self._context.browser.tabs
        if not (self._may_skip_sign_in and tabs and (span := sign_in_after(self._run.definition, index))):
            return False
        return steps[span[-1]].check.allows(tabs.current.url) and not steps[index].check.allows(tabs.current.url)

"""Observe, decide, act, until the model says that it is done."""

import json
from collections.abc import Callable

from agentcore.actions.context import Caller
from agentcore.actions.task import AskUser, Done
from agentcore.agent.answers import data_of
from agentcore.agent.budget import Budget
from agentcore.agent.history import RESULT_CHARACTERS, History
from agentcore.agent.model_call import think
from agentcore.agent.observation import describe_present, look, marked_picture, what_changed
from agentcore.agent.progress import Progress
from agentcore.agent.reply import SCHEMA_NAME, ModelStep, reply_schema, system_prompt
from agentcore.agent.transcript import Transcript
from agentcore.errors import ActionError, ModelError
from agentcore.events import Event, Notice, Result, StateChanged, Step
from agentcore.executor import Executor, Outcome
from agentcore.host import Host
from agentcore.llm.model import Prompt, data_url
from agentcore.security.injection import Fence
from agentcore.security.watch import Watch

_MOST_IMAGES = 8


async def wait_while_halted(watch: Watch) -> bool:
    """Returns whether it had to."""
    had_to = watch.controls.halted
    await watch.show_halt()
    while watch.controls.halted:
        with watch.people.waiting():
            await watch.controls.until_free()
        await watch.show_halt()
    return had_to


class Agent:
    def __init__(self, executor: Executor, host: Host, past: list[Event]) -> None:
        self._fence = Fence()
        self.history = History(self._fence, past)
        self._executor = executor
        self._context = executor.context
        self._watch = executor.context.watch
        self._host = host
        self._progress = Progress()
        self._budget = Budget(self._watch.config)
        self._images: list[str] = []
        self._page_before: str | None = None  # as it was before the last action on it
        self._last_reading = ""
        self._skills: list[str] = []
        self._context.memory.update(self.history.memory)
        self._watch.activity.private.add(*self.history.memory.values())

    async def run(self, enough: Callable[[Step], bool] | None = None) -> Result | StateChanged:
        """Returns the result, or the state in which the run waits for a person. Raises `ModelError`.

        `enough` is asked after each step, and ends the run with an empty result.
        """
        self._progress, self._budget, self._images = Progress(), Budget(self._watch.config), []
        self._skills = await self._host.released_skills() if self._context.run_skill else []
        self._watch.vault.replace(await self._host.secrets())
        try:
            return await self._take_steps(enough)
        finally:
            self._context.browser.cpu_slot.end()

    async def _take_steps(self, enough: Callable[[Step], bool] | None) -> Result | StateChanged:
        """Acting and the next observation share a turn on the machine, so that one picture serves both."""
        controls, config = self._watch.controls, self._watch.config
        while True:
            await self._wait_while_halted()
            page = await self._observe()
            if controls.halted:
                continue
            self._read_messages()
            self._progress.saw(page)
            if self._progress.idle_steps >= config.max_stuck_steps:
                reason = f"I am stuck: my last {config.max_stuck_steps} actions got nowhere. What should I try?"
                return StateChanged(state="waiting", reason=reason)
            if limit := self._budget.exhausted():
                return StateChanged(state="paused", reason=limit)
            step = Step(step=self._executor.next_step(), source="agent")
            takeovers, transcript = controls.takeovers, Transcript()
            chosen = await self._decide(page, step, transcript)
            await self._context.browser.cpu_slot.begin()
            await self._wait_while_halted()
            ending = await self._act(chosen, step, page, takeovers)
            await transcript.store(step.step, self._host, self._watch)
            if enough and enough(step) and not ending:
                return Result(output="")
            if ending:
                return ending

    async def _wait_while_halted(self) -> None:
        if await wait_while_halted(self._watch):
            self._progress = Progress()

    async def _observe(self) -> str:
        await self._context.browser.cpu_slot.begin()
        async with self._executor.lock:
            return await look(self._context)

    def _read_messages(self) -> None:
        unread = self._watch.controls.take_unread()
        for decision in self._watch.operator_notes:
            if decision.note not in (said.text for said in unread):
                deed = "approving" if decision.status == "approved" else "denying"
                self.history.tell(f"User, on {deed} that: {decision.note}")
        self._watch.operator_notes.clear()
        if unread:
            self._progress = Progress()
            self._images = [*self._images, *(image for said in unread for image in said.images)][-_MOST_IMAGES:]

    async def _decide(self, page: str, step: Step, transcript: Transcript) -> ModelStep:
        model, price, config = await self._host.main_model(), await self._host.main_price(), self._watch.config
        if config.max_cost and not price:
            self._watch.notice(
                Notice(kind="info", text="The cost limit cannot hold: this model has no price in Settings.")
            )
        sees = config.main_use_screenshot and model.takes_images
        if sees and (picture := await marked_picture(self._context, self._executor.evidence.fresh_picture)):
            self._context.pictures_for_model.append(picture)
        self._context.browser.cpu_slot.end()
        try:
            return await think(model, self._prompt(page), self._watch, step, transcript, price)
        except ModelError as error:
            if step.usage or transcript:  # the unusable replies and their cost belong in the trace too
                step.summary, step.result, step.exit_code = "No usable reply", str(error), 1
                await self._watch.record(step)
                await transcript.store(step.step, self._host, self._watch)
            raise

    def _prompt(self, page: str) -> Prompt:
        sections = ["# Skills\n" + "\n".join(self._skills)] if self._skills else []
        sections.append(f"# So far\n{self.history.render()}")
        if self.history.schema is not None:
            sections.append(
                f"Give `done` its `data` as JSON text that fits this schema: {json.dumps(self.history.schema)}"
            )
        change = "" if self._page_before is None else what_changed(self._page_before, page)
        sections.append(describe_present(self._context, self._fence, page, self._last_reading, change))
        pictures, self._context.pictures_for_model = self._context.pictures_for_model, []
        images = [*self._images, *map(data_url, pictures)]
        text = self._watch.safe("\n\n".join(sections))
        return Prompt(system_prompt(), text, SCHEMA_NAME, reply_schema(), images)

    async def _act(self, chosen: ModelStep, step: Step, page: str, takeovers: int) -> Result | StateChanged | None:
        last, data, refusal = chosen.actions[-1], None, None
        try:
            if self._watch.controls.takeovers != takeovers:
                raise ActionError("Not done, because the user worked in the page after you decided. Look again.")
            if self._watch.controls.unread:
                raise ActionError("Not done, because the user has written since you decided. Read that first.")
            if chosen.browser_action and (objection := self._progress.objection(page, chosen.browser_action)):
                raise ActionError(objection)
            if isinstance(last, Done):
                data = data_of(last, self.history.schema)
        except ActionError as error:
            refusal = error
        caller = Caller("agent", chosen.thought, learns=True)
        outcome = await self._executor.run(chosen.actions, caller, step, refusal=refusal)
        self._remember(step, outcome)
        self._page_before = page if chosen.browser_action and chosen.browser_action.effect == "page" else None
        if outcome.exit_code or self._watch.controls.unread:
            return None
        if isinstance(last, Done):
            return Result(output=last.output, data=data, files=last.files)
        return StateChanged(state="waiting", reason=last.question) if isinstance(last, AskUser) else None

    def _remember(self, step: Step, outcome: Outcome) -> None:
        self.history.add(step)
        self._budget.spend(step)
        self._last_reading = outcome.text if len(outcome.text) > RESULT_CHARACTERS else ""
        if outcome.asked:
            self._progress.excuse_last()

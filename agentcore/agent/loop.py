"""The agent's loop: observe the page, ask the model, execute its actions."""

import json
from collections.abc import Callable

from agentcore.actions.context import Caller
from agentcore.actions.task import AskUser, Done
from agentcore.agent.answers import data_of
from agentcore.agent.budget import Budget
from agentcore.agent.halting import wait_while_halted
from agentcore.agent.history import RESULT_CHARACTERS, History
from agentcore.agent.model_call import think
from agentcore.agent.observation import describe_present, look, marked_picture, what_changed
from agentcore.agent.progress import Progress
from agentcore.agent.reply import SCHEMA_NAME, ModelStep, reply_schema, system_prompt
from agentcore.agent.transcript import Transcript
from agentcore.controls import MAX_IMAGES
from agentcore.errors import ActionError, ModelError
from agentcore.events import Event, Notice, Result, StateChanged, Step
from agentcore.executor import Executor
from agentcore.host import Host
from agentcore.llm.model import Prompt, data_url
from agentcore.security.injection import Fence
from agentcore.step_run import Outcome

Ending = Result | StateChanged  # the answer, or the state in which the run waits for a person


class Agent:
    def __init__(self, executor: Executor, host: Host, past: list[Event]) -> None:
        self._fence = Fence()
        self.history = History(self._fence, past)
        self._executor = executor
        self._context = context = executor.context
        self._config, self._controls, self._cpu_slot = context.config, context.controls, context.browser.cpu_slot
        self._host = host
        self._progress = Progress()
        self._budget = Budget(self._config)
        self._images: list[str] = []
        self._page_before: str | None = None  # as it was before the last action on it
        self._last_reading = ""
        self._takeovers_seen = 0  # when the model was last asked
        self._skills: list[str] = []
        context.memory.update(self.history.memory)
        context.activity.private.add(*self.history.memory.values())

    async def run(self, enough: Callable[[Step], bool] | None = None) -> Ending:
        """Take steps until the task ends or needs a person. Raises `ModelError`.

        `enough` is asked after each step, and ends the run with an empty result.
        """
        self._progress, self._budget, self._images = Progress(), Budget(self._config), []
        self._skills = await self._host.released_skills() if self._context.run_skill else []
        await self._context.state.reload_secrets()
        # Executing and the next observation share a slot, so that one picture serves both.
        async with self._cpu_slot:
            while True:
                page = await self._observe()
                if stop := self._reason_to_stop():
                    return stop
                step, transcript = Step(step=self._executor.next_step(), source="agent"), Transcript()
                chosen = await self._ask(page, step, transcript)
                ending = await self._execute(chosen, step, page)
                await transcript.store(step.step, self._host, self._context.state)
                is_enough = enough and enough(step)
                if ending or is_enough:
                    return ending or Result(output="")

    async def _observe(self) -> str:
        """Read the page and the user's new messages, once nobody halts the run."""
        while True:
            await self._wait_while_halted()
            await self._cpu_slot.begin()
            async with self._executor.lock:
                page = await look(self._context)
            if not self._controls.halted:
                self._read_messages()
                self._progress.saw(page)
                return page

    async def _wait_while_halted(self) -> None:
        if self._controls.halted:
            self._progress = Progress()
        await wait_while_halted(self._controls, self._context.log)

    def _read_messages(self) -> None:
        unread = self._controls.take_unread()
        for status, note in self._controls.decision_notes:
            if note not in (message.text for message in unread):
                self.history.tell(f"User, on {'approving' if status == 'approved' else 'denying'} that: {note}")
        self._controls.decision_notes.clear()
        if unread:
            self._progress = Progress()
            self._images = [*self._images, *(image for message in unread for image in message.images)][-MAX_IMAGES:]

    def _reason_to_stop(self) -> StateChanged | None:
        if self._progress.idle_steps >= self._config.max_stuck_steps:
            reason = f"I am stuck: my last {self._config.max_stuck_steps} actions got nowhere. What should I try?"
            return StateChanged(state="waiting", reason=reason)
        limit = self._budget.exhausted()
        return StateChanged(state="paused", reason=limit, code="limit") if limit else None

    async def _ask(self, page: str, step: Step, transcript: Transcript) -> ModelStep:
        """Ask the model for the next actions."""
        context, self._takeovers_seen = self._context, self._controls.takeovers
        model, price = await self._host.main_model(), await self._host.main_price()
        if self._config.max_cost and not price:
            text = "The cost limit cannot hold: this model has no price in Settings."
            context.log.notice(Notice(kind="info", text=text))
        sees = self._config.main_use_screenshot and model.takes_images
        if sees and (picture := await marked_picture(context, self._executor.evidence.fresh_picture)):
            context.pictures_for_model.append(picture)
        try:
            async with self._cpu_slot.released():
                return await think(model, self._prompt(page), context, step, transcript, price)
        except ModelError as error:
            if step.usage or transcript:  # the unusable replies and their cost belong in the trace too
                step.summary, step.result, step.exit_code = "No usable reply", str(error), 1
                await context.log.record(step)
                await transcript.store(step.step, self._host, context.state)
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
        text = self._context.vault.sanitize("\n\n".join(sections))
        return Prompt(system_prompt(), text, SCHEMA_NAME, reply_schema(), images)

    async def _execute(self, chosen: ModelStep, step: Step, page: str) -> Ending | None:
        """Run the model's actions, unless they are out of date. Returns an ending if they end the run."""
        await self._wait_while_halted()
        last, data, refusal = chosen.actions[-1], None, None
        try:
            if self._controls.takeovers != self._takeovers_seen:
                raise ActionError("Not done, because the user worked in the page after you decided. Look again.")
            if self._controls.unread:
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
        if outcome.exit_code or self._controls.unread:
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

"""The agent's loop: observe the page, ask the model, execute its actions."""

import json
from collections.abc import Callable

from agentcore.actions.context import Caller
from agentcore.actions.registry import Action
from agentcore.actions.task import AskUser, Done
from agentcore.agent.answers import data_of
from agentcore.agent.appearance import Appearance
from agentcore.agent.batch import Place, reason_to_end, steps_of
from agentcore.agent.budget import Budget
from agentcore.agent.halting import wait_while_halted
from agentcore.agent.history import RESULT_CHARACTERS, History
from agentcore.agent.model_call import ModelCall
from agentcore.agent.observation import Observation, describe_present, look, marked_picture, what_changed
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

_MOST_READ = 15_000  # characters, by the actions of one reply
_MOST_PICTURES = 3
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
        self._appearance = Appearance(context)
        self._budget = Budget(self._config)
        self._images: list[str] = []
        self._seen: Observation | None = None
        self._has_acted = False  # on the page, since then
        self._readings: list[str] = []  # the results of the last reply that are too long for the history
        self._skills: list[str] = []
        context.memory.update(self.history.memory)
        context.activity.private.add(*self.history.memory.values())

    async def run(self, enough: Callable[[Step], bool] = lambda step: False) -> Ending:
        """Take steps until the task ends or needs a person. Raises `ModelError`.

        `enough` is asked after each step, and ends the run with an empty result.
        """
        self._progress, self._budget, self._images = Progress(), Budget(self._config), []
        self._skills = await self._host.released_skills() if self._context.run_skill else []
        await self._context.state.reload_secrets()
        # Executing and the next observation share a slot, so that one picture serves both.
        async with self._cpu_slot:
            while True:
                seen = await self._observe()
                if stop := self._reason_to_stop():
                    return stop
                step, transcript = self._new_step(), Transcript()
                chosen = await self._ask(seen, step, transcript)
                ending = await self._execute(chosen, seen, step, enough)
                await transcript.store(step.step, self._host, self._context.state)
                if ending:
                    return ending

    async def _observe(self) -> Observation:
        """Read the page and the user's new messages, once nobody halts the run."""
        while True:
            await self._wait_while_halted()
            await self._cpu_slot.begin()
            async with self._executor.lock:
                page = await look(self._context)
            if not self._controls.halted:
                self._read_messages()
                return await self._observed(page)

    async def _observed(self, page: str) -> Observation:
        context, before, picture = self._context, self._seen, self._executor.evidence.picture
        seen = Observation(page, picture, Place.of(context), self._controls.takeovers)
        if before and before.takeovers != seen.takeovers:
            self._has_acted = False  # what has changed may be the person's work
        if before and before.page == page:
            seen.looks = before.looks
            if self._has_acted and await self._appearance.has_changed(before.picture, picture):
                seen.looks, seen.change = hash(picture), "Only what the picture shows."
        if before and self._has_acted:
            seen.change = seen.change or what_changed(before.page, page)
        self._progress.saw((hash(page), seen.looks))
        self._seen = seen
        self._appearance.forget_redraws()
        return seen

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

    def _new_step(self) -> Step:
        return Step(step=self._executor.next_step(), source="agent")

    async def _ask(self, seen: Observation, step: Step, transcript: Transcript) -> ModelStep:
        """Ask the model for the next actions."""
        context, model = self._context, await self._host.main_model()
        if self._config.max_cost and not model.price:
            text = "The cost limit cannot hold: this model has no known price. Set one in Settings."
            context.log.notice(Notice(kind="info", text=text))
        sees = self._config.main_use_screenshot and model.takes_images
        if sees and (picture := await marked_picture(context, self._executor.evidence.fresh_picture)):
            context.pictures_for_model.append(picture)
        try:
            async with self._cpu_slot.released():
                return await ModelCall(model, self._config, context.log, step, transcript).ask(self._prompt(seen))
        except ModelError as error:
            if step.usage or transcript:  # the unusable replies and their cost belong in the trace too
                step.summary, step.result, step.exit_code = "No usable reply", str(error), 1
                await context.log.record(step)
                await transcript.store(step.step, self._host, context.state)
            raise

    def _prompt(self, seen: Observation) -> Prompt:
        """Put what changes least first, so that servers can cache it."""
        context, (aged, recent) = self._context, self.history.render()
        skills = "# Skills\n" + "\n".join(self._skills) + "\n\n" if self._skills else ""
        start, sections = context.vault.sanitize(f"{skills}# So far\n{aged}"), [recent]
        if self.history.schema is not None:
            schema = json.dumps(self.history.schema)
            sections.append(f"Give `done` its `data` as JSON text that fits this schema: {schema}")
        sections.append(describe_present(context, self._fence, seen.page, "\n\n".join(self._readings), seen.change))
        pictures, context.pictures_for_model = context.pictures_for_model, []
        text, images = start + context.vault.sanitize("\n\n".join(sections)), [*self._images, *map(data_url, pictures)]
        return Prompt(system_prompt(), text, SCHEMA_NAME, reply_schema(), images, len(start) if aged else 0)

    async def _execute(
        self, chosen: ModelStep, seen: Observation, first: Step, enough: Callable[[Step], bool]
    ) -> Ending | None:
        """Run the reply's actions, each as a step, until the rest are out of date. Returns an ending, if one comes."""
        await self._wait_while_halted()
        caller, batch = Caller("agent", chosen.thought, learns=True), steps_of(chosen.actions)
        step, refusal = first, self._objection(chosen, seen)
        self._readings, self._has_acted = [], False
        while True:
            actions = batch.pop(0)
            outcome, ending = await self._take_step(actions, caller, step, refusal)
            if enough(step) or ending:
                ending = ending or Result(output="")
            if not batch:
                return ending
            why = self._reason_to_skip(seen, ending) or reason_to_end(self._context, seen.place, outcome, batch[0][0])
            if why:
                await self._skip(batch, why)
                return ending
            await self._cpu_slot.begin()
            step = self._new_step()
            step.chosen_in, step.cost = first.step, None if first.cost is None else 0

    def _reason_to_skip(self, seen: Observation, ending: Ending | None) -> str | None:
        if ending or self._budget.exhausted():
            return "the run stopped there"
        if self._controls.takeovers != seen.takeovers:
            return "somebody worked in the page"
        is_full = sum(map(len, self._readings)) > _MOST_READ or len(self._context.pictures_for_model) >= _MOST_PICTURES
        return "one prompt holds no more than was read" if is_full else None

    def _objection(self, chosen: ModelStep, seen: Observation) -> ActionError | None:
        """Say why none of the reply's actions may run."""
        if self._controls.takeovers != seen.takeovers:
            return ActionError("Not done, because the user worked in the page after you decided. Look again.")
        if self._controls.unread:
            return ActionError("Not done, because the user has written since you decided. Read that first.")
        in_browser = [each for each in chosen.actions if each.effect != "state"]
        objection = self._progress.objection(in_browser) if in_browser else None
        return ActionError(objection) if objection else None

    async def _take_step(
        self, actions: list[Action], caller: Caller, step: Step, refusal: ActionError | None
    ) -> tuple[Outcome, Ending | None]:
        last, data = actions[-1], None
        if isinstance(last, Done) and not refusal:
            try:
                data = data_of(last, self.history.schema)
            except ActionError as error:
                refusal = error
        outcome = await self._executor.run(actions, caller, step, refusal=refusal)
        self.history.add(step)
        self._budget.spend(step)
        if last.effect == "page":
            self._has_acted = True
            self._appearance.note_step()
        if len(outcome.text) > RESULT_CHARACTERS:
            self._readings.append(outcome.text)
        if outcome.asked:
            self._progress.excuse_last()
        if outcome.exit_code or self._controls.unread:
            return outcome, None
        if isinstance(last, Done):
            return outcome, Result(output=last.output, data=data, files=last.files)
        return outcome, StateChanged(state="waiting", reason=last.question) if isinstance(last, AskUser) else None

    async def _skip(self, batch: list[list[Action]], why: str) -> None:
        """Tell the model and the operator. Only tools are named, since an argument may be a password."""
        tools = ", ".join(actions[0].tool for actions in batch)
        self.history.add_to_last_step(f"The rest of that reply was skipped, because {why}: {tools}.")
        if tools != "done":
            await self._context.log.record(Notice(kind="info", text=f"Skipped {tools}, because {why}."))

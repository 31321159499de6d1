"""Repairs a skill: the agent takes one step whose target is gone, and its actions become the replacement."""

from dataclasses import dataclass

from agentcore.actions.registry import REGISTRY
from agentcore.agent.loop import Agent
from agentcore.browser.reading.descriptors import Descriptor
from agentcore.errors import ActionError, Covered, ModelError
from agentcore.events import Result, Step
from agentcore.executor import Executor
from agentcore.security.injection import Fence
from agentcore.skills.compiler import Compiler
from agentcore.skills.definition import SkillStep, fill
from agentcore.skills.host import Run, SkillHost
from agentcore.skills.recording import Done, done_in
from agentcore.skills.write_tracker import WriteTracker

MOST_STEPS = 6
_KINDS = {"append_text": "type_text", "date_input": "type_text", "click_coordinates": "click", "double_click": "click"}
_TASK = """A recorded routine has stopped at one step, because the page has changed. Take that step, and no later one: \
the routine goes on by itself afterwards.

{story}

{how} Then call `done`. If you cannot tell which element is meant, or it is gone, do not guess: call `ask_user`."""


@dataclass
class Repair:
    """The steps that replace a broken one. Unless `finished`, the last of them is yet to be taken."""

    steps: list[SkillStep]
    finished: bool


def _kind(tool: str) -> str:
    return _KINDS.get(tool, tool)


def _is_the_same(one: Descriptor | None, other: Descriptor | None) -> bool:
    return bool(one and other and (one.family, one.gist) == (other.family, other.gist))


class Repairer:
    def __init__(self, executor: Executor, host: SkillHost, tracker: WriteTracker, run: Run) -> None:
        self._executor = executor
        self._host = host
        self._tracker = tracker
        self._run = run
        self._taken: list[Step] = []
        self._hidden = {each.name for each in run.definition.parameters if each.sensitive}
        self._values = {name: value for name, value in run.values.items() if name not in self._hidden}

    async def repair(self, index: int, cause: ActionError) -> Repair:
        """Have the agent take the step at `index`. Raises `ActionError` if it could not."""
        broken, context = self._run.definition.steps[index], self._executor.context
        agent = Agent(self._executor, self._host, [])
        agent.history.tell(f"User (a new task): {self._task(index, cause)}")
        run_skill, context.run_skill = context.run_skill, None
        try:
            ending = await agent.run(lambda step: self._is_enough(step, broken))
        except ModelError as error:
            raise ActionError(f"{cause} The model could not repair it: {error}") from None
        finally:
            context.run_skill = run_skill
        done = [each for each in done_in(self._taken) if each.targets]
        if not broken.output:
            done = [each for each in done if each.action["tool"] != "get"]
        if not (isinstance(ending, Result) and done):
            why = "It found nothing to do." if isinstance(ending, Result) else ending.reason
            raise ActionError(f"{cause} The agent could not repair it: {why}")
        return self._replacement(broken, done, cause)

    def _task(self, index: int, cause: ActionError) -> str:
        definition = self._run.definition
        step, lines = definition.steps[index], [fill(str(each), self._values) for each in definition.steps]
        story = [
            f"The routine: {definition.description or self._run.key}",
            *(f"Done: {line}" for line in lines[max(0, index - 5) : index]),
            f"THE STEP: {lines[index]}",
            f"Why it stopped: {cause}",
            *(f"Later, not yours: {line}" for line in lines[index + 1 : index + 3]),
        ]
        how = "Do the same to the element that now serves that purpose."
        if isinstance(cause, Covered):
            how = "Only close what covers the target. The routine will take the step itself."
        elif step.output:
            how = f'Call `save_memory` with the key "{step.output}" and the whole text of that element.'
        elif step.slots & self._hidden:
            how = "Only click the field that now serves that purpose. The routine will type into it."
        return _TASK.format(story=Fence().around("\n".join(story)), how=how)

    def _is_enough(self, step: Step, broken: SkillStep) -> bool:
        """Whether to stop the agent now. It might otherwise take later steps, which the skill would repeat."""
        self._taken.append(step)
        if step.usage:
            self._run.progress.tokens += step.usage.input_tokens + step.usage.output_tokens
        kinds = {_kind(each.action["tool"]) for each in done_in([step])}
        took_it = _kind(broken.tool) in kinds - {"click"}
        arrived = broken.check.moves and broken.check.allows(step.url) and not broken.check.allows(step.url_before)
        if took_it or arrived or self._tracker.writes or step.verdict == "refused":
            return True
        if len(self._taken) >= MOST_STEPS:
            raise ActionError(f"The agent did not repair it within {MOST_STEPS} steps.")
        return False

    def _replacement(self, broken: SkillStep, done: list[Done], cause: ActionError) -> Repair:
        if any(step.verdict == "refused" for step in self._taken):
            raise ActionError(f"{cause} The repair was refused: {self._taken[-1].result}")
        compiler = Compiler(self._values)
        *before, last = map(compiler.step, done)
        for step in (*before, last):
            step.optional, step.output = True, ""
        if isinstance(cause, Covered) and not _is_the_same(last.target, broken.target):
            return Repair([*before, last, broken], finished=False)
        if not (last.target and broken.target):
            raise cause
        name = next(iter(broken.targets))
        mended = broken.model_copy(update={"targets": {name: last.target}})
        if _kind(last.tool) == _kind(broken.tool) and len(broken.targets) == 1 and name == "ref":
            # The model may have entered another value, so the step runs again with its own.
            return Repair([*before, mended], finished=not (REGISTRY[broken.tool].sets_value or broken.output))
        if self._tracker.writes or _kind(last.tool) == _kind(broken.tool):
            kept = {"id": broken.id, "optional": False, "check": broken.check}
            kept |= {"writes": broken.writes, "noise": broken.noise}
            return Repair([*before, last.model_copy(update=kept)], finished=True)
        if last.target.family == broken.target.family != "press":
            return Repair([*before, mended], finished=False)
        return Repair([*before, last, broken], finished=False)  # it may have opened what holds the target

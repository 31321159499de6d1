"""The agent's actions on its own task. The loop acts on them once they have run."""

import contextlib
import json
from typing import Any

from pydantic import BaseModel, Field, field_validator

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action
from agentcore.browser.reading.elements import Query, locate
from agentcore.errors import ActionError
from agentcore.text import shorten

MEMORY_CHARACTERS = 12_000


class SaveMemory(Action, tool="save_memory", effect="state"):
    """Keep a fact for later steps. Pages and old steps are forgotten, and memory is not."""

    key: str
    value: str

    async def run(self, context: ActionContext) -> str:
        memory = context.memory | {self.key: self.value}
        if sum(len(key + value) for key, value in memory.items()) > MEMORY_CHARACTERS:
            raise ActionError(f"Memory holds {MEMORY_CHARACTERS} characters. Overwrite a fact that you no longer need.")
        context.memory[self.key] = self.value
        context.activity.private.add(self.value)
        await self._note_source_element(context)
        return f'Remembered "{self.key}".'

    async def _note_source_element(self, context: ActionContext) -> None:
        """Describe the element that shows exactly this value, if any, so that a skill can read it afresh."""
        if context.caller.learns and context.browser.tabs and self.value.strip() and not context.tabs.network.holding:
            with contextlib.suppress(ActionError):
                shown = await locate(context.tab, Query(by="text", value=self.value, exact=True))
                await context.note_target(f"memory:{self.key}", shown, to_act=False)

    def summary(self) -> str:
        return f"Remember {self.key}: {shorten(self.value, 100)}"


class Argument(BaseModel, coerce_numbers_to_str=True):
    name: str
    value: str


class RunSkill(Action, tool="run_skill", effect="steps"):
    """Replay one of the listed skills by its key, with `params` as [{name, value}]. It is faster than its steps."""

    key: str
    params: list[Argument] = []

    @field_validator("params", mode="before")
    @classmethod
    def _from_mapping(cls, params: Any) -> Any:
        if isinstance(params, dict):
            return [{"name": name, "value": value} for name, value in params.items()]
        return params

    async def run(self, context: ActionContext) -> str:
        if context.run_skill is None:
            raise ActionError("A skill cannot be run from within another.")
        return await context.run_skill(self.key, {each.name: each.value for each in self.params})

    def summary(self) -> str:
        return f"Run the skill {self.key}"


class AskUser(Action, tool="ask_user", effect="state"):
    """Ask the user and wait: for a choice, a missing fact, a login or a CAPTCHA."""

    question: str = Field(min_length=1)

    async def run(self, context: ActionContext) -> str:
        return "Asked the user."

    def summary(self) -> str:
        return "Ask the user"


class Done(Action, tool="done", effect="state"):
    """End the task. `output` is the answer, in Markdown. `files` hands over workspace files."""

    output: str = ""
    data: str | None = None
    files: list[str] = []

    @field_validator("output", "data", mode="before")
    @classmethod
    def _as_json_text(cls, value: Any) -> Any:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value

    async def run(self, context: ActionContext) -> str:
        paths = (context.workspace.spell(context.workspace.existing(path)) for path in self.files)
        self.files = list(dict.fromkeys(paths))
        return "Finished."

    def summary(self) -> str:
        return "Give the answer"

"""The agent's actions on its own task. The loop acts on them once they have run."""

import json
from typing import Any

from pydantic import Field, field_validator

from agentcore.actions.registry import Action
from agentcore.actions.stage import Stage
from agentcore.errors import ActionError
from agentcore.text import shorten

MEMORY_CHARACTERS = 12_000


class SaveMemory(Action, tool="save_memory", effect="state"):
    """Keep a fact for later steps. Pages and old steps are forgotten, and memory is not."""

    key: str
    value: str

    async def run(self, stage: Stage) -> str:
        if sum(len(key + value) for key, value in (stage.memory | {self.key: self.value}).items()) > MEMORY_CHARACTERS:
            raise ActionError(f"Memory holds {MEMORY_CHARACTERS} characters. Overwrite a fact that you no longer need.")
        stage.memory[self.key] = self.value
        stage.watch.activity.private.add(self.value)
        return f'Remembered "{self.key}".'

    def summary(self) -> str:
        return f"Remember {self.key}: {shorten(self.value, 100)}"


class AskUser(Action, tool="ask_user", effect="state"):
    """Ask the user and wait: for a choice, a missing fact, a login or a CAPTCHA."""

    question: str = Field(min_length=1)

    async def run(self, stage: Stage) -> str:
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

    async def run(self, stage: Stage) -> str:
        self.files = [stage.workspace.spell(stage.workspace.existing(path)) for path in self.files]
        return "Finished."

    def summary(self) -> str:
        return "Give the answer"

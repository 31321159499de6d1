"""The history section of the prompt. Messages stay whole, and steps shrink as they age."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from agentcore.agent.answers import Schema
from agentcore.events import Event, Message, Result, StateChanged, Step
from agentcore.security.injection import Fence
from agentcore.text import shorten

# Steps age in blocks, so that the start of the prompt stays the same, and cached, for several steps.
_BLOCK = 6
_REMEMBERED_STEPS = 60
RESULT_CHARACTERS = 600


@dataclass(frozen=True)
class _Entry:
    whole: str
    brief: str | None = None  # None for what is never shortened


def _message_text(message: Message, fence: Fence) -> str:
    parts = [message.text]
    if message.files:
        parts.append(f"(Attached: {', '.join(message.files)})")
    if quote := message.quote:
        marks = (
            f"{each.kind} at {each.x},{each.y} ({each.width}x{each.height}): {each.text}" for each in quote.passages
        )
        parts.append("They point at these places (a picture shows the marks):")
        parts.append(fence.around("\n".join([quote.title, quote.url, *marks])))
    return "\n".join(parts)


class History:
    def __init__(self, fence: Fence, past: Iterable[Event] = ()) -> None:
        self.memory: dict[str, str] = {}
        self.schema: Schema | None = None
        self._fence = fence
        self._entries: list[_Entry] = []
        for event in past:
            self.add(event)

    def add(self, event: Event) -> None:
        match event:
            case Message(starts_task=True):
                self.schema = event.output_schema
                self.tell(f"User (a new task): {_message_text(event, self._fence)}")
            case Message():
                self.schema = event.output_schema or self.schema
                self.tell(f"User: {_message_text(event, self._fence)}")
            case StateChanged(state="waiting"):
                self.tell(f"You asked: {event.reason}")
            case StateChanged(state="interrupted"):
                lost = "The run was interrupted, and this is a new browser: what was typed but not sent is gone."
                self.tell(f"{lost} {event.reason}")
            case Result():
                self.tell(f"You answered: {shorten(event.output, 2000)}")
            case Step(source="agent" | "operator"):
                self._add_step(event)

    def tell(self, text: str) -> None:
        self._entries.append(_Entry(text))

    def _add_step(self, step: Step) -> None:
        for action in step.actions[: step.actions_done]:
            if action["tool"] == "save_memory":
                self.memory[action["key"]] = action["value"]
        calls = json.dumps(step.actions, ensure_ascii=False) if step.actions else step.summary
        verdict = "Cut short" if step.cut_short else "Failed" if step.exit_code else "Result"
        whole = (
            f"Step {step.step}: {shorten(step.thought, 400)}\n  {shorten(calls, 400)}\n"
            f"  {verdict}: {self._fence.around(shorten(step.result, RESULT_CHARACTERS))}"
        )
        ending = f" {verdict.lower()}" if step.exit_code else ""
        brief = f"Step {step.step}: {self._fence.around(shorten(step.summary, 100))}{ending}"
        self._entries.append(_Entry(whole, brief))

    def render(self) -> str:
        steps = sum(entry.brief is not None for entry in self._entries)
        aged = max(0, steps // _BLOCK - 1) * _BLOCK
        forgotten = max(0, aged - _REMEMBERED_STEPS)
        lines, seen = [f"({forgotten} earlier steps are left out.)"] if forgotten else [], 0
        for entry in self._entries:
            if entry.brief is not None:
                seen += 1
            if entry.brief is None or seen > aged:
                lines.append(entry.whole)
            elif seen > forgotten:
                lines.append(entry.brief)
        return "\n".join(lines)

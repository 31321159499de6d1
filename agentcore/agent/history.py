"""The history section of the prompt. Messages stay whole, and steps shrink as they age."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from agentcore.agent.answers import Schema
from agentcore.events import Event, Message, Result, StateChanged, Step
from agentcore.security.injection import Fence
from agentcore.text import shorten

# Steps age in blocks, so that the start of the prompt stays the same, and cached, for several steps.
_BLOCK = 6
_REMEMBERED_STEPS = 60
_REPEATED_TASK = 600  # characters
RESULT_CHARACTERS = 600
_SET_ASIDE = (
    "The run was set aside until a person decided on your last action, and this is a new browser: "
    "what was typed but not sent is gone."
)
_AFTER_YES = (
    "What was approved has not been sent or done yet: you must make that change again. Enter exactly the same values "
    "and use the same control, since anything different needs a new approval. Then go on with the task."
)
_AFTER_NO = "Do not try that again unless they ask for it. Finish the task, and report what was left undone."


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
        self._task, self._task_at = "", 0
        for event in past:
            self.add(event)

    def add(self, event: Event) -> None:
        match event:
            case Message(starts_task=True):
                self.schema, self._task, self._task_at = event.output_schema, event.text, len(self._entries)
                self.tell(f"User (a new task): {_message_text(event, self._fence)}")
            case Message():
                self.schema = event.output_schema or self.schema
                self.tell(f"User: {_message_text(event, self._fence)}")
            case StateChanged(state="waiting"):
                self.tell(f"You asked: {event.reason}")
            case StateChanged(state="interrupted"):
                lost = "The run was interrupted, and this is a new browser: what was typed but not sent is gone."
                self.tell(f"{lost} {event.reason}")
            case StateChanged(code="set_aside"):
                self.tell(f"{_SET_ASIDE}\n{self._fence.around(event.reason)}")
            case StateChanged(code="approved" | "denied"):
                self.tell(f"{event.reason}\n{_AFTER_YES if event.code == 'approved' else _AFTER_NO}")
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

    def add_to_last_step(self, text: str) -> None:
        """Add a line that is forgotten when the latest step ages."""
        at = max(index for index, entry in enumerate(self._entries) if entry.brief is not None)
        self._entries[at] = replace(self._entries[at], whole=f"{self._entries[at].whole}\n  {text}")

    def render(self) -> tuple[str, str]:
        """Return the aged part, which is empty at first and then changes once a block, and the recent part."""
        places = [index for index, entry in enumerate(self._entries) if entry.brief is not None]
        aged = max(0, len(places) // _BLOCK - 1) * _BLOCK
        forgotten = set(places[: max(0, aged - _REMEMBERED_STEPS)])
        split = places[aged - 1] + 1 if aged else 0
        old = [f"({len(forgotten)} earlier steps are left out.)"] if forgotten else []
        old += [entry.brief or entry.whole for at, entry in enumerate(self._entries[:split]) if at not in forgotten]
        recent = [entry.whole for entry in self._entries[split:]]
        if self._task and self._task_at < split:  # a server that cuts a prompt drops its start
            recent.append(f"(The task, again: {shorten(self._task, _REPEATED_TASK)})")
        return "".join(f"{line}\n" for line in old), "\n".join(recent)

"""Reads a log for the actions that worked, each with its targets and its writes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from agentcore.actions.fields import FormEntry
from agentcore.browser.reading.descriptors import Descriptor
from agentcore.browser.reading.elements import Query
from agentcore.errors import NotUnderstood
from agentcore.events import Event, Step, WriteReleased
from agentcore.security.gate.rules import Rule
from agentcore.skills.definition import (
    READING,
    REFS,
    TOOLS,
)

_FOR_ITSELF = ("screenshot", "write_file")  # the agent's would look at nothing, or write the recorded values again
_NOT_REFS = ("focus", "point", "to_point")  # targets that no argument names


@dataclass
class Done:
    """An action that worked."""

    step: Step
    action: dict[str, Any]
    targets: dict[str, Descriptor]
    writes: list[Rule] = field(default_factory=list)
    output: str = ""
    own: set[Rule] = field(default_factory=set)  # the writes that it caused, and that may have changed something

    def add(self, write: WriteReleased) -> None:
        rule = Rule(**write.rule or {})
        self.writes = list(dict.fromkeys([*self.writes, rule]))
        if not write.unprompted and write.code != "model_read":
            self.own.add(rule)


def _with_targets(step: Step, action: dict[str, Any], described: dict[str, Descriptor]) -> Done:
    targets: dict[str, Descriptor] = {name: described[name] for name in _NOT_REFS if name in described}
    for name in filter(action.get, REFS):
        spelt = action[name] if isinstance(action[name], str) else str(Query(**action[name]))
        by_position = action["tool"] in READING and isinstance(action[name], dict) and "nth" in action[name]
        if spelt in described and not by_position:
            targets[name], action = described[spelt], action | {name: name}
        elif spelt.startswith("@"):
            raise NotUnderstood(f"Step {step.step} has no description of its target, so it cannot be replayed.")
    if action["tool"] == "click_coordinates" and (at := targets.get("point")) and at.family in ("press", "field"):
        return Done(step, {"tool": "click", "ref": "ref"}, {"ref": at.model_copy(update={"offset": None})})
    if action["tool"] == "toggle" and action.get("checked") is None:  # a flip would depend on how the page starts
        action = action | {"checked": step.checked is not False}
    return Done(step, action, targets)


def _done_in(step: Step) -> Iterator[Done]:
    described = {each["for"]: Descriptor(**each) for each in step.targets}
    for action in step.actions:
        tool = action["tool"]
        if tool == "fill_form":  # the fields before a failure stay filled
            for entry in action["fields"][: step.parts_done if step.exit_code else None]:
                family = described[entry["ref"]].family if entry["ref"] in described else "field"
                yield _with_targets(step, FormEntry(**entry).as_action(family).as_json(), described)
        elif tool == "save_memory" and (shown := described.get(f"memory:{action['key']}")):
            yield Done(step, {"tool": "get", "what": "text", "ref": "ref"}, {"ref": shown}, output=action["key"])
        elif tool in TOOLS and not step.exit_code and (tool not in _FOR_ITSELF or step.source != "agent"):
            yield _with_targets(step, action, described)


def done_in(events: Iterable[Event]) -> list[Done]:
    """The successful actions in a log. A write belongs to the step that caused it, or else to the next one."""
    done: list[Done] = []
    writes: list[WriteReleased] = []
    for event in events:
        if isinstance(event, WriteReleased) and event.rule:
            if cause := next((each for each in reversed(done) if each.step.step == event.step), None):
                cause.add(event)
            else:
                writes.append(event)
        elif isinstance(event, Step) and event.actions:
            own = list(_done_in(event))
            done += own
            for write in writes if done and (own or not event.exit_code) else ():
                done[-1].add(write)
            writes = []
    return done


def _is_typed_over(earlier: Done, later: Done) -> bool:
    fills = earlier.action["tool"] == later.action["tool"] == "type_text" and not earlier.writes
    identity = {"name", "marks", "sections", "key"}
    first = [target.model_dump(include=identity) for target in earlier.targets.values()]
    second = [target.model_dump(include=identity) for target in later.targets.values()]
    return fills and bool(first) and first == second


def lasting_in(events: Iterable[Event]) -> list[Done]:
    """The successful actions, without text that the next one typed over."""
    every = done_in(events)
    return [each for each, later in pairwise(every) if not _is_typed_over(each, later)] + every[-1:]

"""Decides what a step has to send, given what was recorded. Not every recorded write was the step's own."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from agentcore.security.gate.rules import Rule
from agentcore.skills.definition import Definition, SkillStep

_PRESSING = ("click", "double_click", "click_coordinates", "press_key", "dialog", "drag", "drag_coordinates")
_PASSIVE = ("wait", "wait_for", "wait_until", "screenshot", "pdf")
_ROUTINE = re.compile(
    r"(?<![a-z])(heart.?beat|beat|ping|keep.?alive|poll|presence|track|analytics|beacon|telemetry|metrics)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Duty:
    """The writes that a step should send, and what makes their absence a failure.

    `fails_on` is `silence` if nothing more is needed, `alert` for an alert or an invalid field, `field` for the latter.
    """

    writes: list[Rule]
    fails_on: Literal["silence", "alert", "field"]


def is_routine(rule: Rule) -> bool:
    """Whether the request is named like a heartbeat or a counter."""
    return bool(_ROUTINE.search(f"{rule.path} {rule.operation}"))


def _only_looks(step: SkillStep) -> bool:
    return bool(step.output) or step.tool in _PASSIVE


def recorded_writes(definition: Definition, index: int) -> list[Rule]:
    """The step's writes. An older recording gave a late write to the step that was reading or waiting by then."""
    step = definition.steps[index]
    later = takewhile(_only_looks, definition.steps[index + 1 :]) if step.tool in _PRESSING else ()
    every = (rule for each in (step, *later) for rule in each.writes if rule not in (each.noise or ()))
    return [] if _only_looks(step) or step.tool == "navigate" else list(dict.fromkeys(every))


def _telling_writes(definition: Definition, index: int, unprompted: Collection[Rule]) -> list[Rule]:
    steps = definition.steps
    if steps[index].tool not in _PRESSING:  # a field that holds the value already has nothing to send
        return []
    writes = [rule for rule in recorded_writes(definition, index) if not is_routine(rule)]
    if steps[index].noise is not None:
        return writes
    of_others = {rule for each in steps[:index] if each.tool not in _PRESSING for rule in each.writes}
    return [rule for rule in writes if rule not in unprompted and rule not in of_others]


def duty_of(definition: Definition, index: int, unprompted: Collection[Rule], *, has_moved: bool) -> Duty:
    """`unprompted` are the writes that the site was seen to send by itself. `has_moved`: the step left its page."""
    steps, step = definition.steps, definition.steps[index]
    if not (writes := _telling_writes(definition, index, unprompted)):
        return Duty(recorded_writes(definition, index), "field")
    submits = step.tool == "press_key" or bool(step.target and step.target.submits)
    if has_moved:  # a link to a sign-in, for one, needs no write when the browser is signed in
        return Duty(writes, "silence" if submits and step.noise is not None else "field")
    sends_later = any(_telling_writes(definition, at, unprompted) for at in range(index + 1, len(steps)))
    return Duty(writes, "alert" if step.noise is None and sends_later and not submits else "silence")

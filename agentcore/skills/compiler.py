"""Turns recorded steps into a skill."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import Any
from urllib.parse import quote, quote_plus, urlsplit

from agentcore.actions.fields import FormEntry
from agentcore.actions.registry import REGISTRY
from agentcore.browser.reading.descriptors import Descriptor, Piece, alike
from agentcore.browser.reading.elements import Query
from agentcore.errors import NotUnderstood
from agentcore.events import Event, Step, WriteReleased
from agentcore.security.gate.masking import MASK
from agentcore.security.gate.rules import Rule
from agentcore.security.secrets import BY_HAND, PLACEHOLDER
from agentcore.skills.definition import (
    GIVEN,
    MAX_STEPS,
    READING,
    REFS,
    SLOT,
    TOOLS,
    Check,
    Definition,
    Parameter,
    SkillStep,
    place_of,
    slug,
)

_FOR_ITSELF = ("screenshot", "write_file")  # the agent's would look at nothing, or write the recorded values again
_NOT_REFS = ("focus", "point", "to_point")  # targets that no argument names
_MAY_NAVIGATE = {"navigate", "click", "double_click", "click_coordinates", "press_key", "press_keys", "dialog"}
_OF_A_RECORD = {"link", "option", "clickable", "treeitem", "checkbox", "radio"}  # may be named after what was typed
_AGAIN = re.compile(r"confirm|repeat|again|retype|verify|повтор|подтвер|确认", re.IGNORECASE)
_SHORTEST_MATCH = 3  # a shorter value turns up in a page by chance


@dataclass
class Done:
    """An action that worked."""

    step: Step
    action: dict[str, Any]
    targets: dict[str, Descriptor]
    writes: list[Rule] = field(default_factory=list)
    output: str = ""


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
    """The successful actions in a log. A write belongs to the next step recorded after it."""
    done: list[Done] = []
    writes: list[Rule] = []
    for event in events:
        if isinstance(event, WriteReleased) and event.rule:
            writes.append(Rule(**event.rule))
        elif isinstance(event, Step) and event.actions:
            own = list(_done_in(event))
            done += own
            if done and (own or not event.exit_code):
                done[-1].writes = list(dict.fromkeys([*done[-1].writes, *writes]))
            writes = []
    return done


def _is_typed_over(earlier: Done, later: Done) -> bool:
    fills = earlier.action["tool"] == later.action["tool"] == "type_text" and not earlier.writes
    identity = {"name", "marks", "sections", "key"}
    first = [target.model_dump(include=identity) for target in earlier.targets.values()]
    second = [target.model_dump(include=identity) for target in later.targets.values()]
    return fills and bool(first) and first == second


class Compiler:
    """Makes skill steps of actions, and parameters of their values.

    `known` gives the named values of a skill under repair; no parameters are added then.
    """

    def __init__(self, known: dict[str, str] | None = None) -> None:
        self.parameters: list[Parameter] = []
        self._values = dict(known or {})  # by name, those that may turn up again in later pages
        self._fixed = known is not None
        self._outputs: set[str] = set()

    def step(self, done: Done) -> SkillStep:
        action, tool = dict(done.action), done.action["tool"]
        targets = {name: self.generalised(target) for name, target in done.targets.items()}
        target = next(iter(done.targets.values()), None)
        for name in filter(action.get, REGISTRY[tool].parameters):
            label = name if len(REGISTRY[tool].parameters) > 1 else ""
            if isinstance(value := action[name], str):
                action[name] = self._slot_for(value, target, label)
            elif len(value) == 1:
                action[name] = [self._slot_for(value[0], target, label, is_file=tool == "file_upload")]
        if tool in ("wait", "wait_for") and action.get("text"):
            action["text"] = self._with_slots(action["text"])
        elif tool == "navigate":
            action["url"] = self._address_with_slots(action["url"])
        step = SkillStep(action=action, targets=targets, writes=done.writes)
        if tool in READING:
            step.output = self._unused_name(done.output or _output_name(done, target))
            self._outputs.add(step.output)
            if tool == "get" and target and target.shown:
                self._values[step.output] = target.shown
        elif done.step.url.startswith("http"):
            moves = tool != "navigate" and place_of(done.step.url) != place_of(done.step.url_before)
            if moves or tool in _MAY_NAVIGATE:
                chosen = any(SLOT.search(str(each)) for each in targets.values())
                step.check = Check(url=self._pattern(done.step.url, any_end=chosen and moves), moves=moves)
        return step

    def generalised(self, target: Descriptor) -> Descriptor:
        """Put slots in a target. After a search for "ann", the link "ann" stands for whatever was searched for."""
        name = self._with_slots(target.name) if target.role in _OF_A_RECORD else target.name
        key = [Piece(**dict(piece) | {"text": self._with_slots(piece.text)}) for piece in target.key]
        changed: dict[str, Any] = {"sections": list(map(self._with_slots, target.sections))}
        changed["shown"] = self._with_slots(target.shown)
        if name != target.name or key != target.key:  # the other clues fit only the recorded row
            marks = {"name": target.marks["name"]} if "name" in target.marks else {}
            slotted = [piece for piece in key if SLOT.search(piece.text)]
            changed |= {"name": name, "key": slotted, "marks": marks, "record": slotted, "companions": []}
        return target.model_copy(update=changed)

    def _with_slots(self, text: str) -> str:
        names = {value.casefold(): name for name, value in self._values.items() if len(value) >= _SHORTEST_MATCH}
        if whole := next((name for name, value in self._values.items() if len(value) > 1 and alike(value, text)), None):
            return f"{{{{{whole}}}}}"
        spellings = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        inside = re.compile(rf"(?<![\w@.{{:-])(?:{spellings})(?![\w@}}-]|\.\w)", re.IGNORECASE)
        return inside.sub(lambda found: f"{{{{{names[found[0].casefold()]}}}}}", text) if names else text

    def _address_with_slots(self, url: str) -> str:
        address, mark, query = url.partition("?")
        for name, value in self._values.items():
            for spelling in {quote(value, safe=""), quote_plus(value)}:
                query = re.sub(rf"(?<==){re.escape(spelling)}(?=&|#|$)", f"{{{{{name}}}}}", query)
        return address + mark + query

    def _pattern(self, url: str, *, any_end: bool) -> str:
        parts, typed = place_of(url).split("/"), [slug(value) for value in self._values.values() if slug(value)]
        for index, part in enumerate(parts[3:], 3):
            if any(f"_{value}_" in f"_{slug(part)}_" for value in typed):
                parts[index] = "*"
            elif any(map(str.isdigit, part)):
                parts[index] = "{id}"
        if any_end and len(parts) > 3 and not {"*", "{id}"} & set(parts):
            parts[-1] = "*"
        return "/".join(parts)

    def _slot_for(self, value: str, target: Descriptor | None, which: str = "", *, is_file: bool = False) -> str:
        label = (target.name or target.marks.get("name", "")).strip(" :*") if target else "Answer"
        label = f"{label} {which}".strip()
        unknown = MASK in value or bool({BY_HAND, GIVEN} & set(PLACEHOLDER.findall(value)))
        if PLACEHOLDER.search(value) and not unknown:
            return value
        same = [name for name, known in self._values.items() if known == value]
        if read := next((name for name in same if self._fixed or name in self._outputs), None):
            return f"{{{{{read}}}}}"
        sensitive = unknown or bool(target and target.kind in ("password", "code", "card"))
        if self._fixed:
            return value
        last = self.parameters[-1] if self.parameters else None
        if last and _AGAIN.search(label) and last.default == (None if sensitive else value):
            return f"{{{{{last.name}}}}}"
        name, default = self._unused_name(label or "value"), None if sensitive else value
        self.parameters.append(Parameter(name=name, label=label, default=default, sensitive=sensitive, is_file=is_file))
        # A login name appears on every page, so it must not become a slot in later steps.
        if not sensitive and not (target and "login" in target.companions):
            self._values[name] = value
        return f"{{{{{name}}}}}"

    def _unused_name(self, wish: str) -> str:
        taken, stem = {*self._outputs, *(each.name for each in self.parameters)}, slug(wish)[:56] or "value"
        numbered = (f"{stem}_{number}" for number in count(2))
        return next(name for name in numbered if name not in taken) if stem in taken else stem


def _output_name(done: Done, target: Descriptor | None) -> str:
    named = target and (target.name or target.column or target.marks.get("testid") or target.marks.get("id"))
    plain = {"snapshot": "page", "whole_snapshot": "page", "eval": "result"}.get(done.action["tool"])
    return str(named or plain or done.action.get("what") or done.action["tool"])


def compile_skill(events: Iterable[Event], description: str) -> Definition:
    """Build a skill from a session's events. Raises `NotUnderstood` if there is nothing to replay, or too much."""
    every = done_in(events)
    done = [each for each, later in pairwise(every) if not _is_typed_over(each, later)] + every[-1:]
    if not done:
        raise NotUnderstood("No step there worked on a page, so there is nothing to replay.")
    if len(done) > MAX_STEPS - 2:
        raise NotUnderstood(f"That is {len(done)} steps, and a skill may have {MAX_STEPS - 2}.")
    compiler = Compiler()
    steps = list(map(compiler.step, done))
    if steps[0].tool != "navigate" and urlsplit(start := done[0].step.url_before).scheme in ("http", "https"):
        steps.insert(0, SkillStep(action={"tool": "navigate", "url": start}, unless_there=True))
    if done[-1].step.source == "agent" and not any(step.output for step in steps):
        # The agent's answer came from the last page.
        steps.append(compiler.step(Done(done[-1].step, {"tool": "snapshot"}, {})))
    return Definition(description=description[:2000], parameters=compiler.parameters, steps=steps)

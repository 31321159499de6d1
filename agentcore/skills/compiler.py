"""Turns recorded steps into a skill."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import Any
from urllib.parse import urljoin, urlsplit

from agentcore.actions.fields import FormEntry
from agentcore.browser.reading.descriptors import Descriptor, Piece, alike
from agentcore.browser.reading.elements import Query
from agentcore.errors import NotUnderstood
from agentcore.events import Event, Step, WriteReleased
from agentcore.security.gate.masking import MASK
from agentcore.security.gate.rules import Rule
from agentcore.security.secrets import BY_HAND, PLACEHOLDER
from agentcore.skills import addresses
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
from agentcore.skills.naming import short_name

_TYPED = {"type_text": "text", "append_text": "text", "date_input": "value", "dialog": "text"}
_LISTED = {"select": "values", "file_upload": "paths"}
_NOT_REFS = ("focus", "point", "to_point")  # targets that no argument names
_MAY_NAVIGATE = {"navigate", "click", "double_click", "click_coordinates", "press_key", "dialog"}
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
        elif tool in TOOLS and not step.exit_code and (tool != "screenshot" or step.source != "agent"):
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


class Compiler:
    """Makes skill steps of actions, and parameters of their values.

    `known` gives the named values of a skill under repair; no parameters are added then. A value that `task` names
    becomes a parameter also where it is part of an address.
    """

    def __init__(self, known: dict[str, str] | None = None, task: str = "") -> None:
        self.parameters: list[Parameter] = []
        self._values = dict(known or {})  # by name, those that may turn up again in later pages
        self._fixed = known is not None
        self._outputs: set[str] = set()
        self._task = addresses.Task(task)
        self._addressed: dict[str, str] = {}  # by value, the parameters that were found in an address

    def step(self, done: Done) -> SkillStep:
        action, targets = self._following_the_task(done) or (dict(done.action), None)
        tool = action["tool"]
        if targets is None:
            targets = {name: self.generalised(target) for name, target in done.targets.items()}
        target = next(iter(done.targets.values()), None)
        if tool in _TYPED and action.get(_TYPED[tool]):
            action[_TYPED[tool]] = self._slot_for(action[_TYPED[tool]], target)
        elif tool in _LISTED and len(action[_LISTED[tool]]) == 1:
            action[_LISTED[tool]] = [self._slot_for(action[_LISTED[tool]][0], target, is_file=tool == "file_upload")]
        elif tool in ("wait", "wait_for") and action.get("text"):
            action["text"] = self._with_slots(action["text"])
        elif tool in ("navigate", "new_tab") and action.get("url"):
            action["url"] = self.address_with_slots(action["url"])
        step = SkillStep(action=action, targets=targets, writes=done.writes)
        if done.writes and done.step.source != "operator":  # during a demonstration every write counts as by hand
            step.noise = [rule for rule in done.writes if rule not in done.own]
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

    def _following_the_task(self, done: Done) -> tuple[dict[str, Any], dict[str, Descriptor]] | None:
        """The action and target for a click that chose a record by a value of the task, as the link "#6" does."""
        step, target = done.step, done.targets.get("ref")
        if done.action["tool"] != "click" or not target or self._fixed:
            return None
        href, general = target.marks.get("href", ""), self.generalised(target)
        if SLOT.search(general.name) or any(SLOT.search(piece.text) for piece in general.key):
            return None
        # A form's own write may lead to a new record, whose number the task cannot have known.
        url = href or ("" if done.own or step.url == step.url_before else step.url)
        given = [part for part in addresses.parts_of(url) if self._task.gives(part)]
        for part in reversed(given):
            word = addresses.as_a_word(part.value)
            piece = next((each for each in target.record if word.fullmatch(each.text.lstrip("#"))), None)
            if word.search(target.name) and len(word.sub("", target.name).split()) <= 2:
                changed = {"name": word.sub(self._slot_in_address(part) or "", target.name), "key": [], "record": []}
            elif piece and not href:
                key = [piece.model_copy(update={"text": word.sub(self._slot_in_address(part) or "", piece.text)})]
                changed = {"key": key, "record": key, "listed": True}
            else:
                continue
            apart_by = [each for each in target.apart_by if each in ("frame", "area", "column", "role")]
            changed |= {"marks": {}, "companions": [], "apart_by": apart_by}
            if href and (slotted := self.address_with_slots(href)).count("{{") > 1:
                changed |= {"marks": {"href": slotted}, "apart_by": ["href"], "others": []}
            return dict(done.action), {"ref": general.model_copy(update=changed)}
        if not (href and given):
            return None
        # The link's words fit only the recorded record, so its address has to find the others.
        if (whole := urljoin(step.url_before, href)).partition("#")[0] == step.url.partition("#")[0] and not done.own:
            return {"tool": "navigate", "url": whole}, {}
        by_address = {"marks": {"href": self.address_with_slots(href)}, "apart_by": ["href"], "others": []}
        return dict(done.action), {"ref": general.model_copy(update=by_address | {"key": [], "record": []})}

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
        for value, name in self._addressed.items():  # however short, "#6" is no chance
            text = re.sub(f"(?<=#){addresses.as_a_word(value).pattern}", f"{{{{{name}}}}}", text)
        names = {value.casefold(): name for name, value in self._values.items() if len(value) >= _SHORTEST_MATCH}
        if whole := next((name for name, value in self._values.items() if len(value) > 1 and alike(value, text)), None):
            return f"{{{{{whole}}}}}"
        spellings = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        inside = re.compile(rf"(?<![\w@.{{:-])(?:{spellings})(?![\w@}}-]|\.\w)", re.IGNORECASE)
        return inside.sub(lambda found: f"{{{{{names[found[0].casefold()]}}}}}", text) if names else text

    def address_with_slots(self, url: str) -> str:
        return addresses.replaced(url, self._slot_in_address)

    def _slot_in_address(self, part: addresses.Part) -> str | None:
        """The slot for a part that was typed or read before, or that the task gives. The last is a new parameter."""
        value, is_given = part.value, not self._fixed and self._task.gives(part)
        label = self._task.label_for(part)
        same = [name for name, known in self._values.items() if known == value]
        if is_given and self._task.mentions(value) > 1:  # as in "set the hours of ticket 6 to 6"
            same = [name for name in same if name == slug(label)]
        may_be_chance = (
            value.isdigit()
            if part.is_paging
            else not part.in_query and (value.isalpha() or len(value) < _SHORTEST_MATCH)
        )
        if same and (is_given or not may_be_chance):
            return f"{{{{{same[0]}}}}}"
        if not is_given or PLACEHOLDER.search(value) or MASK in value:
            return None
        name = self._unused_name(short_name(label))
        self.parameters.append(Parameter(name=name, label=label[:200], default=value))
        self._values[name], self._addressed[value] = value, name
        return f"{{{{{name}}}}}"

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

    def _slot_for(self, value: str, target: Descriptor | None, *, is_file: bool = False) -> str:
        label = (target.name or target.marks.get("name", "")).strip(" :*") if target else "Answer"
        unknown = MASK in value or bool({BY_HAND, GIVEN} & set(PLACEHOLDER.findall(value)))
        if PLACEHOLDER.search(value) and not unknown:
            return value
        same = [name for name, known in self._values.items() if known == value]
        if read := next((name for name in same if self._fixed or name in self._outputs or self._is_one(name)), None):
            return f"{{{{{read}}}}}"
        sensitive = unknown or bool(target and target.kind in ("password", "code", "card"))
        if self._fixed:
            return value
        last = self.parameters[-1] if self.parameters else None
        if last and _AGAIN.search(label) and last.default == (None if sensitive else value):
            return f"{{{{{last.name}}}}}"
        wish = short_name(label, target.marks.get("name", "") if target else "")
        name, default = self._unused_name(wish), None if sensitive else value
        about = {"label": label[:200], "default": default, "sensitive": sensitive, "is_file": is_file}
        self.parameters.append(Parameter(name=name, **about))
        # A login name appears on every page, so it must not become a slot in later steps.
        if not sensitive and not (target and "login" in target.companions):
            self._values[name] = value
        return f"{{{{{name}}}}}"

    def _is_one(self, name: str) -> bool:
        """Whether the parameter came from an address, and the task has no second meaning for its value."""
        return name in self._addressed.values() and self._task.mentions(self._values[name]) <= 1

    def _unused_name(self, wish: str) -> str:
        taken, stem = {*self._outputs, *(each.name for each in self.parameters)}, slug(wish)[:56] or "value"
        numbered = (f"{stem}_{number}" for number in count(2))
        return next(name for name in numbered if name not in taken) if stem in taken else stem


def _output_name(done: Done, target: Descriptor | None) -> str:
    named = target and (target.name or target.column or target.marks.get("testid") or target.marks.get("id"))
    plain = {"snapshot": "page", "whole_snapshot": "page", "eval": "result"}.get(done.action["tool"])
    return str(named or plain or done.action.get("what") or done.action["tool"])


def compile_skill(events: Iterable[Event], description: str, task: str = "") -> Definition:
    """Build a skill from a session's events. Raises `NotUnderstood` if there is nothing to replay, or too much."""
    every = done_in(events)
    done = [each for each, later in pairwise(every) if not _is_typed_over(each, later)] + every[-1:]
    if not done:
        raise NotUnderstood("No step there worked on a page, so there is nothing to replay.")
    if len(done) > MAX_STEPS - 2:
        raise NotUnderstood(f"That is {len(done)} steps, and a skill may have {MAX_STEPS - 2}.")
    compiler, steps, start = Compiler(task=task or description), [], done[0].step.url_before
    if done[0].action["tool"] != "navigate" and urlsplit(start).scheme in ("http", "https"):
        opening = {"tool": "navigate", "url": compiler.address_with_slots(start)}
        steps.append(SkillStep(action=opening, unless_there=True))
    steps += map(compiler.step, done)
    if done[-1].step.source == "agent" and not any(step.output for step in steps):
        # The agent's answer came from the last page.
        steps.append(compiler.step(Done(done[-1].step, {"tool": "snapshot"}, {})))
    return Definition(description=description[:2000], parameters=compiler.parameters, steps=steps)

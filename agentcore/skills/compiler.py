"""Turns recorded steps into a skill."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Any
from urllib.parse import urljoin, urlsplit

from agentcore.actions.registry import REGISTRY
from agentcore.browser.reading.descriptors import Descriptor, Piece, alike
from agentcore.errors import NotUnderstood
from agentcore.events import Event
from agentcore.security.gate.masking import MASK
from agentcore.security.secrets import BY_HAND, PLACEHOLDER
from agentcore.skills import addresses, links
from agentcore.skills.definition import (
    GIVEN,
    MAX_STEPS,
    READING,
    SLOT,
    Check,
    Definition,
    Parameter,
    SkillStep,
    place_of,
    slug,
)
from agentcore.skills.naming import short_name
from agentcore.skills.recording import Done, lasting_in

_OF_A_RECORD = {"link", "option", "clickable", "treeitem", "checkbox", "radio"}  # may be named after what was typed
_AGAIN = re.compile(r"confirm|repeat|again|retype|verify|повтор|подтвер|确认", re.IGNORECASE)
_SHORTEST_MATCH = 3  # a shorter value turns up in a page by chance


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
        for name in filter(action.get, REGISTRY[tool].parameters):
            label = name if len(REGISTRY[tool].parameters) > 1 else ""
            if isinstance(value := action[name], str):
                action[name] = self._slot_for(value, target, label)
            elif len(value) == 1:
                action[name] = [self._slot_for(value[0], target, label, is_file=tool == "file_upload")]
        if tool in ("wait", "wait_for") and action.get("text"):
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
            if moves or REGISTRY[tool].may_navigate:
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
        if "#" in href and _without_anchor(urljoin(step.url_before, href)) == _without_anchor(step.url_before):
            # It works this page, as a heading that unfolds does, and opening its address would not do the same.
            marks = target.marks | {"href": self.address_with_slots(href)}
            return dict(done.action), {"ref": general.model_copy(update={"marks": marks})}
        # A form's own write may lead to a new record, whose number the task cannot have known.
        url = href or ("" if done.own or step.url == step.url_before else step.url)
        given = [part for part in addresses.parts_of(url) if self._task.gives(part)]
        changed = links.by_value(target, given, self._slot_in_address)
        if href and given and not changed:  # the link's words fit only the recorded record
            whole = urljoin(step.url_before, href)
            if whole.partition("#")[0] == step.url.partition("#")[0] and not done.own:
                return {"tool": "navigate", "url": whole}, {}
            changed = links.by_address(self.address_with_slots(href))
        return (dict(done.action), {"ref": general.model_copy(update=changed)}) if changed else None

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

    def _slot_for(self, value: str, target: Descriptor | None, which: str = "", *, is_file: bool = False) -> str:
        label = (target.name or target.marks.get("name", "")).strip(" :*") if target else "Answer"
        label = f"{label} {which}".strip()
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


def _without_anchor(url: str) -> tuple[str, str]:
    return place_of(url), urlsplit(url).query


def _output_name(done: Done, target: Descriptor | None) -> str:
    named = target and (target.name or target.column or target.marks.get("testid") or target.marks.get("id"))
    plain = {"snapshot": "page", "whole_snapshot": "page", "eval": "result"}.get(done.action["tool"])
    return str(named or plain or done.action.get("what") or done.action["tool"])


def compile_skill(events: Iterable[Event], description: str, task: str = "") -> Definition:
    """Build a skill from a session's events. Raises `NotUnderstood` if there is nothing to replay, or too much."""
    done = lasting_in(events)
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

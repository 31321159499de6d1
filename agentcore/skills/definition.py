"""What a skill is: steps with durable targets, parameters, and checks of where the steps lead."""

import re
from collections.abc import Mapping
from secrets import token_hex
from typing import Annotated, Any, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import BaseModel, Field, model_validator

from agentcore.actions.registry import Action, build
from agentcore.browser.reading.descriptors import Descriptor
from agentcore.errors import NotUnderstood
from agentcore.security.gate.rules import Rule
from agentcore.security.secrets import PLACEHOLDER
from agentcore.text import clean, map_strings, shorten

MAX_STEPS = 500
MAX_VALUE_CHARACTERS = 20_000
GIVEN = "given-to-skill"  # the name under which a sensitive value is redacted
SLOT = re.compile(r"\{\{(\w+)\}\}")
REFS = ("ref", "to", "scope")  # the arguments that name an element
READING = frozenset({"get", "get_page", "count", "snapshot", "whole_snapshot", "eval"})
TOOLS = READING | {
    *("navigate", "go_back", "go_forward", "reload", "switch_tab", "new_tab", "close_tab", "frame", "resize"),
    *("click", "double_click", "click_coordinates", "hover", "focus", "drag", "drag_coordinates"),
    *("press_key", "move_key", "scroll", "scroll_into_view", "dialog"),
    *("type_text", "append_text", "date_input", "select", "toggle", "file_upload"),
    *("wait", "wait_for", "wait_until", "screenshot", "pdf"),
}
Name = Annotated[str, Field(pattern=r"^\w{1,64}$")]


def slug(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))[:64]


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace each `{{slot}}` with its value, in one pass, so that a value is never taken for a slot."""
    return SLOT.sub(lambda slot: values.get(slot[1], slot[0]), text)


class Parameter(BaseModel):
    """Without a default it is required. A sensitive one has none, and its values are never shown."""

    name: Name
    label: str = Field("", max_length=200)
    default: str | None = Field(None, max_length=MAX_VALUE_CHARACTERS)
    sensitive: bool = False
    is_file: bool = False

    @model_validator(mode="after")
    def _check_default(self) -> Self:
        if self.sensitive and self.default is not None and not PLACEHOLDER.fullmatch(self.default):
            raise ValueError(f"{self.name} is sensitive, so its default can only be a secret, as {{{{secret:name}}}}")
        return self


def place_of(url: str) -> str:
    """An address without its query. A fragment counts only where an application routes by it."""
    parts = urlsplit(url)
    route = f"#{parts.fragment.partition('?')[0]}" if parts.fragment.startswith(("/", "!")) else ""
    return unquote(f"{parts.scheme}://{parts.netloc}{parts.path}{route}").rstrip("/")


class Check(BaseModel):
    """In `url`, `*` stands for one part of the path and `{id}` for one with a digit. `moves`: to another address."""

    url: str = Field("", max_length=2000)
    moves: bool = False
    text: str = Field("", max_length=2000)

    def allows(self, url: str) -> bool:
        wanted, found = self.url.rstrip("/").split("/"), place_of(url).split("/")

        def fits(pattern: str, part: str) -> bool:
            return pattern in ("*", part) or (pattern == "{id}" and any(map(str.isdigit, part)))

        return not self.url or (len(wanted) == len(found) and all(map(fits, wanted, found)))


class SkillStep(BaseModel):
    """`targets` stand for the action's `ref`, `to` or `scope`, for the `focus` of a key, or for a `point`."""

    id: str = Field(default_factory=lambda: token_hex(4), pattern=r"^\w{1,32}$")
    action: dict[str, Any]
    targets: dict[str, Descriptor] = {}
    check: Check = Check()
    output: str = Field("", pattern=r"^\w{0,64}$")
    optional: bool = False  # passed over if its target is not there, as for a cookie banner
    unless_there: bool = False  # an opening that is left out if the page is open already
    writes: list[Rule] = []  # what it sent when it was recorded
    noise: list[Rule] | None = None  # those of them that it need not send, such as a heartbeat. None if not known

    @model_validator(mode="after")
    def _check_action(self) -> Self:
        if not isinstance(tool := self.action.get("tool"), str) or tool not in TOOLS:
            raise ValueError(f'a skill cannot have a step of the kind "{shorten(clean(str(tool)), 40)}"')
        try:
            self.bound({})
        except NotUnderstood as error:
            raise ValueError(f"the arguments of {tool} are wrong: {clean(str(error))}") from None
        return self

    @property
    def tool(self) -> str:
        return str(self.action["tool"])

    @property
    def target(self) -> Descriptor | None:
        return next(iter(self.targets.values()), None)

    @property
    def slots(self) -> set[str]:
        return set(SLOT.findall(self.model_dump_json(include={"action", "targets", "check"})))

    def bound(self, values: Mapping[str, str]) -> tuple[Action, dict[str, Descriptor]]:
        """The action with the values filled in, and its targets by the names that it uses for them."""
        arguments = map_strings(self.action, lambda text: fill(text, values))
        if isinstance(url := self.action.get("url"), str) and not SLOT.fullmatch(url):
            arguments["url"] = fill(url, {name: quote(value, safe="") for name, value in values.items()})
        if isinstance(source := self.action.get("source"), str):
            arguments["source"] = source  # a value must never become code
        targets = {}
        for name, target in self.targets.items():
            filled = Descriptor(**map_strings(target.model_dump(), lambda text: fill(text, values)))
            if href := target.marks.get("href"):
                filled.marks["href"] = fill(href, {name: quote(value, safe="@") for name, value in values.items()})
            if name in REFS:
                arguments[name] = name = f"the {filled}" if name == "to" else str(filled)
            targets[name] = filled
        return build(self.tool, arguments), targets

    def __str__(self) -> str:
        action, on = self.action, self.target or self.action.get("ref", "")
        values = ", ".join(map(str, action.get("values", action.get("paths", []))))
        wordings = {
            "navigate": f"Open {action.get('url')}",
            "click": f"Click {on}",
            "double_click": f"Double-click {on}",
            "click_coordinates": f"Click a point of {on}",
            "hover": f"Hover over {on}",
            "drag": f"Drag {on} onto {self.targets.get('to', action.get('to'))}",
            "press_key": f"Press {action.get('key')}" + (f" in {on}" if on else ""),
            "type_text": f'Type "{action.get("text")}" into {on}',
            "append_text": f'Add "{action.get("text")}" to {on}',
            "date_input": f'Set {on} to "{action.get("value")}"',
            "select": f'Select "{values}" in {on}',
            "toggle": f"{ {True: 'Check', False: 'Uncheck'}.get(action.get('checked', ''), 'Flip') } {on}",
            "file_upload": f"Upload {values} to {on}",
            "dialog": "Dismiss the dialog" if action.get("accept") is False else "Accept the dialog",
            "get": f"Read {on}" if action.get("what") == "text" else f"Read the {action.get('what')} of {on}",
            "snapshot": "Read the page",
            "whole_snapshot": f"Read {on or 'the page'}",
        }
        return shorten(wordings.get(self.tool) or self.bound({})[0].summary(), 300)


class Definition(BaseModel):
    description: str = Field("", max_length=2000)
    parameters: list[Parameter] = Field([], max_length=200)
    steps: list[SkillStep] = Field(min_length=1, max_length=MAX_STEPS)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        known = [parameter.name for parameter in self.parameters]
        for number, step in enumerate(self.steps, 1):
            used = SLOT.findall(str({name: value for name, value in step.action.items() if name != "source"}))
            if unknown := next((name for name in used if name not in known), None):
                raise ValueError(f"step {number} uses {{{{{unknown}}}}}, which is no parameter and no earlier output")
            if step.output:
                known.append(step.output)
        for names, what in ((list(map(str.casefold, known)), "name"), ([step.id for step in self.steps], "step id")):
            if twice := next((name for name in names if names.count(name) > 1), None):
                raise ValueError(f'the {what} "{twice}" is used twice')
        return self

    @property
    def writes(self) -> list[Rule]:
        return list(dict.fromkeys(rule for step in self.steps for rule in step.writes))

    @property
    def takes_files(self) -> bool:
        return any(each.is_file for each in self.parameters)

    def parameter(self, spelt: str) -> Parameter | None:
        """Find a parameter by name, or else by label, ignoring spacing and case."""
        named = [each for each in self.parameters if slug(spelt) == slug(each.name)]
        labelled = [each for each in self.parameters if slug(spelt) == slug(each.label) != ""]
        return named[0] if named else labelled[0] if len(labelled) == 1 else None

    def values_from(self, given: Mapping[str, str]) -> dict[str, str]:
        """Validate the given values and add the defaults. Raises `NotUnderstood`."""
        values = {each.name: each.default for each in self.parameters if each.default is not None}
        for name, value in given.items():
            if not (parameter := self.parameter(name)):
                names = ", ".join(each.name for each in self.parameters) or "none"
                raise NotUnderstood(f'There is no parameter "{shorten(name, 64)}". The parameters: {names}.')
            if len(value) > MAX_VALUE_CHARACTERS:
                raise NotUnderstood(f"{parameter.name} is longer than the limit of {MAX_VALUE_CHARACTERS} characters.")
            if PLACEHOLDER.search(value) and not (parameter.sensitive or value == parameter.default):
                raise NotUnderstood(f"{parameter.name} cannot take a secret. Only a sensitive parameter can.")
            values[parameter.name] = value
        if missing := [each.name for each in self.parameters if each.name not in values]:
            raise NotUnderstood(f"A value is needed for {', '.join(missing)}.")
        return values

    def lines(self) -> list[str]:
        """The skill as lines of text, for comparing two versions."""
        lines = [f"Description: {self.description}"] if self.description else []
        for each in self.parameters:
            default = "required" if each.default is None else f'default "{each.default}"'
            lines.append(f"Parameter {each.name}: {default}{', sensitive' if each.sensitive else ''}")
        for step in self.steps:
            notes = [
                f"as {step.output}" if step.output else "",
                "if it is there" if step.optional else "",
                f"leads to {step.check.url}" if step.check.url else "",
                f'then shows "{step.check.text}"' if step.check.text else "",
                *(f"sends {rule}" for rule in step.writes),
            ]
            lines += [str(step), *(f"    {note}" for note in notes if note)]
            lines += [f"    found by {clues}" for target in step.targets.values() if (clues := target.clues)]
        return lines

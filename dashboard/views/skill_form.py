"""The editor's form, read back into a skill."""

from typing import Any

from django.http import QueryDict
from pydantic import ValidationError

from agentcore.commands.parser import parse
from agentcore.security.secrets import PLACEHOLDER
from agentcore.skills.definition import READING, SLOT, Definition, SkillStep, fill, slug
from agentcore.text import map_strings
from dashboard.lib import forms
from dashboard.lib.errors import Refused

_ARGUMENTS = {"url": "Address", "text": "Text", "value": "Value", "values": "Options", "paths": "Files", "key": "Key"}
_CHECKS: dict[int | str, str] = {"url": "Should lead to", "text": "Should then show"}


def editable(step: SkillStep) -> list[tuple[str, str, str]]:
    """Each argument that is text, with its label and its value. A list has one entry on each line."""
    found = ((name, step.action[name]) for name in _ARGUMENTS if name in step.action)
    return [(name, _ARGUMENTS[name], "\n".join(value) if isinstance(value, list) else value) for name, value in found]


def _text(form: QueryDict, name: str, otherwise: str = "") -> str:
    return str(form.get(name, otherwise)).replace("\r\n", "\n")


def _step(step: SkillStep, form: QueryDict) -> dict[str, Any]:
    edited, at = step.model_dump(), f"step.{step.id}"
    for name, _, before in editable(step):
        if (text := _text(form, f"{at}.{name}", before)) != before:
            edited["action"][name] = text.splitlines() if isinstance(step.action[name], list) else text
    for name, target in edited["targets"].items():
        target["name"] = _text(form, f"{at}.{name}.name", target["name"]).strip()
        for index, piece in enumerate(target["key"]):
            piece["text"] = _text(form, f"{at}.{name}.key{index}", piece["text"]).strip()
        if target != step.targets[name].model_dump():
            # The target is another element now, so the old one's marks and neighbours would mislead.
            target |= {"marks": {}, "record": target["key"], "companions": [], "shown": ""}
    for part in _CHECKS:
        edited["check"][part] = _text(form, f"{at}.check.{part}", edited["check"][part]).strip()
    if not edited["check"]["url"]:
        edited["check"]["moves"] = False
    return edited | {"output": slug(_text(form, f"{at}.output", step.output)), "optional": f"{at}.optional" in form}


def _new_step(form: QueryDict) -> dict[str, Any] | None:
    if not (line := _text(form, "new.command").strip()):
        return None
    with forms.labelled("New step, as a command"):
        if (action := parse(line).action) is None:
            return None
        if any(str(value).startswith("@e") for value in action.as_json().values()):
            raise Refused(400, "a ref lasts only as long as its page. Use `find` or a CSS selector.")
    output = slug(_text(form, "new.output")) or ("output" if action.tool in READING else "")
    return {"action": action.as_json(), "output": output}


def _position(form: QueryDict, name: str, label: str, otherwise: float) -> float:
    try:
        return float(_text(form, name).strip() or otherwise)
    except ValueError:
        raise Refused(400, f'{label}: "{form[name]}" is not a number, such as 2 or 2.5.') from None


def _label(definition: Definition, values: dict[str, Any], at: forms.Location) -> str:
    """The editor's label for a place in `values`, the edited skill. Steps have the numbers that the editor shows."""
    match at:
        case ("parameters", int(index), *_):
            parameter = values["parameters"][index]  # only those of the old skill have a label
            return f"Parameter {parameter['name']}, Value" if "label" in parameter else "Its default"
        case ("steps", int(index), *rest):
            numbers = {step.id: number for number, step in enumerate(definition.steps, 1)}
            if not (number := numbers.get(values["steps"][index].get("id"))):
                return "New step, as a command"
            return f"Step {number}, {_CHECKS[rest[-1]]}" if rest[:1] == ["check"] else f"Step {number}"
    return "What it does" if at[0] == "description" else str(at[0]).capitalize()


def edited(definition: Definition, form: QueryDict) -> Definition:
    """Apply the form to the skill. Which fields it has depends on the skill, so no fixed model describes it."""
    parameters, slots = [], {}
    for old in definition.parameters:
        at = f"parameter.{old.name}"
        kind, default = form.get(f"{at}.kind", "default"), _text(form, f"{at}.default")
        name = slug(_text(form, f"{at}.name", old.name)) or old.name
        if kind == "fixed" and old.sensitive and not PLACEHOLDER.fullmatch(default):
            raise Refused(400, f"Parameter {old.name}, Value: must be a {{{{secret:name}}}}, since it is sensitive.")
        slots[old.name] = default if kind == "fixed" else f"{{{{{name}}}}}"
        if kind != "fixed":
            keeps = kind == "default" or (kind == "sensitive" and default)
            changed = {"name": name, "default": default if keeps else None, "sensitive": kind == "sensitive"}
            parameters.append(dict(old) | changed)
    if added := slug(_text(form, "new.parameter")):
        parameters.append({"name": added, "default": _text(form, "new.default") or None})
    placed = [
        (_position(form, f"step.{step.id}.position", f"Step {number}, Position", number), _step(step, form))
        for number, step in enumerate(definition.steps, 1)
        if f"step.{step.id}.remove" not in form
    ]
    before = {step.id: step.output for step in definition.steps}
    for _, step in placed:
        if before[step["id"]] and step["output"]:
            slots[before[step["id"]]] = f"{{{{{step['output']}}}}}"
    if new := _new_step(form):
        placed.append((_position(form, "new.position", "At position", len(definition.steps) + 1) - 0.001, new))
    steps = map_strings([step for _, step in sorted(placed, key=lambda each: each[0])], lambda text: fill(text, slots))
    if not steps:
        raise Refused(400, "A skill needs at least one step.")
    used = set(SLOT.findall(str(steps)))
    if added and added not in used:
        raise Refused(400, f"New parameter: no step uses it. Write {{{{{added}}}}} where its value belongs.")
    kept = [each for each in parameters if each["name"] in used]
    values = {"description": _text(form, "description").strip(), "parameters": kept, "steps": steps}
    try:
        return Definition.model_validate(values)
    except ValidationError as error:
        raise forms.refusal(error, lambda at: _label(definition, values, at)) from None

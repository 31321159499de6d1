"""The editor's form, read back into a skill."""

from typing import Any

from django.http import QueryDict

from agentcore.commands.parser import parse
from agentcore.errors import NotUnderstood
from agentcore.security.secrets import PLACEHOLDER
from agentcore.skills.definition import READING, SLOT, Definition, SkillStep, fill, slug
from agentcore.text import map_strings
from dashboard.lib.errors import Refused

_ARGUMENTS = {"url": "Address", "text": "Text", "value": "Value", "values": "Options", "paths": "Files", "key": "Key"}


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
            # It is another element now, which the old one's marks and neighbours would mislead about.
            target |= {"marks": {}, "record": target["key"], "companions": [], "shown": ""}
    edited["check"] |= {
        part: _text(form, f"{at}.check.{part}", edited["check"][part]).strip() for part in ("url", "text")
    }
    edited["check"]["moves"] &= edited["check"]["url"] != ""
    return edited | {"output": slug(_text(form, f"{at}.output", step.output)), "optional": f"{at}.optional" in form}


def _new_step(form: QueryDict) -> dict[str, Any] | None:
    try:
        action = parse(line).action if (line := _text(form, "new.command").strip()) else None
    except NotUnderstood as error:
        raise Refused(400, f"The new step: {error}") from None
    if action is None:
        return None
    if any(str(value).startswith("@e") for value in action.as_json().values()):
        raise Refused(400, "The new step: a ref lasts only as long as its page. Use `find` or a CSS selector.")
    output = slug(_text(form, "new.output")) or "output" * (action.tool in READING)
    return {"action": action.as_json(), "output": output}


def _position(form: QueryDict, name: str, otherwise: float) -> float:
    try:
        return float(_text(form, name).strip() or otherwise)
    except ValueError:
        raise Refused(400, f'"{form[name]}" is not a position. Write a number, such as 2 or 2.5.') from None


def edited(definition: Definition, form: QueryDict) -> Definition:
    """Raises pydantic's `ValidationError` for a skill that does not add up."""
    parameters, slots = [], {}
    for old in definition.parameters:
        at = f"parameter.{old.name}"
        kind, default = form.get(f"{at}.kind", "default"), _text(form, f"{at}.default")
        name = slug(_text(form, f"{at}.name", old.name)) or old.name
        if kind == "fixed" and old.sensitive and not PLACEHOLDER.fullmatch(default):
            raise Refused(400, f"{old.name} is sensitive, so it can be fixed only to a secret, as {{{{secret:name}}}}.")
        slots[old.name] = default if kind == "fixed" else f"{{{{{name}}}}}"
        if kind != "fixed":
            keeps = kind == "default" or (kind == "sensitive" and default)
            parameters.append(
                dict(old) | {"name": name, "default": default if keeps else None, "sensitive": kind == "sensitive"}
            )
    if added := slug(_text(form, "new.parameter")):
        parameters.append({"name": added, "default": _text(form, "new.default") or None})
    placed = [
        (_position(form, f"step.{step.id}.position", number), _step(step, form))
        for number, step in enumerate(definition.steps, 1)
        if f"step.{step.id}.remove" not in form
    ]
    before = {step.id: step.output for step in definition.steps}
    slots |= {
        before[step["id"]]: f"{{{{{step['output']}}}}}" for _, step in placed if before[step["id"]] and step["output"]
    }
    if new := _new_step(form):
        placed.append((_position(form, "new.position", len(definition.steps) + 1) - 0.001, new))
    steps = map_strings([step for _, step in sorted(placed, key=lambda each: each[0])], lambda text: fill(text, slots))
    if not steps:
        raise Refused(400, "A skill needs at least one step.")
    used = set(SLOT.findall(str(steps)))
    if added and added not in used:
        raise Refused(400, f"No step uses the new parameter. Write {{{{{added}}}}} where its value belongs.")
    kept = [each for each in parameters if each["name"] in used]
    return Definition.model_validate(
        {"description": _text(form, "description").strip(), "parameters": kept, "steps": steps}
    )

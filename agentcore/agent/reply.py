"""The shape of the model's reply: its schema, its description in the prompt, and its parsing."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from agentcore.actions.registry import REGISTRY, Action, build
from agentcore.errors import NotUnderstood
from agentcore.llm.model import Reply

SCHEMA_NAME = "AgentOutput"
_MOST_ACTIONS = 20
_THOUGHT = re.compile(r'"thought"\s*:\s*"((?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*)')


@dataclass(frozen=True)
class ModelStep:
    thought: str
    actions: list[Action]


def _offered() -> dict[str, type[Action]]:
    return {tool: action for tool, action in REGISTRY.items() if action.for_model}


def _strict(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Inline references, and keep only the keywords that every server supports.

    Every property is required. One with a default is not made nullable, since Anthropic allows only 16 unions.
    """
    if "$ref" in schema:
        return _strict(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return {"anyOf": [_strict(option, definitions) for option in schema["anyOf"]]}
    if schema["type"] == "array":
        return {"type": "array", "items": _strict(schema["items"], definitions)}
    if schema["type"] != "object":
        return {key: schema[key] for key in ("type", "enum") if key in schema}
    return _object({name: _strict(inner, definitions) for name, inner in schema["properties"].items()})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@cache
def reply_schema() -> dict[str, Any]:
    branches = []
    for tool, action in _offered().items():
        schema = action.model_json_schema()
        arguments = _strict(schema, schema.get("$defs", {}))["properties"]
        branches.append(_object({"tool": {"type": "string", "enum": [tool]}, **arguments}))
    actions = {"type": "array", "items": {"anyOf": branches}, "minItems": 1}
    return _object({"thought": {"type": "string"}, "actions": actions})


@cache
def system_prompt() -> str:
    """The system prompt, constant so that caches hit. It lists the actions, as some servers hide the schema."""
    lists: dict[bool, list[str]] = {False: [], True: []}
    for tool, action in _offered().items():
        arguments = ", ".join(
            name if field.is_required() else f"{name}={json.dumps(field.default)}"
            for name, field in action.model_fields.items()
        )
        lists[action.effect == "state"].append(f"- {tool}({arguments}): {action.about()}")
    prompt = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")
    return "\n".join([prompt, "# Browser actions\n", *lists[False], "\n# State actions\n", *lists[True]])


def thought_so_far(partial: str) -> str:
    if not (found := _THOUGHT.search(partial)):
        return ""
    try:
        return re.sub("[\ud800-\udbff]$", "", json.loads(f'"{found[1]}"', strict=False))
    except ValueError:
        return ""


def parse_reply(reply: Reply) -> ModelStep:
    """Parse a reply into a thought and actions. Raises `NotUnderstood` with a message for the model."""
    if reply.fault or not reply.text.strip():
        raise NotUnderstood(reply.fault or "The reply was empty.")
    if (document := reply.object_with("actions")) is None:
        raise NotUnderstood('The reply was not one JSON object with "thought" and "actions".')
    calls = document["actions"]
    if not isinstance(calls, list) or not 1 <= len(calls) <= _MOST_ACTIONS:
        raise NotUnderstood(f'The reply needs "actions", a list of 1 to {_MOST_ACTIONS}.')
    return ModelStep(str(document.get("thought") or ""), list(map(_parse_action, calls)))


def _parse_action(call: object) -> Action:
    tool = call.get("tool") if isinstance(call, dict) else None
    if not (isinstance(call, dict) and isinstance(tool, str) and tool in _offered()):
        raise NotUnderstood(f'There is no tool "{str(tool)[:40]}". The tools: {", ".join(_offered())}.')
    try:
        return build(tool, call)
    except NotUnderstood as error:
        raise NotUnderstood(f"The arguments of {tool} are wrong. {error}") from None

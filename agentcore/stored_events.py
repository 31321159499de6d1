"""Reads events that were stored with a fact only in their English text. Nothing else parses those sentences."""

from typing import Any


def with_facts(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    """Add the fields that a stored event lacks."""
    if kind == "state" and "code" not in data:
        return data | {"code": "limit" if data["reason"].startswith("The limit of ") else ""}
    if kind == "write" and "unprompted" not in data:
        return data | {"unprompted": data.get("action") == "The page sent this by itself"}
    if kind != "step" or "actions_done" in data:
        return data
    actions, result = data["actions"], data["result"]
    remembered = [count for count, each in enumerate(actions, 1) if f'Remembered "{each.get("key")}"' in result]
    return data | {
        "actions_done": max(remembered, default=0) if data["exit_code"] else len(actions),
        "checked": "unchecked." not in result if any(each["tool"] == "toggle" for each in actions) else None,
    }

"""Parses callers' JSON, and accepts only what can be validated, stored and sent back."""

import json
import math
from typing import Any

from agentcore.text import clean

MAX_DEPTH = 100


def _checked(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    match value:
        case float() if not math.isfinite(value):
            raise ValueError("a number in it is not finite")
        case list():
            return [_checked(each, depth + 1) for each in value]
        case dict():
            return {clean(key): _checked(each, depth + 1) for key, each in value.items()}
    return value


def read(text: str | bytes) -> Any:
    """Parse JSON, or raise `ValueError`."""
    try:
        return _checked(json.loads(text), 0)
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep") from None


def read_object(text: str | bytes) -> dict[str, Any]:
    """Parse a JSON object, or raise `ValueError`."""
    if not isinstance(found := read(text), dict):
        raise ValueError("not an object")
    return found

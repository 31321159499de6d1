"""The result of every decoder: a body as a flat list of fields."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentcore.security.gate.calls import Fields


class WrittenNumber(float):
    """A JSON number with a fraction or an exponent. It keeps its spelling, which a float may round or hide."""

    text: str

    @classmethod
    def of(cls, text: str) -> "WrittenNumber":
        number = cls(text)
        number.text = text
        return number


@dataclass(frozen=True)
class Body:
    fields: Fields = ()
    document: Any = None  # as a JSON value, if it has that form
    unreadable: bool = False
    binary: bool = False
    is_plain_text: bool = False

    @classmethod
    def of(cls, document: Any, *, unreadable: bool = False, binary: bool = False) -> "Body":
        return cls(tuple(leaves(document)), document, unreadable, binary)

    @classmethod
    def hidden(cls, description: str) -> "Body":
        return cls((("body", description),), unreadable=True)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value:
        for inner in value:
            yield from leaves(inner, f"{path}[]")
    elif isinstance(value, WrittenNumber):
        yield path or "body", value.text
    else:
        yield path or "body", value if isinstance(value, str) else json.dumps(value)

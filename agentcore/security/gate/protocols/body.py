"""The result of every decoder: a body as a flat list of fields."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from agentcore.security.gate.calls import Fields

LARGEST_PARSED_BODY = 2 * 1024 * 1024
MOST_FIELDS = 20_000  # each is checked, masked and stored, while every other session waits
_MOST_NAME_CHARACTERS = 2 * LARGEST_PARSED_BODY  # a name repeats the names of all that it lies in
_LONGEST_NAME = 20_000


class TooLarge(Exception):
    """The body has more fields, or longer names, than the gate reads."""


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
    too_large: bool = False  # which is why it is unreadable

    @classmethod
    def of(cls, document: Any, *, unreadable: bool = False, binary: bool = False) -> "Body":
        return cls(limited(leaves(document)), document, unreadable, binary)

    @classmethod
    def hidden(cls, description: str) -> "Body":
        return cls((("body", description),), unreadable=True)


def limited(fields: Iterable[tuple[str, str]]) -> Fields:
    """Collect the fields, or raise `TooLarge`."""
    found, characters = [], 0
    for field in fields:
        found.append(field)
        characters += len(field[0])
        if len(found) > MOST_FIELDS or characters > _MOST_NAME_CHARACTERS or len(field[0]) > _LONGEST_NAME:
            raise TooLarge
    return tuple(found)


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

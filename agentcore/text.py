"""Helpers for text that comes from pages, models and people."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

PART_CHARACTERS = 10_000
# Databases refuse NUL and lone surrogates, and terminals obey the other control characters.
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_CONTROLS = bytes(code for code in range(128) if _UNSTORABLE.match(chr(code)))


def clean(text: str) -> str:
    if text.isprintable():
        return text
    with contextlib.suppress(UnicodeEncodeError):  # ten times faster than the pattern, on a snapshot
        if len(encoded := text.encode()) == len(encoded.translate(None, _CONTROLS)):
            return text
    return _UNSTORABLE.sub("\ufffd", text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def in_parts(text: str) -> list[str]:
    """Cuts text into parts that a model can take in one step, between lines where it can."""
    parts = [""]
    for line in text.splitlines(keepends=True):
        for at in range(0, len(line), PART_CHARACTERS):
            if len(parts[-1]) + len(piece := line[at : at + PART_CHARACTERS]) > PART_CHARACTERS:
                parts.append("")
            parts[-1] += piece
    return parts


def strings_in(value: Any) -> Iterator[str]:
    """Yields every string in a JSON value, without the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Applies `change` to every string in a JSON value. Keys are only cleaned."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {clean(key): map_strings(item, change) for key, item in value.items()}
    return value

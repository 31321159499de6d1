"""Puts a note in place of each long value of a body, so that the rest of it can be read and shown.

No part of a long value is kept: a cut could go through a secret, which would then not be recognised.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote_plus

from agentcore.security.gate.protocols.body import LARGEST_PARSED_BODY, MOST_FIELDS

Span = tuple[int, int]
_LONGEST_KEPT = 10_000  # bytes
_JSON_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)("?)', re.S)
_FORM_VALUE = re.compile(rb"=([^&]*+)")


def _note(size: int) -> bytes:
    return f"({size:,} bytes, too long to show)".encode()


def _replaced(data: bytes, values: Iterable[Span], *, quoted: bool = False) -> bytes | None:
    """Replace those of the values that are long. Nothing long is copied."""
    parts, at, view = list[bytes | memoryview](), 0, memoryview(data)
    for count, (start, end) in enumerate(values):
        if count > MOST_FIELDS:
            return None
        if end - start > _LONGEST_KEPT:
            parts += [view[at:start], quote_plus(_note(end - start)).encode() if quoted else _note(end - start)]
            at = end
    parts.append(view[at:])
    return b"".join(parts) if at and sum(map(len, parts)) <= LARGEST_PARSED_BODY else None


def boundary_of(data: bytes) -> bytes:
    """What parts a multipart body: a line break, and then its first line."""
    return b"\r\n" + data[:80].partition(b"\r\n")[0]


def multipart_spans(data: bytes) -> Iterator[tuple[Span, Span]]:
    """Where the headers and the content of each part lie."""
    boundary = boundary_of(data)
    start = len(boundary) - 2 if boundary.startswith(b"\r\n--") else len(data)
    while start < len(data):
        end = found if (found := data.find(boundary, start)) >= 0 else len(data)
        blank = data.find(b"\r\n\r\n", start, end)
        content = blank + 4 if blank >= 0 else end
        yield (start, content), (content, end)
        start = end + len(boundary)


def without_long_values(data: bytes, content_type: str) -> bytes | None:
    """The same body with notes, if it is JSON or a form and does not have too many values."""
    if content_type.lower().startswith("multipart/form-data"):
        return _replaced(data, (content for _, content in multipart_spans(data)))
    if data[:100].lstrip().startswith((b"{", b"[")):
        return _replaced(data, (found.span(1) for found in _JSON_STRING.finditer(data)))
    if "x-www-form-urlencoded" in content_type.lower():
        return _replaced(data, (found.span(1) for found in _FORM_VALUE.finditer(data)), quoted=True)
    return None

"""Writes a JSON object whose lists are too long for memory."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.http.response import HttpResponseBase

from dashboard.formats.downloads import text_response


def json_parts(document: Mapping[str, Any], indent: int | None = None) -> Iterator[str]:
    """Yield the text that `json.dumps` would give. A value that is an iterator becomes a list, item by item."""
    encode, comma = DjangoJSONEncoder(indent=indent).encode, ", " if indent is None else ","
    end, outer, inner = ("" if indent is None else "\n" + " " * indent * depth for depth in range(3))
    for index, (name, value) in enumerate(document.items()):
        yield f"{comma if index else '{'}{outer}{encode(name)}: "
        if not isinstance(value, Iterator):
            yield encode(value).replace("\n", outer)
            continue
        before = "["
        for item in value:
            yield before + inner + encode(item).replace("\n", inner)
            before = comma
        yield "[]" if before == "[" else f"{outer}]"
    yield f"{end}}}" if document else "{}"


def json_response(
    document: Mapping[str, Any], headers: dict[str, str] | None = None, indent: int | None = None
) -> HttpResponseBase:
    return text_response(json_parts(document, indent), "application/json; charset=utf-8", headers)

"""Decoders for JSON, forms and plain text. Each returns None for a body that is not its kind."""

import json
import re
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any
from urllib.parse import parse_qsl

from agentcore.security.gate.protocols.body import MOST_FIELDS, Body, TooLarge, WrittenNumber, limited
from agentcore.security.gate.protocols.outline import boundary_of

_MOST_PARTS = MOST_FIELDS // 4  # a part takes much longer to read than a field


def as_text(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("servers disagree on which of two equal keys counts")
    return dict(pairs)


def read_multipart(data: bytes, content_type: str) -> Body | None:
    if not content_type.lower().startswith("multipart/form-data"):
        return None
    if data.count(boundary_of(data)) > _MOST_PARTS:
        raise TooLarge
    message = BytesParser(policy=HTTP).parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + data)
    if not message.is_multipart():
        is_empty = data.strip() == f"--{message.get_boundary()}--".encode()
        return Body() if is_empty else Body.hidden(f"{len(data)} bytes")
    fields, has_file = [], False
    for part in message.iter_parts():
        name = str(part.get_param("name", "", header="content-disposition"))
        content = part.get_payload(decode=True)
        if filename := part.get_filename():
            has_file = True
            fields.append((name, f"file: {filename}"))
        else:
            fields.append((name, content.decode(errors="replace") if isinstance(content, bytes) else ""))
    return Body(limited(fields), unreadable=has_file)


def read_graphql_source(data: bytes, content_type: str) -> Body | None:
    is_source = content_type.lower().startswith("application/graphql") and "json" not in content_type
    return Body.of({"query": text}) if is_source and (text := as_text(data)) else None


def read_json(data: bytes, content_type: str) -> Body | None:
    try:
        return Body.of(json.loads(data.decode(), object_pairs_hook=_without_repeats, parse_float=WrittenNumber.of))
    except (ValueError, RecursionError):
        return None


def read_form(data: bytes, content_type: str) -> Body | None:
    text = as_text(data)
    if text and ("x-www-form-urlencoded" in content_type.lower() or re.fullmatch(r"[\w.%\[\]-]+=[^\n]*", text)):
        if text.count("&") > MOST_FIELDS:
            raise TooLarge
        return Body(limited(parse_qsl(text, keep_blank_values=True)))
    return None


def read_plain_text(data: bytes, content_type: str) -> Body | None:
    return Body((("body", text),), is_plain_text=True) if (text := as_text(data)) else None

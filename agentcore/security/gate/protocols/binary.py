"""Decoders for protobuf and MessagePack, as far as they can be read without a schema."""

import contextlib
import re
from typing import Any

import msgpack
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from agentcore.security.gate.protocols.body import MOST_FIELDS, Body, TooLarge
from agentcore.security.gate.protocols.text import as_text

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_LONGEST_HEX = 64  # bytes. More is a file or another encoding
_DEEPEST = 30
_GRPC_HEADER = 5


def _is_text(data: bytes) -> bool:
    return not _CONTROL_BYTE.search(data) and as_text(data) is not None


class _Reading:
    """Turns decoded values into JSON values, and notes whether any had to be left out."""

    def __init__(self) -> None:
        self.is_partial = False

    def message(self, data: bytes, depth: int) -> dict[str, Any]:
        found: dict[str, list[Any]] = {}
        fields = UnknownFieldSet(Empty.FromString(data))
        if len(fields) > MOST_FIELDS:
            raise TooLarge
        for field in (fields[index] for index in range(len(fields))):
            if not isinstance(field.data, int | bytes):
                raise DecodeError("groups are obsolete, so this is more likely something else")
            found.setdefault(str(field.field_number), []).append(self.value(field.data, depth + 1))
        return {number: values if len(values) > 1 else values[0] for number, values in found.items()}

    def value(self, value: Any, depth: int) -> Any:
        if isinstance(value, bytes):
            return self._bytes(value, depth)
        if isinstance(value, dict):
            entries = {str(self.value(key, depth)): self.value(inner, depth) for key, inner in value.items()}
            self.is_partial |= len(entries) < len(value)
            return entries
        if isinstance(value, list | tuple):
            return [self.value(inner, depth) for inner in value]
        return value if isinstance(value, str | int | float | None) else str(value)

    def _bytes(self, data: bytes, depth: int) -> Any:
        if _is_text(data):
            return data.decode()
        if depth < _DEEPEST:
            with contextlib.suppress(DecodeError):
                return self.message(data, depth)
        if len(data) <= _LONGEST_HEX:
            return f"0x{data.hex()}"
        self.is_partial = True
        return f"{len(data)} bytes of binary data"


def read_messagepack(data: bytes, content_type: str) -> Body | None:
    if _is_text(data):
        return None
    reading = _Reading()
    try:
        value = msgpack.unpackb(data, strict_map_key=False)
        document = reading.value(value, 0)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None
    is_structure = isinstance(value, dict | list)  # nearly any single byte is a valid number
    return Body.of(document, unreadable=reading.is_partial, binary=True) if is_structure else None


def read_protobuf(data: bytes, content_type: str) -> Body | None:
    if _is_text(data):
        return None
    if data[0] == 0 and int.from_bytes(data[1:_GRPC_HEADER]) == len(data) - _GRPC_HEADER:
        data = data[_GRPC_HEADER:]
    reading = _Reading()
    try:
        document = reading.message(data, 0)
    except DecodeError:
        return None
    return Body.of(document, unreadable=reading.is_partial, binary=True)

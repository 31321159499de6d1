"""Reads JSON that carries files, without holding them in memory.

A file is an object with `content` and a `name` or `path`. Its content, if long, comes out as a `Spool` of UTF-8.
"""

import base64
import codecs
import json
import re
import secrets
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Base64Bytes, GetPydanticSchema, ValidatorFunctionWrapHandler, WrapValidator

from dashboard.lib import json_input
from dashboard.lib.spools import CHUNK_BYTES, Content, Spool, chunks

_CONTENT = re.compile(r'[{,]\s*+"content"\s*+:\s*+"')
_LONGEST_KEY = 200  # with the spaces around it
# Whole characters of a string. The first half of a surrogate pair waits until it is known what follows it.
_CHARACTERS = re.compile(r'(?:[^"\\]++|\\[^u]|\\u[dD][89abAB]..(?:\\u....|(?=[^\\]|\\[^u]))|\\u(?![dD][89abAB])....)*+')
_LONGEST_ESCAPE = 12
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/=]+")


class _Reader:
    def __init__(self, body: Iterator[bytes]) -> None:
        self._texts, self._rest = codecs.iterdecode(body, "utf-8-sig"), ""
        self.files: dict[str, Spool] = {}  # by the marker that stands in for each

    def without_files(self) -> Iterator[str]:
        while True:
            if found := _CONTENT.search(self._rest):
                yield self._take(found.end()) + self._string()
            else:
                yield self._take(max(0, len(self._rest) - _LONGEST_KEY))
                if not self._read_on():
                    yield self._rest
                    return

    def _take(self, count: int) -> str:
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def _read_on(self) -> bool:
        self._rest += (text := next(self._texts, ""))
        return bool(text)

    def _characters(self) -> str:
        return self._take(found.end() if (found := _CHARACTERS.match(self._rest)) else 0)

    def _string(self) -> str:
        """Read up to the closing quote. Return the string as it is written, or if it is long its marker."""
        piece = self._characters()
        while len(piece) < CHUNK_BYTES and self._goes_on():
            piece += self._characters()
        if len(piece) < CHUNK_BYTES:
            return piece
        file = self.files[marker := secrets.token_hex()] = Spool()
        while True:
            file.write(json.loads(f'"{piece}"').encode(errors="replace"))
            if not self._goes_on():
                return marker
            piece = self._characters()

    def _goes_on(self) -> bool:
        if self._rest.startswith('"'):
            return False
        if len(self._rest) >= _LONGEST_ESCAPE or not self._read_on():
            raise ValueError("a string in it is malformed or has no end")
        return True


def _with_files(value: Any, files: dict[str, Spool]) -> Any:
    if isinstance(value, list):
        return [_with_files(each, files) for each in value]
    if not isinstance(value, dict):
        return value
    found = {key: _with_files(each, files) for key, each in value.items()}
    if isinstance(marker := value.get("content"), str) and (file := files.get(marker)):
        found["content"] = file if {"name", "path"} & value.keys() else b"".join(chunks(file)).decode()
    return found


def read_object(body: Iterator[bytes]) -> dict[str, Any]:
    """Parse a JSON object, or raise `ValueError`."""
    reader = _Reader(body)
    document = json_input.read_object("".join(reader.without_files()))
    return dict(_with_files(document, reader.files)) if reader.files else document


def _from_base64(file: Spool) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks(file):
        letters = rest + _NOT_BASE64.sub(b"", chunk)
        whole = len(letters) // 4 * 4
        yield base64.b64decode(letters[:whole])
        rest = letters[whole:]
    yield base64.b64decode(rest)


def _text(value: Any, validate: ValidatorFunctionWrapHandler) -> Content:
    return value if isinstance(value, Spool) else bytes(validate(value).encode(errors="replace"))


def _binary(value: Any, validate: ValidatorFunctionWrapHandler) -> Content:
    return Spool(_from_base64(value)) if isinstance(value, Spool) else bytes(validate(value))


TextContent = Annotated[Content, GetPydanticSchema(lambda _, schema: schema(str)), WrapValidator(_text)]
Base64Content = Annotated[Content, GetPydanticSchema(lambda _, schema: schema(Base64Bytes)), WrapValidator(_binary)]

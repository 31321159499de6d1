"""Reads `.env`, and keeps each statement's lines, so that a fault can be named by them."""

import io
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from dotenv.main import resolve_variables
from dotenv.parser import Binding, parse_stream

from agentcore.decoding import Decoded, decode


@dataclass(frozen=True, repr=False)
class Statement:
    text: str
    line: int
    name: str  # empty unless it has the form NAME=value
    value: str  # before ${NAME} is replaced

    @property
    def place(self) -> str:
        more = self.text.count("\n")
        return f".env, lines {self.line} to {self.line + more}" if more else f".env, line {self.line}"


@dataclass(frozen=True, repr=False)
class EnvFile:
    statements: tuple[Statement, ...] = ()
    is_encoding_guessed: bool = False

    @property
    def values(self) -> dict[str, str]:
        """By name in upper case, since case does not matter."""
        pairs = [(each.name, each.value) for each in self.statements if each.name]
        return {name.upper(): value or "" for name, value in resolve_variables(pairs, override=True).items()}


def _statement(binding: Binding) -> Statement:
    text, line = binding.original
    line += re.split(r"\S", text, maxsplit=1)[0].count("\n")  # the parser counts from the blank lines above
    return Statement(text.strip(), line, "" if binding.value is None else binding.key or "", binding.value or "")


def parse(content: bytes) -> EnvFile:
    """Raises `UnicodeDecodeError` if the content is not text."""
    decoded = decode(content) or Decoded(content.decode(), "")
    bindings = parse_stream(io.StringIO(decoded.text.removeprefix("\ufeff"), newline=None))
    return EnvFile(tuple(_statement(each) for each in bindings if each.key or each.error), bool(decoded.note))


@cache
def read(path: Path) -> EnvFile:
    """Read the file once: a password manager may serve it through a pipe. A folder of that name is a virtualenv."""
    return parse(path.read_bytes()) if path.is_file() or path.is_fifo() else EnvFile()

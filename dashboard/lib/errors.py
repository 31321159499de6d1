"""The error that a service raises for its caller."""

from collections.abc import Sequence
from typing import Any


class Refused(Exception):
    """A request that cannot be met, with the HTTP status and the message for its caller."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @classmethod
    def for_input(cls, problems: Sequence[Any]) -> "Refused":
        """From pydantic's errors. They name the field and the cause, and never repeat the value."""
        lines = []
        for problem in problems[:5]:
            place = ".".join(str(part) for part in problem["loc"] if part not in ("body", "query", "form", "file"))
            lines.append(f"{place or 'The body'}: {problem['msg'].removeprefix('Value error, ')}")
        too_long = any(problem["type"] in ("string_too_long", "too_long") for problem in problems)
        return cls(413 if too_long else 400, "; ".join(lines))

"""The error that a service raises for its caller."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


def _with_json_path(problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"] if part not in ("body", "query", "form", "file"))
    return f"{place or 'The body'}: {problem['msg'].removeprefix('Value error, ')}"


class Refused(Exception):
    """A request that cannot be met, with the HTTP status and the message for its caller."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @classmethod
    def for_input(cls, problems: Sequence[Any], describe: Callable[[Any], str] = _with_json_path) -> "Refused":
        """Build one from pydantic's errors. It names each field and its cause, and never repeats the value."""
        too_long = any(problem["type"] in ("string_too_long", "too_long") for problem in problems)
        return cls(413 if too_long else 400, "; ".join(map(describe, problems[:5])))


def or_404(found: T | None, message: str) -> T:
    if found is None:
        raise Refused(404, message)
    return found

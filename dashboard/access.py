"""Who is asking, and what they may do."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from dashboard.config import load_config

Scope = Literal["run", "approve", "admin"]
_EVERYTHING: frozenset[Scope] = frozenset({"run", "approve", "admin"})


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


@dataclass(frozen=True)
class Principal:
    """`key` is lasting, and names the caller's own profile and default sandbox."""

    name: str
    key: str
    scopes: frozenset[Scope]

    def require(self, scope: Scope) -> None:
        if scope not in self.scopes:
            raise Refused(403, f"This needs the {scope} scope.")


def person(user: Any) -> Principal:
    scopes: frozenset[Scope] = _EVERYTHING if user.is_superuser else _EVERYTHING - {"admin"}
    return Principal(user.get_username(), f"user-{user.pk}", scopes)


@cache
def terminal_token() -> str:
    """Lets `pilothouse exec` in, for whoever can read the data folder."""
    return load_config().key("terminal")


def bearer(header: str) -> Principal | None:
    scheme, _, token = header.partition(" ")
    known = {"API token": load_config().api_token, "terminal": terminal_token()}
    for name, secret in known.items():
        if scheme.lower() == "bearer" and secret and hmac.compare_digest(token.strip().encode(), secret.encode()):
            return Principal(name, name.lower().replace(" ", "-"), _EVERYTHING)
    return None

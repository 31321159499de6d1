"""Kinds of request that an operator has allowed."""

import re
from typing import Literal

from pydantic import BaseModel

from agentcore.security.gate.calls import Call
from agentcore.security.network.sites import origin_of

Scope = Literal["once", "page", "session", "standing"]
_IDENTIFIER = re.compile(
    r"\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=.*\d)[0-9a-f]{12,}|(?=(.*\d){3})\w{16,}", re.I
)


class Rule(BaseModel, frozen=True):
    origin: str
    method: str
    path: str
    operation: str

    @classmethod
    def covering(cls, write: Call) -> "Rule":
        """`*` stands for an id only, so /orders/* never covers /orders/delete."""
        segments = ("*" if _IDENTIFIER.fullmatch(part) else part.replace("*", "%2A") for part in write.path.split("/"))
        return cls(origin=origin_of(write.url), method=write.method, path="/".join(segments), operation=write.operation)

    def __str__(self) -> str:
        return f"{self.method} {self.origin}{self.path}" + (f" ({self.operation})" if self.operation else "")

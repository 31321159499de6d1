"""Why the egress listener could not connect. The browser itself learns only that its proxy said no."""

import errno
import os
import socket
from dataclasses import dataclass

from agentcore.security.network.boundaries import OutOfBounds

_REASONS = {
    errno.ECONNREFUSED: "ConnectionRefused",
    errno.ECONNRESET: "ConnectionReset",
    errno.EHOSTUNREACH: "AddressUnreachable",
    errno.ENETUNREACH: "AddressUnreachable",
}


@dataclass(frozen=True)
class Unreachable:
    words: str
    reason: str = "ConnectionFailed"  # DevTools' name for it, which chooses the browser's error page

    def __str__(self) -> str:
        return self.words

    @classmethod
    def of(cls, error: "Exception | Unreachable") -> "Unreachable":
        if isinstance(error, Unreachable):
            return error
        if isinstance(error, OutOfBounds):
            return cls(f"blocked, since {str(error).removesuffix('.')}", "BlockedByClient")
        if isinstance(error, socket.gaierror):
            return cls("the name does not resolve", "NameNotResolved")
        if isinstance(error, TimeoutError):
            return cls("the connection timed out", "TimedOut")
        if isinstance(error, OSError) and error.errno:
            return cls(os.strerror(error.errno).lower(), _REASONS.get(error.errno, cls.reason))
        return cls(str(error) or "the connection failed")

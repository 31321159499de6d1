"""The policy for a held call, as one pure function."""

from dataclasses import dataclass
from typing import Literal

from agentcore.security.gate.intent import Policy


@dataclass(frozen=True)
class CallFacts:
    policy: Policy
    by_operator: bool
    only_a_concern: bool
    is_redo: bool
    granted: bool
    redirected: bool
    to_write_origin: bool
    continues_sign_in: bool
    ruled: bool
    denied_before: bool


def decide(facts: CallFacts) -> Literal["release", "ask", "deny"]:
    if facts.by_operator or facts.policy == "open":
        return "release"
    if facts.policy == "read-only" and not facts.only_a_concern:
        return "deny"
    if facts.is_redo:
        return "release"
    if facts.policy == "guarded":
        if facts.granted or facts.redirected or facts.to_write_origin or facts.continues_sign_in:
            return "release"
        if facts.ruled and not facts.only_a_concern:
            return "release"
    return "deny" if facts.denied_before else "ask"

"""What the policy can answer. Reason codes are stored and public."""

from dataclasses import dataclass
from typing import Literal

from agentcore.security.gate.allowances.matching import Charge, Outside
from agentcore.security.gate.facts import Consent
from agentcore.security.gate.permits import Permit, UnboundRule

_ByPerson = Literal["operator", "approved", "approved_action", "redo", "redirect", "sign_in"]
_ByPolicy = Literal["open_policy", "write_origin", "rule", "skill_rule", "allowance", "model_read"]
_AboutCall = Literal["write", "follows_risk", "forgery_token", "model_doubt"]
_AboutAction = Literal["script", "export", "card_field", "code_sign_in", "worker_socket"]


@dataclass(frozen=True)
class Pass:
    """The call is no write."""

    code: Literal["read", "housekeeping", "query", "background", "token_refresh", "known_read"]
    permit: Permit | None = None


@dataclass(frozen=True)
class Release:
    """The call may be a write, and goes once that is recorded."""

    code: Literal[_ByPerson, _ByPolicy]
    consent: Consent | None = None
    permit: Permit | UnboundRule | None = None
    charge: Charge | None = None  # to be spent as it is recorded


@dataclass(frozen=True)
class Review:
    """The security model is to be asked first."""

    code: Literal["write", "link"]


@dataclass(frozen=True)
class Ask:
    code: Literal[_AboutCall, _AboutAction, "leak"]
    outside: Outside | None = None


@dataclass(frozen=True)
class Deny:
    code: Literal["telemetry", "read_only", "denied_before", "denied_input", "too_many", "page_left"]


Verdict = Pass | Release | Review | Ask | Deny


def goes_with_others(verdict: Verdict) -> bool:
    """Whether it is a release that holds only if all that its action sends with it goes too."""
    return isinstance(verdict, Release) and verdict.code in ("rule", "skill_rule", "allowance")

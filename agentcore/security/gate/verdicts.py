"""What the policy can answer. Reason codes are stored and public."""

from dataclasses import dataclass
from typing import Literal

from agentcore.security.gate.facts import Consent
from agentcore.security.gate.permits import Permit, UnboundRule

_ByPerson = Literal["operator", "approved", "approved_action", "redo", "redirect", "sign_in"]
_ByPolicy = Literal["open_policy", "write_origin", "rule", "skill_rule", "model_read"]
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


@dataclass(frozen=True)
class Review:
    """The security model is to be asked first."""

    code: Literal["write", "link"]


@dataclass(frozen=True)
class Ask:
    code: Literal[_AboutCall, _AboutAction, "leak"]


@dataclass(frozen=True)
class Deny:
    code: Literal["telemetry", "read_only", "denied_before", "denied_input", "too_many", "page_left"]


Verdict = Pass | Release | Review | Ask | Deny


def is_by_rule(verdict: Verdict) -> bool:
    return isinstance(verdict, Release) and verdict.code in ("rule", "skill_rule")

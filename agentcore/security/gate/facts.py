"""The facts that the policy decides on: of a call, or of an action before it runs."""

from dataclasses import dataclass, field
from typing import Literal

from agentcore.policies import Policy
from agentcore.security.gate.allowances.matching import Charge, Miss
from agentcore.security.gate.calls import Call
from agentcore.security.gate.intent import Verb
from agentcore.security.gate.permits import Permits, Use
from agentcore.security.gate.quorum import Quorum

# How a call compares with the page's own traffic: the same, the same but for a clock or a counter, or the same but for
# other numbers. With "first", the page has sent no such operation by itself.
Likeness = Literal["same", "counted", "similar", "first", "different"]
Sender = Literal["action", "timer", "unknown"]  # as the page tells it
Opinion = Literal["none", "pending", "read", "change", "failed"]  # with "none", there is no security model to ask


@dataclass(frozen=True)
class Cause:
    """An action that may have made the page send the call."""

    use: Use
    risky: bool = False
    edits_field: bool = False


@dataclass(frozen=True)
class Consent:
    """A person's approval of an earlier card, which also covers this call."""

    by: str
    approval_id: str | None
    quorum: Quorum = Quorum.ONE


@dataclass(frozen=True)
class CallFacts:
    policy: Policy
    call: Call
    origin: str  # of the page
    navigation: bool = False
    in_frame: bool = False  # the navigation is an embedded frame's
    operator: str = ""  # who holds the controls
    required: Quorum = Quorum.ONE  # by where it goes or comes from, or by the session's profile

    cause: Cause | None = None  # the likeliest of the recent actions, or None for the page itself
    earlier: tuple[Cause, ...] = ()  # the other recent actions
    later: tuple[Cause, ...] = ()
    sender: Sender = "action"
    carries_entered: bool = False
    carried: tuple[Use, ...] = ()  # the controls whose unsent values it carries

    page_is_untouched: bool = False
    within_site: bool = True
    likeness: Likeness = "different"
    page_holds_denied_input: bool = False
    denied_before: bool = False

    follows_risk: bool = False  # a risky control or an accepted `confirm`
    follows_click: bool = False
    answers_ping: bool = False
    leaks: bool = False
    is_telemetry: bool = False
    query_was_typed: bool = False
    refreshes_token: bool = False
    carries_credentials: bool = False
    page_has_injection: bool = False

    to_write_origin: bool = False
    in_ruled_step: bool = False  # of a skill whose release grants all that the step is known to send
    is_redirect_of_allowed: bool = False
    redirect_met: Quorum = Quorum.ONE  # what was required of the request that redirected
    redirect: Consent | None = None
    redo: Consent | None = None
    grant: Consent | None = None
    sign_in: Consent | None = None
    permits: Permits = field(default_factory=Permits)
    allowance: Charge | Miss | None = None  # None if no line of the session's is for its address
    opinion: Opinion = "none"


@dataclass(frozen=True)
class ActionFacts:
    policy: Policy
    verb: Verb
    required: Quorum = Quorum.ONE
    risky: bool = False
    leaks: bool = False
    is_own_app: bool = False  # on the write origin, or a skill's ruled step
    enters_card: bool = False
    starts_code_sign_in: bool = False
    worker_has_socket: bool = False
    is_known_read: bool = False

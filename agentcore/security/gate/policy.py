"""Decides whether a call or an action passes, asks or is denied. The whole policy is two pure functions."""

from dataclasses import replace

from agentcore.policies import Policy
from agentcore.security.gate.allowances.matching import Charge, Miss
from agentcore.security.gate.coverage import known_read_for, rule_for
from agentcore.security.gate.facts import ActionFacts, CallFacts, Consent
from agentcore.security.gate.permits import Permits, UnboundRule
from agentcore.security.gate.quorum import Quorum
from agentcore.security.gate.risk import risky_address, risky_label
from agentcore.security.gate.verdicts import Ask, Deny, Pass, Release, Review, Verdict


def decide(facts: CallFacts) -> Verdict:
    """Decide what becomes of a call."""
    is_by_hand = bool(facts.operator)
    facts = _without_lone_permissions(facts) if facts.required else facts
    call, is_gated = facts.call, facts.policy != "open" and not facts.operator
    is_unprompted = facts.cause is None or facts.sender == "timer" or facts.answers_ping
    if (call.housekeeping or (call.bare_keepalive and is_unprompted)) and not facts.carries_entered:
        return Pass("housekeeping")
    if facts.is_telemetry and is_gated:
        return Deny("telemetry")
    if facts.leaks and is_gated:
        return _for_leak(facts)
    if call.is_safe:
        return _for_safe_method(facts)
    if facts.page_holds_denied_input and is_gated:
        return Deny("denied_input")
    return _as_no_write(facts, is_by_hand=is_by_hand) or _for_write(facts, Ask("write"))


def in_force(policy: Policy, required: Quorum) -> Policy:
    """The policy that applies. Where two must agree, `open` is one person's choice, and counts as `guarded`."""
    return "guarded" if required and policy == "open" else policy


def _without_lone_permissions(facts: CallFacts) -> CallFacts:
    """Leave out every permission that fewer people gave than the call requires."""
    required, permits, allowance = facts.required, facts.permits, facts.allowance

    def if_enough(consent: Consent | None) -> Consent | None:
        return consent if consent and consent.quorum >= required else None

    unbound = tuple(each for each in permits.unbound if each.backing.quorum >= required)
    if isinstance(allowance, Charge) and allowance.on.backing.quorum < required:
        allowance = Miss(allowance.on.outside("quorum"), allowance.on.outranks_rules)
    return replace(
        facts,
        # `read-only` limits the agent. Whoever holds the controls may still ask.
        policy="strict" if facts.operator and facts.policy == "read-only" else in_force(facts.policy, required),
        operator="",
        to_write_origin=False,
        in_ruled_step=facts.in_ruled_step and any(each.of_skill for each in unbound),
        is_redirect_of_allowed=facts.is_redirect_of_allowed and facts.redirect_met >= required,
        redirect=if_enough(facts.redirect),
        redo=if_enough(facts.redo),
        grant=if_enough(facts.grant),
        sign_in=if_enough(facts.sign_in),
        permits=Permits(
            tuple(each for each in permits.reads if each.backing.quorum >= required),
            tuple(each for each in permits.rules if each.backing.quorum >= required),
            unbound,
        ),
        allowance=allowance,
    )


def _for_leak(facts: CallFacts) -> Verdict:
    if facts.redo:
        return Release("redo", facts.redo)
    if facts.policy == "guarded" and facts.redirect:
        return Release("redirect", facts.redirect)
    if facts.policy == "guarded" and facts.to_write_origin:
        return Release("write_origin")
    return Deny("denied_before") if facts.denied_before else Ask("leak")


def _for_safe_method(facts: CallFacts) -> Verdict:
    if facts.operator or facts.is_redirect_of_allowed or (not facts.navigation and _repeats_background(facts)):
        return Pass("read")
    is_part_of_loading = facts.in_frame and facts.cause is None
    if facts.follows_risk or (facts.navigation and facts.call.has_forgery_token and not is_part_of_loading):
        verdict = _for_write(facts, Ask("follows_risk" if facts.follows_risk else "forgery_token"))
        is_ruled = facts.policy == "guarded" and facts.in_ruled_step and not _is_limited(facts)
        return Pass("read") if is_ruled and isinstance(verdict, Ask) else verdict
    wants_opinion = facts.policy == "guarded" and facts.follows_click and not facts.to_write_origin
    if wants_opinion and _is_limited(facts):
        return _for_write(facts, Ask("write"))
    if not wants_opinion or facts.opinion not in ("pending", "change"):
        return Pass("read")
    if read := known_read_for(facts):
        return Pass("known_read", read)
    return Review("link") if facts.opinion == "pending" else _for_write(facts, Ask("model_doubt"))


def _repeats_background(facts: CallFacts) -> bool:
    # A counter or a clock is left out of the comparison only for what may be a timer's.
    may_be_timed = facts.cause is None or facts.sender != "action"
    return facts.likeness == "same" or (facts.likeness == "counted" and may_be_timed)


def _as_no_write(facts: CallFacts, *, is_by_hand: bool) -> Pass | None:
    call = facts.call
    if call.unreadable or facts.navigation:
        return None
    if call.graphql == "query" and not facts.query_was_typed:
        return Pass("query")
    if facts.within_site and _repeats_background(facts):
        return Pass("background")
    if facts.carries_entered:
        return None
    if facts.within_site and facts.page_is_untouched:
        return Pass("background")
    is_watched = (is_by_hand and not facts.page_is_untouched) or (facts.policy == "strict" and facts.follows_risk)
    return Pass("token_refresh") if facts.refreshes_token and not is_watched else None


def _for_write(facts: CallFacts, question: Ask) -> Verdict:
    if facts.operator:
        return Release("operator")
    if read := known_read_for(facts):
        return Pass("known_read", read)
    if facts.policy == "open":
        return Release("open_policy")
    if facts.policy == "read-only":
        return Deny("read_only")
    if facts.redo:
        return Release("redo", facts.redo)
    if facts.policy == "guarded" and (release := _as_allowed(facts)):
        return release
    if facts.denied_before:
        return Deny("denied_before")
    if facts.policy == "guarded" and isinstance(facts.allowance, Charge):
        return Release("allowance", charge=facts.allowance)
    if facts.policy == "guarded" and isinstance(facts.allowance, Miss):
        return Ask(question.code, facts.allowance.outside)
    if facts.policy == "guarded" and _model_may_judge(facts):
        if facts.opinion == "pending":
            return Review("write")
        if facts.opinion == "read":
            return Release("model_read")
    return question


def _as_allowed(facts: CallFacts) -> Release | None:
    if facts.grant:
        return Release("approved_action", facts.grant)
    if facts.redirect:
        return Release("redirect", facts.redirect)
    if facts.to_write_origin and not _is_limited(facts):
        return Release("write_origin")
    if facts.sign_in:
        return Release("sign_in", facts.sign_in)
    if not _is_limited(facts) and (rule := rule_for(facts)):
        return Release("skill_rule" if isinstance(rule, UnboundRule) and rule.of_skill else "rule", permit=rule)
    return None


def _is_limited(facts: CallFacts) -> bool:
    """Whether the session was started with an allowance for such calls. What allows any values then gives way."""
    found = facts.allowance
    return found.on.outranks_rules if isinstance(found, Charge) else bool(found and found.outranks_rules)


def _model_may_judge(facts: CallFacts) -> bool:
    """Whether the security model may release the call: only if nothing else has found a risk in it."""
    call = facts.call
    return not (
        facts.required
        or (call.method != "POST" and not call.is_message)
        or call.unreadable
        or call.binary
        or call.graphql == "mutation"
        or call.sounds_destructive
        or facts.page_has_injection
        or facts.follows_risk
        or any(cause and cause.risky for cause in (facts.cause, *facts.earlier, *facts.later))
        or (facts.navigation and facts.page_is_untouched)
        or facts.carries_credentials
        or risky_address(call.url)
        or any(risky_label(name.rpartition("=")[2].replace("_", " ")) for name in call.names)
    )


def decide_action(facts: ActionFacts) -> Pass | Ask | Deny:
    """Decide whether an action may start. It is asked about only where nothing that it does could be held."""
    if facts.required:
        facts = replace(facts, policy=in_force(facts.policy, facts.required), is_own_app=False)
    is_read_only = facts.policy == "read-only"
    if facts.policy == "open":
        return Pass("read")
    if facts.leaks:  # the browser looks a name up at once, and a name can carry data too
        return Deny("read_only") if is_read_only and facts.risky else Ask("leak")
    if facts.verb == "script" or facts.verb == "export":
        return Deny("read_only") if is_read_only else Ask(facts.verb)
    if facts.policy == "guarded" and facts.is_own_app:
        return Pass("read")
    if facts.enters_card:
        return Deny("read_only") if is_read_only else Ask("card_field")
    if facts.policy == "guarded" and facts.starts_code_sign_in:
        return Ask("code_sign_in")
    if facts.risky and facts.worker_has_socket:
        return Deny("read_only") if is_read_only else Ask("worker_socket")
    if facts.risky and is_read_only and not facts.is_known_read:
        return Deny("read_only")
    return Pass("read")


def yes_may_reach_further(policy: Policy) -> bool:
    """Whether a yes can cover more than its card shows: a script's calls, a sign-in, the action, or as a rule."""
    return policy == "guarded"

"""Finds the known read or the rule that covers a call."""

from collections.abc import Callable

from agentcore.security.gate.facts import CallFacts
from agentcore.security.gate.permits import Permit, UnboundRule

Accounts = Callable[[Permit, CallFacts], bool]


def _is_pages_own(permit: Permit, facts: CallFacts) -> bool:
    """Whether a permit for the page itself fits. A timer's call stays the page's own unless its content changes."""
    is_usual = facts.sender == "timer" and facts.likeness != "different" and not facts.follows_risk
    return permit.control is None and permit.origin == facts.origin and (facts.cause is None or is_usual)


def _matches(permit: Permit, facts: CallFacts) -> bool:
    if permit.control is None:
        return _is_pages_own(permit, facts)
    if facts.cause is None or not permit.is_for(facts.cause.use):
        return False
    return permit.control.name is not None or (facts.call.has_operation and not facts.cause.risky)


def _covering(permits: tuple[Permit, ...], facts: CallFacts, accounts_for_the_rest: Accounts) -> Permit | None:
    """The permit for the first member, if each member has one."""
    fitting = [each for each in permits if _matches(each, facts) and accounts_for_the_rest(each, facts)]
    for origin in {each.origin for each in fitting}:
        by_operation = {each.operation: each for each in fitting if each.origin == origin}
        operations = facts.call.operations(origin)
        if all(operation in by_operation for operation in operations):
            return by_operation[operations[0]]
    return None


def _only_reads_took_part(read: Permit, facts: CallFacts) -> bool:
    reads = facts.permits.reads
    alike = [each for each in reads if (each.origin, each.operation) == (read.origin, read.operation)]
    if not all(any(each.mentions(use) for each in alike) for use in facts.carried):
        return False
    if read.control is None:
        return True
    for cause in facts.earlier:
        is_known = any(each.names(cause.use) for each in reads)
        is_known_input = cause.edits_field and any(each.mentions(cause.use) for each in alike)
        if not (is_known or is_known_input or read.mentions(cause.use)):
            return False
    return all(any(each.is_for(cause.use) for each in reads) for cause in facts.later)


def _only_allowed_took_part(rule: Permit, facts: CallFacts) -> bool:
    """Whether every other action involved has a permit. Filling fields needs none: a rule holds with any values."""
    if rule.control is None:
        return True
    permits = facts.permits.reads + facts.permits.rules
    others = [*(cause for cause in facts.earlier if not (cause.edits_field or rule.mentions(cause.use))), *facts.later]
    return all(any(each.names(cause.use) for each in permits) for cause in others)


def known_read_for(facts: CallFacts) -> Permit | None:
    return _covering(facts.permits.reads, facts, _only_reads_took_part)


def rule_for(facts: CallFacts) -> Permit | UnboundRule | None:
    if bound := _covering(facts.permits.rules, facts, _only_allowed_took_part):
        return bound
    causes = (facts.cause, *facts.earlier, *facts.later)
    risky = facts.follows_risk or any(cause and cause.risky for cause in causes)
    fitting = (each for each in facts.permits.unbound if each.of_skill or not risky)
    return next((each for each in fitting if each.rule.covers(facts.call)), None)


def shares_address_with_permit(facts: CallFacts) -> bool:
    """Whether a later call to the same address could pass unasked."""
    permits = facts.permits.reads + facts.permits.rules
    return any(f"{each.operation} (".startswith(f"{facts.call.address(each.origin)} (") for each in permits)

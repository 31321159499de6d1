"""Makes the card for a group of held calls: what it says, and what may be remembered of the answer."""

from agentcore.browser.reading.facts import Edit
from agentcore.security.gate.allowances.drafts import Draft
from agentcore.security.gate.allowances.lines import MOST_FIELDS, MOST_LINES
from agentcore.security.gate.allowances.matching import Outside
from agentcore.security.gate.allowances.rows import RowsOffer, lines_for_later, numbered
from agentcore.security.gate.cards import Question
from agentcore.security.gate.observer import reading_of
from agentcore.security.gate.pending import PendingCall
from agentcore.security.gate.permits import MOST_COMPANIONS, Permit
from agentcore.security.gate.policy import in_force, yes_may_reach_further
from agentcore.security.gate.state import GateState
from agentcore.security.gate.verdicts import Ask
from agentcore.security.network.sites import origin_of, site_of

_LONGEST_OPERATION = 4000
_MOST_DRAFTS = 10
_REST_OF_SIGN_IN = "the rest of this sign-in: its redirects and its second factor"


def edits_in(pending: PendingCall) -> list[Edit]:
    """The edits to show. After work by hand there are none: a part would mislead, and the request is shown whole."""
    if pending.is_by_hand:
        return []
    return [edit for edits in pending.edits.values() for edit in edits if _counts(edit, pending)]


def _counts(edit: Edit, pending: PendingCall) -> bool:
    """Whether an edit belongs on the card. A field that has left the page does if the call carries its value."""
    return not edit.gone or any(edit.after and edit.after in value for _, value in pending.call.fields)


def signs_in(state: GateState, pending: PendingCall) -> bool:
    return state.sign_ins.is_sign_in(pending.call, pending.action.intent.target if pending.action else None)


def reaches_beyond_card(state: GateState, calls: list[PendingCall]) -> bool:
    return yes_may_reach_further(in_force(state.policy.name, max(each.required for each in calls)))


def question_about(state: GateState, group: list[tuple[PendingCall, Ask]]) -> Question:
    calls = [pending for pending, _ in group]
    first, action, cards = calls[0], calls[0].action, state.cards
    code = next((ask.code for _, ask in group if ask.code == "leak"), group[0][1].code)
    is_sign_in = any(signs_in(state, each) for each in calls)
    reaches_further = reaches_beyond_card(state, calls) and code != "leak"
    permits = [] if is_sign_in or code == "leak" else _permits(state, calls)
    edits = edits_in(calls[-1])
    requests, changes = [cards.request(each.call, edits) for each in calls], list(map(cards.change, edits))
    fingerprints = (mark for each in calls for mark in cards.fingerprints(each.call, action, changes))
    others = [each for each in first.actions if each is not action and not each.cause.edits_field]
    have_operations = all(each.call.has_operation for each in calls)
    outside = next((cards.outside(ask.outside) for _, ask in group if ask.outside), None)
    by_hand = any(each.is_by_hand for each in calls)
    drafts = _drafts(state, calls) if reaches_further and not (is_sign_in or by_hand) else []
    is_limited = any(_is_limited(each, ask.outside) for each, ask in group)
    shown = cards.action(action, first.tab.url, edits)
    if by_hand:
        shown.fields = []  # none is known to be unchanged
    if first.operator and not action:
        shown.summary = cards.show(f"{first.operator} did this by hand")
    return Question(
        code=code,
        reason=cards.show(_reason(calls, code, outside, is_sign_in=is_sign_in) + state.codes.note_for_card(calls)),
        action=shown,
        request=requests[0],
        requests=requests,
        changes=changes,
        uploads=cards.uploads([each.call for each in calls], edits, action),
        step=first.step,
        fingerprints=[] if is_sign_in else list(fingerprints),
        other_actions=[cards.show(each.summary) for each in others],
        permits=permits,
        rule=cards.rule(first.call) if permits and reaches_further and not is_limited else None,
        may_cover_action=reaches_further and action is not None,
        may_widen=bool(permits and action and action.cause.use.is_typing and have_operations),
        also_covers=_REST_OF_SIGN_IN if is_sign_in and reaches_further else "",
        outside=outside,
        drafts=drafts,
        rows=_for_rows(state, calls) if reaches_further and not is_sign_in else None,
    )


def _is_limited(pending: PendingCall, outside: Outside | None) -> bool:
    """Whether the call missed an allowance that a new rule would give way to."""
    return bool(outside) and any(
        each.outranks_rules and each.line.method == pending.call.method and each.line.is_for(pending.call.url)
        for each in pending.lines
    )


def _drafts(state: GateState, calls: list[PendingCall]) -> list[Draft]:
    """Draft a line for each call. There are none unless all have one, since they go together or not at all."""
    if len(calls) > _MOST_DRAFTS or any(len(each.call.fields) > MOST_FIELDS for each in calls):
        return []
    drafts = [draft for each in calls if (draft := state.cards.draft(reading_of(state, each)))]
    return drafts if len(drafts) == len(calls) else []


def _for_rows(state: GateState, calls: list[PendingCall]) -> RowsOffer | None:
    """Offer to cover a job's later rows, if the calls are the running row's own and not late ones of another."""
    row, action, trail = state.row, calls[0].action, state.activity.trail
    if not (row and trail and action and action.started >= row.started) or len(calls) > _MOST_DRAFTS:
        return None
    lines = [line for each in calls if (line := state.cards.line_for_rows(reading_of(state, each), row))]
    if len(lines) < len(calls):
        return None
    lines += lines_for_later(lines, [each.call for each in calls], trail)
    return RowsOffer(row_id=row.id, lines=numbered(lines[:MOST_LINES]))


def _permits(state: GateState, calls: list[PendingCall]) -> list[Permit]:
    """Make the permits that the card can offer. There are none for a script, or if one would hold a secret."""
    action = calls[0].action
    use = action.use if action else None
    origin = use.origin if use else origin_of(calls[0].page.url)
    earlier = [each.cause.use for each in calls[0].actions[: calls[0].actions.index(action)]] if action else []
    companions = [*earlier, *(carried for each in calls for carried in each.carried)]
    controls = dict.fromkeys(each.control for each in companions if not use or each.control != use.control)
    operations = dict.fromkeys(operation for each in calls for operation in each.call.operations(origin))
    is_script = any(each.intent.verb == "script" for each in calls[0].actions)
    if not origin or is_script or any(len(operation) > _LONGEST_OPERATION for operation in operations):
        return []
    control, gesture = (use.control, use.gesture) if use else (None, "")
    along_with = tuple(controls)[:MOST_COMPANIONS]
    permits = [
        Permit(origin=origin, control=control, gesture=gesture, operation=operation, along_with=along_with)
        for operation in operations
    ]
    return [] if any(map(state.cards.would_reveal, permits)) else permits


def _reason(calls: list[PendingCall], code: str, outside: Outside | None, *, is_sign_in: bool) -> str:
    first, action = calls[0], calls[0].action
    sites = " and ".join(dict.fromkeys(site_of(each.call.url) for each in calls))
    if leak := next((each.leak for each in calls if each.leak), None):
        return leak
    if is_sign_in:
        return f"It signs in to {sites}."
    kind = "message" if all(each.call.is_message for each in calls) else "request" if first.call.is_safe else "write"
    what = f"a {kind}" if len(calls) == 1 else f"{len(calls)} {kind}s together"
    if first.operator:
        sentences = [f"It sends {what} to {sites} while {first.operator} holds the controls."]
    elif action is None:
        sentences = [f"The page wants to send {what} to {sites} by itself."]
    else:
        sentences = [f"It sends {what} to {sites}."]
        if action.ended is not None and action.ended < first.arrived:
            sentences.append("It came after the action had finished.")
    if size := sum(len(each.data) for each in calls if each.call.too_large):
        sentences.append(f"It is too large to show in full ({size:,} bytes), and a yes sends all of it.")
    if risk := (action and action.risk) or (first.risky and first.risky.risk):
        is_own = action is not None and action.risk == risk
        sentences.append(risk if is_own else f"It follows an earlier action. {risk}")
    if first.is_by_hand and not first.operator:
        sentences.append("The page was also worked by hand, so read the whole request.")
    if code == "forgery_token":
        sentences.append("Its address holds an anti-forgery token, as the address of a change does.")
    if first.objection:
        sentences.append(f"The security model sees a change: {first.objection}")
    if outside:
        sentences.append(str(outside))
    return " ".join(sentences)

"""Creates, decides and spends approvals. Each is decided once and used once."""

import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agentcore.errors import Superseded
from agentcore.security.gate.cards import Decision, Question, Repeat
from agentcore.text import clean, map_strings, shorten
from dashboard.access import Principal
from dashboard.lib import sql
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Approval
from dashboard.services import answers, audit, voters, votes
from dashboard.services.allowances import grants as allowances
from dashboard.services.allowances import rows
from dashboard.services.answers import Answer as Answer
from dashboard.services.permits import grants
from dashboard.services.records import changes, log
from dashboard.services.vault import secrets
from dashboard.services.voters import Voter

MAX_NOTE_CHARACTERS = 2000
_LARGEST_IN_LOG = 500_000  # characters
_LONGEST_IN_LOG = 4000
_LONGEST_NAMES = 150
_NO_SUCH = "There is no such approval."


def _abridged(question: dict[str, Any]) -> dict[str, Any]:
    """Shorten a very large card for the log, which every viewer is sent. The approval keeps the whole card."""
    if len(json.dumps(question)) <= _LARGEST_IN_LOG:
        return question
    emptied: dict[str, Any] = {"fields": [], "document": None}
    requests = [each | emptied | {"omitted_fields": len(each["fields"])} for each in question["requests"]]
    short = question | {"requests": requests, "request": next(iter(requests), None), "abridged": True}
    short |= {"drafts": [], "rows": question["rows"] and question["rows"] | {"lines": []}}
    return dict(map_strings(short, lambda text: shorten(text, _LONGEST_IN_LOG)))


def _log_status(approval: Approval, pending_change: int, epoch: int | None = None) -> None:
    event = {"type": "approval", "approval_id": approval.id, "status": approval.status}
    event |= {"hold": approval.hold} if approval.hold else {}
    details = _abridged(approval.question) if pending_change > 0 else {"by": approval.decided_by, "note": approval.note}
    if pending_change > 0 and approval.quorum:
        details = details | votes.tally(approval).as_json()
    log.append(approval.session_id, event | details, epoch, pending_approvals=pending_change)


@transaction.atomic
def ask(session_id: str, epoch: int, approval_id: str, question: Question, seconds: float) -> None:
    if earlier := changes.repeated_by(session_id, question.fingerprints):
        question = question.model_copy(update={"repeats": Repeat(step=earlier.step, fate=earlier.fate)})
    if question.rows:
        question = question.model_copy(update={"rows": rows.counted(question.rows)})
    approval = Approval.objects.create(
        id=approval_id,
        session_id=session_id,
        question=map_strings(question.model_dump(mode="json"), clean),
        quorum=question.quorum,
        expires_at=timezone.now() + timedelta(seconds=seconds),
    )
    _log_status(approval, +1, epoch)


@transaction.atomic(savepoint=False)
def _close(approval: Approval, status: str, by: str, note: str, **granted: str) -> bool:
    """Close a pending approval. Return False if it is closed already, as for the second of two who decide at once."""
    note = secrets.redact(note, approval.session_id)
    by = shorten(by, _LONGEST_NAMES)
    outcome = {"status": status, "decided_by": by, "note": note, "decided_at": timezone.now(), **granted}
    unchanged = {"quorum": approval.quorum} if status == "approved" else {}
    if not Approval.objects.filter(pk=approval.pk, status="pending", **unchanged).update(**outcome):
        return False
    vars(approval).update(outcome)
    _log_status(approval, -1)
    return True


def _expire_if_due(approval: Approval) -> None:
    if approval.status == "pending" and approval.expires_at <= timezone.now():
        _close(approval, "expired", "", "Nobody decided in time.")


def _remember(answer: Answer, question: Question, session_id: str, who: Principal, agreed: list[Voter]) -> None:
    """Store the known reads or rules that an answer grants. A rule for one page is kept by the worker instead."""
    only_in = session_id if answer.scope == "session" else None
    jointly = [voters.vote_of(each.credential) for each in agreed]
    for offered in question.permits:
        permit = offered.for_any_field() if answer.any_field else offered
        if answer.effect == "read":
            grants.grant_read(permit, only_in, who, jointly=jointly)
            summary = f"Marked as a read {'for one session' if only_in else 'for every session'}"
        else:
            if answer.scope != "page":
                grants.grant_rule(permit, only_in, who, jointly=jointly)
            summary = f"Allowed {answers.PERMIT_SCOPES[answer.scope]}"
        audit.record(voters.names_of(agreed) or who, "rule", f"{summary}: {permit} on {permit.origin}", session_id)
    grants.wake_waiting()


def _grant(approval: Approval, answer: Answer, who: Principal, agreed: list[Voter]) -> None:
    """Grant what a yes allows beyond its card. `agreed` has the two people, where two had to agree."""
    question, allowance = approval.card, None
    if answer.scope in answers.PERMIT_SCOPES:
        _remember(answer, question, approval.session_id, who, agreed)
    elif answer.allowance:
        allowance = allowances.grant_on_card(answer.allowance, question, approval.session_id, who)
    elif answer.scope == "rows" and question.rows:
        allowance = rows.grant(question.rows, approval.session_id, who)
    if allowance and agreed:
        allowance.votes = [voters.vote_of(each.credential) for each in agreed]
        allowance.save(update_fields=["votes"])


def _settle(approval: Approval, answer: Answer, who: Principal) -> bool:
    """Carry out an answer. Return False if the card is closed, or its requirement has changed since it was read."""
    agreed: list[Voter] = []
    if answer.decision == "approve" and approval.quorum:
        if not votes.lock(approval):
            return False
        if len(agreed := votes.cast(approval, who, answer)) < 2:
            return True
        answer = votes.outcome(agreed)
    status = "approved" if answer.decision == "approve" else "denied"
    by = voters.names_of(agreed) or who.name
    if not _close(approval, status, by, answer.note, scope=answer.scope, effect=answer.effect):
        return False
    _grant(approval, answer, who, agreed)
    return True


def decide(approval_id: str, who: Principal, answer: Answer) -> Approval:
    """Answer a card. Where two people must agree, it stays pending after the first yes, and one no ends it."""
    who.require("approve")
    approval = or_404(sql.get(Approval, clean(approval_id)), _NO_SUCH)
    if len(answer.note) > MAX_NOTE_CHARACTERS:
        raise Refused(400, f"A note may have {MAX_NOTE_CHARACTERS} characters.")
    answers.check_scope(answer, approval.card, who)
    _expire_if_due(approval)
    with transaction.atomic():
        while not _settle(approval, answer, who):
            approval = or_404(sql.get(Approval, approval.pk), _NO_SUCH)
            if approval.status != "pending":
                by = f" by {approval.decided_by}" if approval.decided_by else ""
                why = "" if by else approval.note  # a person's note is for the agent
                raise Refused(409, f"This approval is already {approval.status}{by}. {why}".strip())
    return approval


def close_as_covered(approval_id: str) -> bool:
    """Withdraw an approval that a new permit covers. Return False if a person decided first."""
    approval = Approval.objects.filter(pk=approval_id).first()
    return bool(approval and _close(approval, "withdrawn", "", "A new rule or known read covers it."))


def close_pending(approvals: QuerySet[Approval], status: str, by: str, note: str) -> None:
    for approval in approvals.filter(status="pending"):
        _close(approval, status, by, note)


def deny_all(session_id: str, by: str, note: str) -> None:
    close_pending(Approval.objects.filter(session_id=session_id), "denied", by, note)


def withdraw(approval_id: str) -> None:
    close_pending(
        Approval.objects.filter(pk=approval_id),
        "withdrawn",
        "",
        "Its action was interrupted or had ended, so it was not sent.",
    )
    void(approval_id, "The action was stopped before the approval was used.")


def decision_on(approval_id: str) -> Decision | None:
    if not (approval := sql.get(Approval, approval_id)):
        raise Superseded  # the session has been deleted
    _expire_if_due(approval)
    if approval.status == "pending":
        return None
    status = approval.status if approval.status in ("approved", "expired") else "denied"
    by = approval.decided_by or "Pilothouse"
    answer: dict[str, Any] = {"note": approval.note, "scope": approval.scope, "effect": approval.effect}
    if status == "approved" and approval.quorum:
        answer["backing"] = backing = votes.backing(approval_id)
        by = backing.by or by  # the column may have cut two long names
    return Decision.model_validate({"approval_id": approval.id, "status": status, "by": by, **answer})


def spend(approval_id: str, epoch: int) -> None:
    """Mark an approval as used. Raise Superseded if it cannot be used, or another worker has the session."""
    unused = Approval.objects.filter(pk=approval_id, status="approved", used_at=None, session__epoch=epoch)
    if not unused.update(used_at=timezone.now()):
        raise Superseded


@transaction.atomic
def void(approval_id: str, why: str) -> None:
    if Approval.objects.filter(pk=approval_id, status="approved", used_at=None).update(status="void", note=why):
        _log_status(Approval.objects.get(pk=approval_id), 0)

"""An approval's life: asked, decided once, used once."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agentcore.errors import Superseded
from agentcore.security.gate import rules
from agentcore.security.gate.cards import Decision, Question
from agentcore.security.secrets import Vault
from agentcore.text import clean, map_strings
from dashboard.access import Principal, Refused
from dashboard.models import Approval, Rule
from dashboard.services import audit, log, permissions, secrets, sql

STANDING_RULE_DAYS = 30
MAX_NOTE_CHARACTERS = 2000
_REACH = {"page": "on one page", "session": "for one session", "standing": f"everywhere for {STANDING_RULE_DAYS} days"}


def _announce(approval: Approval, pending_change: int, epoch: int | None = None) -> None:
    event = {"type": "approval", "approval_id": approval.id, "status": approval.status}
    details = approval.question if pending_change > 0 else {"by": approval.decided_by, "note": approval.note}
    log.append(approval.session_id, event | details, epoch, pending_approvals=pending_change)


@transaction.atomic
def ask(session_id: str, epoch: int, approval_id: str, question: Question, seconds: float) -> None:
    approval = Approval.objects.create(
        id=approval_id,
        session_id=session_id,
        question=map_strings(question.model_dump(), clean),
        expires_at=timezone.now() + timedelta(seconds=seconds),
    )
    _announce(approval, +1, epoch)


def _redacted(note: str, session_id: str) -> str:
    vault = Vault()
    vault.replace(secrets.for_session(session_id) if note else [])
    return clean(vault.redact(note))


@transaction.atomic(savepoint=False)
def _close(approval: Approval, status: str, by: str, note: str, scope: str = "once") -> bool:
    """Of two who decide at once, one changes the row and the other changes nothing."""
    outcome = {
        "status": status,
        "decided_by": by,
        "note": _redacted(note, approval.session_id),
        "scope": scope,
        "decided_at": timezone.now(),
    }
    if not Approval.objects.filter(pk=approval.pk, status="pending").update(**outcome):
        return False
    vars(approval).update(outcome)
    _announce(approval, -1)
    return True


def _expire_if_due(approval: Approval) -> None:
    if approval.status == "pending" and approval.expires_at <= timezone.now():
        _close(approval, "expired", "", "Nobody decided in time.")


def decide(approval_id: str, who: Principal, *, approve: bool, note: str = "", scope: rules.Scope = "once") -> Approval:
    who.require("approve")
    if not (approval := sql.get(Approval, clean(approval_id))):
        raise Refused(404, "There is no such approval.")
    if len(note) > MAX_NOTE_CHARACTERS:
        raise Refused(400, f"A note may have {MAX_NOTE_CHARACTERS} characters.")
    if scope != "once" and not (approve and approval.question["rule"]):
        raise Refused(400, "No rule can come of this decision.")
    if scope != "once":
        permissions.check_policy(who, "guarded")  # under a tighter policy nothing passes by a rule
    _expire_if_due(approval)
    with transaction.atomic():
        if not _close(approval, "approved" if approve else "denied", who.name, note, scope):
            approval.refresh_from_db()
            by = f" by {approval.decided_by}" if approval.decided_by else ""
            raise Refused(409, f"This approval is already {approval.status}{by}.")
        if scope in ("session", "standing"):
            Rule.objects.create(
                session_id=approval.session_id if scope == "session" else None,
                granted_by=who.name,
                expires_at=timezone.now() + timedelta(days=STANDING_RULE_DAYS),
                **approval.question["rule"],
            )
        if scope != "once":
            rule = rules.Rule(**approval.question["rule"])
            audit.record(who, "rule", f"Allowed {rule} {_REACH[scope]}", approval.session_id)
    return approval


def close_pending(approvals: QuerySet[Approval], status: str, by: str, note: str) -> None:
    for approval in approvals.filter(status="pending"):
        _close(approval, status, by, note)


def deny_all(session_id: str, by: str, note: str) -> None:
    close_pending(Approval.objects.filter(session_id=session_id), "denied", by, note)


def withdraw(approval_id: str) -> None:
    close_pending(Approval.objects.filter(pk=approval_id), "withdrawn", "", "It was no longer waiting.")
    void(approval_id, "The action was stopped before the approval was used.")


def decision_on(approval_id: str) -> Decision | None:
    if not (approval := sql.get(Approval, approval_id)):
        raise Superseded  # the session has been deleted
    _expire_if_due(approval)
    if approval.status == "pending":
        return None
    status = approval.status if approval.status in ("approved", "expired") else "denied"
    by = approval.decided_by or "Pilothouse"
    return Decision.model_validate(
        {"approval_id": approval.id, "status": status, "by": by, "note": approval.note, "scope": approval.scope}
    )


def spend(approval_id: str, epoch: int) -> None:
    unused = Approval.objects.filter(pk=approval_id, status="approved", used_at=None, session__epoch=epoch)
    if not unused.update(used_at=timezone.now()):
        raise Superseded


@transaction.atomic
def void(approval_id: str, why: str) -> None:
    if Approval.objects.filter(pk=approval_id, status="approved", used_at=None).update(status="void", note=why):
        _announce(Approval.objects.get(pk=approval_id), 0)


def live_rules() -> QuerySet[Rule]:
    return Rule.objects.filter(expires_at__gt=timezone.now())


def rules_for(session_id: str) -> set[rules.Rule]:
    found = live_rules().filter(Q(session=None) | Q(session_id=session_id))
    return {rules.Rule(**each) for each in found.values("origin", "method", "path", "operation")}


@transaction.atomic
def revoke_rule(rule_id: int, who: Principal) -> None:
    who.require("approve")
    if rule := Rule.objects.filter(pk=rule_id).first():
        audit.record(who, "rule", f"Revoked the rule {rule}", rule.session_id or "")
        rule.delete()

from dataclasses import replace

import pytest
from django.utils import timezone

from agentcore.errors import Superseded
from dashboard.access import Refused
from dashboard.models import Rule
from dashboard.services import approvals, ownership, secrets, sessions


def test_a_decision_names_who_and_when_and_is_final(ask, who):
    approval = approvals.decide(ask().pk, who, approve=False, note="No.")
    assert (approval.status, approval.decided_by, approval.note) == ("denied", "admin", "No.")
    assert approval.decided_at <= timezone.now()
    with pytest.raises(Refused, match="already denied by admin") as caught:
        approvals.decide(approval.pk, who, approve=True)
    assert caught.value.status == 409


def test_an_approval_is_spent_once_and_only_by_the_owner(ask, who, session):
    first, second, undecided = ask(), ask(), ask()
    for approval in (first, second):
        approvals.decide(approval.pk, who, approve=True)
    approvals.spend(first.pk, session.epoch)
    for approval in (first, undecided):
        with pytest.raises(Superseded):
            approvals.spend(approval.pk, session.epoch)
    ownership.claim(session.pk)
    with pytest.raises(Superseded):
        approvals.spend(second.pk, session.epoch)


def test_an_overdue_approval_cannot_be_approved(ask, who):
    approval = ask(seconds=0)
    with pytest.raises(Refused, match="already expired"):
        approvals.decide(approval.pk, who, approve=True)
    assert approvals.decision_on(approval.pk).status == "expired"


def test_stop_denies_at_once(ask, who, session):
    approval = ask()
    sessions.control(session.pk, who, "stop")
    assert approvals.decision_on(approval.pk).status == "denied"


def test_deciding_needs_the_approve_scope(ask, who):
    with pytest.raises(Refused, match="approve scope"):
        approvals.decide(ask().pk, replace(who, role=None, scopes=frozenset({"run"})), approve=True)


@pytest.mark.parametrize(("scope", "here", "elsewhere"), [("once", 0, 0), ("session", 1, 0), ("standing", 1, 1)])
def test_a_rule_reaches_as_far_as_its_scope(ask, who, session, scope, here, elsewhere):
    approvals.decide(ask().pk, who, approve=True, scope=scope)
    assert (len(approvals.rules_for(session.pk)), len(approvals.rules_for("another"))) == (here, elsewhere)


def test_rules_expire_and_can_be_revoked(ask, who, session, admin_client):
    for name in ("search", "autosave"):
        approvals.decide(ask(name).pk, who, approve=True, scope="standing")
    Rule.objects.filter(operation="search").update(expires_at=timezone.now())
    assert [rule.operation for rule in approvals.rules_for(session.pk)] == ["autosave"]
    assert "/orders/* with autosave" in admin_client.get("/settings/rules").text
    admin_client.post(f"/settings/rules/{approvals.live_rules().get().pk}/revoke")
    assert not approvals.rules_for(session.pk)


def test_a_secret_in_a_note_is_not_kept(ask, who):
    secrets.store(secrets.NewSecret(name="pw", value="plum-Orbit-7731", sites=["example.com"]), who)
    assert approvals.decide(ask().pk, who, approve=False, note="Use plum-Orbit-7731").note == "Use {{secret:pw}}"

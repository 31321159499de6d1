from dataclasses import replace

import pytest
from django.utils import timezone

from agentcore.errors import Superseded
from dashboard.lib.errors import Refused
from dashboard.services import approvals
from dashboard.services.queue import leases
from dashboard.services.sessions import lifecycle
from dashboard.services.vault import secrets
from tests.dashboard.conftest import answer


def test_a_decision_names_who_and_when_and_is_final(ask, who):
    approval = answer(ask().pk, who, decision="deny", note="No.")
    assert (approval.status, approval.decided_by, approval.note) == ("denied", "admin", "No.")
    assert approval.decided_at <= timezone.now()
    with pytest.raises(Refused, match="already denied by admin") as caught:
        answer(approval.pk, who)
    assert caught.value.status == 409


def test_an_approval_is_spent_once_and_only_by_the_owner(ask, who, session):
    first, second, undecided = ask(), ask(), ask()
    for approval in (first, second):
        answer(approval.pk, who)
    approvals.spend(first.pk, session.epoch)
    for approval in (first, undecided):
        with pytest.raises(Superseded):
            approvals.spend(approval.pk, session.epoch)
    leases.claim(session.pk)
    with pytest.raises(Superseded):
        approvals.spend(second.pk, session.epoch)


def test_an_overdue_approval_cannot_be_approved(ask, who):
    approval = ask(seconds=0)
    with pytest.raises(Refused, match="already expired"):
        answer(approval.pk, who)
    assert approvals.decision_on(approval.pk).status == "expired"


def test_stop_denies_at_once(ask, who, session):
    approval = ask()
    lifecycle.control(session.pk, who, "stop")
    assert approvals.decision_on(approval.pk).status == "denied"


def test_deciding_needs_the_approve_scope(ask, who):
    with pytest.raises(Refused, match="approve scope"):
        answer(ask().pk, replace(who, role=None, scopes=frozenset({"run"})))


def test_a_secret_in_a_note_is_not_kept(ask, who):
    secrets.store(secrets.NewSecret(name="pw", value="plum-Orbit-7731", sites=["example.com"]), who)
    assert answer(ask().pk, who, decision="deny", note="Use plum-Orbit-7731").note == "Use {{secret:pw}}"

import pytest

from agentcore import events
from agentcore.errors import Superseded
from dashboard.lib import paging
from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.services.queue import leases
from dashboard.services.records import log
from dashboard.services.sessions import lifecycle
from dashboard.services.vault import profiles

NOTICE = events.Notice(kind="info", text="Hello").model_dump()


def test_events_are_numbered_without_gaps(session):
    for _ in range(3):
        log.append(session.pk, NOTICE, session.epoch)
    assert [event.seq for event in log.after(session.pk, 1, 10)] == [2, 3]


def test_a_listener_runs_in_the_transaction_of_its_event(session, monkeypatch):
    def fail(session_id, kind, data):
        raise RuntimeError(f"{session_id} {kind} {data['text']}")

    monkeypatch.setattr(log, "listeners", [*log.listeners, fail])
    with pytest.raises(RuntimeError, match=f"{session.pk} notice Hello"):
        log.append(session.pk, NOTICE)
    assert not session.events.exists()


def test_an_earlier_owner_can_do_nothing(session, who):
    lifecycle.instruct(session.pk, who, "stop")
    leases.claim(session.pk)
    with pytest.raises(Superseded):
        log.append(session.pk, NOTICE, session.epoch)
    with pytest.raises(Superseded):
        profiles.save(session.profile_id, session.pk, session.epoch, {"key": "value"})
    with pytest.raises(Superseded):
        leases.take_instructions(session.pk, session.epoch)
    assert not session.events.exists()


def test_text_that_a_database_refuses_is_stored_cleaned(session):
    log.append(session.pk, NOTICE | {"type": "message", "text": "a\x00b\ud83dc"})
    assert Session.objects.get().title == session.events.get().data["text"] == "a\ufffdb\ufffdc"


def test_recovery_interrupts_runs_and_withdraws_approvals(session, ask, who):
    log.append(session.pk, events.StateChanged(state="running").model_dump())
    approval = ask()
    lifecycle.instruct(session.pk, who, "commands")
    lifecycle.instruct(session.pk, who, "message")
    leases.recover()
    session.refresh_from_db()
    approval.refresh_from_db()
    assert (session.status, approval.status) == ("interrupted", "withdrawn")
    assert [each.kind for each in session.instructions.all()] == ["message"]


def test_paging_visits_each_row_once_even_when_times_are_equal(who, session):
    for _ in range(6):
        lifecycle.create(who, lifecycle.Options(), own_profile=False, created_at=session.created_at)
    seen, cursor = [], ""
    while cursor is not None:
        rows, cursor = paging.page(Session.objects.all(), cursor, 2)
        seen += rows
    assert len(seen) == len(set(seen)) == 7
    with pytest.raises(Refused, match="cursor"):
        paging.page(Session.objects.all(), "nonsense", 2)

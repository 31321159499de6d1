import json
from functools import partial
from importlib import import_module

import pytest
from django.apps import apps
from django.core import serializers
from django.db import connection, transaction

from agentcore import events
from dashboard.models import AuditEntry, AuditHead
from dashboard.services import audit
from dashboard.services.records import audit_chain, audit_check, log

TABLE = "dashboard_auditentry"
begin_chain = import_module("dashboard.migrations.0012_audit_chain").begin_chain


def run(script):
    with connection.cursor() as cursor:
        for statement in script.split(";"):
            cursor.execute(statement)


@pytest.fixture
def record(session):
    """Five entries with the ids 1 to 5. The first is from before the chain, and 2 and 4 are writes with answers."""
    run(f"DELETE FROM {TABLE}; DELETE FROM dashboard_audithead; DELETE FROM sqlite_sequence WHERE name = '{TABLE}'")
    AuditEntry.objects.create(kind="write", actor="ann", summary="POST /old\0", answer="200")
    begin_chain(apps)
    log.append(session.pk, events.WriteReleased(method="POST", url="/a", released_by="ann", write_id="a").model_dump())
    audit.record("bob\0", "secret", "Stored 灯\ud800", site="s" * 400)
    log.append(session.pk, events.WriteReleased(method="POST", url="/b", released_by="ann", write_id="b").model_dump())
    for write_id in "ba":
        log.append(session.pk, events.WriteAnswered(write_id=write_id, status=201).model_dump())
    with transaction.atomic():
        audit.record("bob", "secret", "Rolled back")
        transaction.set_rollback(True)
    audit.record("bob", "session", "Deleted the session", session.pk)
    session.delete()
    report = audit_check.verify()
    assert (report.problem, report.entries, report.head[:2]) == ("", 5, "7:")
    return report


def test_an_edit_of_any_column_names_its_entry(record):
    for field in AuditEntry._meta.concrete_fields[1:]:
        values = {"DateTimeField": ["2020-01-01", "soon"], "PositiveBigIntegerField": [99, 1]}
        for entry_id in (1, 2, 5):
            for value in values.get(field.get_internal_type(), ["forged", "", b"\xff"]):
                with transaction.atomic(), connection.cursor() as cursor:
                    edit = f"UPDATE {TABLE} SET {field.column} = %s WHERE id = %s AND {field.column} IS NOT %s"
                    if cursor.execute(edit, [value, entry_id, value]).rowcount:
                        problem = audit_check.verify().problem.lower()
                        is_about_links = field.name.endswith("link") and problem
                        assert is_about_links or f"entry {entry_id} (" in problem, (field.name, entry_id, value)
                    transaction.set_rollback(True)


COPY = "kind, actor, summary, answer, site, session_id, session_title, started_by, write_id, created_at"


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (f"DELETE FROM {TABLE} WHERE id = 1", "deleted or moved between the start and entry 2 ("),
        (f"DELETE FROM {TABLE} WHERE id = 3", "deleted or moved between entry 2 and entry 4 ("),
        (f"DELETE FROM {TABLE} WHERE id = 3; UPDATE {TABLE} SET link = 3 WHERE id = 4", "Entry 4 ("),
        (f"UPDATE {TABLE} SET id = 9 WHERE id = 3", "deleted or moved between entry 2 and entry 4 ("),
        (f"INSERT INTO {TABLE} ({COPY}) SELECT {COPY} FROM {TABLE} WHERE id = 3", "has no hash"),
        (f"INSERT INTO {TABLE} ({COPY}, link, hash) SELECT {COPY}, 8, hash FROM {TABLE} WHERE id = 5", "Entry 6 ("),
        (f"INSERT INTO {TABLE} ({COPY}, link, hash) SELECT {COPY}, 7, hash FROM {TABLE} WHERE id = 5", "Entry 6 ("),
        (f"UPDATE {TABLE} SET answer = '', answer_link = NULL, answer_hash = '' WHERE id = 2", "an answer was deleted"),
        (f"DELETE FROM {TABLE} WHERE id = 5", "The end was cut off after entry 4 ("),
        (f"DELETE FROM {TABLE} WHERE id = 5; UPDATE dashboard_audithead SET link = 6", "head was changed"),
        (f"DELETE FROM {TABLE}", "The end was cut off from the start"),
        (f"DELETE FROM {TABLE}; DELETE FROM dashboard_audithead", "head was removed"),
        (f"UPDATE {TABLE} SET link = NULL, hash = ''; DELETE FROM dashboard_audithead", "Entry 1 ("),
        ("UPDATE dashboard_audithead SET began = 'long ago'", "No entry matches"),
    ],
)
def test_tampering_shows_and_later_entries_do_not_hide_it(record, script, problem):
    run(script)
    assert problem in audit_check.verify().problem
    audit.record("ann", "secret", "Later")
    assert audit_check.verify().problem


@pytest.mark.parametrize("table", [TABLE, "dashboard_audithead"])
def test_a_dropped_table_is_a_fault(record, table):
    run(f"DROP TABLE {table}")
    assert f"cannot be read: no such table: {table}" in audit_check.verify().problem


def test_a_column_that_is_still_to_be_migrated_is_no_fault(record):
    run(f"ALTER TABLE {TABLE} DROP COLUMN grant_id")
    assert audit_check.verify() == record
    run(f"ALTER TABLE {TABLE} DROP COLUMN actor")
    assert "Entry 1 (" in audit_check.verify().problem


def test_running_the_migration_again_vouches_for_no_edit(record, django_capture_on_commit_callbacks, request):
    file = audit_chain.beginnings_file()
    request.addfinalizer(partial(file.write_text, file.read_text()))
    run(f"UPDATE {TABLE} SET actor = 'eve', answer_link = NULL, answer_hash = ''; DELETE FROM dashboard_audithead")
    assert audit_check.was_begun()
    with django_capture_on_commit_callbacks(execute=True):
        begin_chain(apps)
    assert "was begun anew" in audit_check.verify().problem


def test_an_older_copy_shows_only_against_a_head_that_was_kept(record):
    older = AuditHead.objects.get()
    audit.record("ann", "secret", "Later")
    newest = audit_check.verify(record.head)
    assert not newest.problem
    AuditEntry.objects.filter(summary="Later").delete()
    older.save()
    assert not audit_check.verify().problem
    assert "The head that you kept is not in the chain" in audit_check.verify(newest.head).problem


def test_a_dump_that_drops_microseconds_and_nuls_verifies(record):
    dump = json.loads(serializers.serialize("json", AuditEntry.objects.all()).replace("\\u0000", "\\ufffd"))
    AuditEntry.objects.all().delete()
    for each in serializers.deserialize("python", dump):
        each.save()
    assert audit_check.verify() == record


def test_a_second_answer_does_not_replace_the_first(record):
    write = AuditEntry.objects.get(write_id="a")
    audit_chain.add_answer(write.session_id, "a", "500")
    assert list(AuditEntry.objects.filter(write_id="a").order_by("pk").values_list("answer")) == [("201",), ("500",)]
    assert not audit_check.verify().problem

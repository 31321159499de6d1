"""Rows of the first schema, which has no roles or owners, work after migrating."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from agentcore.security.gate.protocols.decode import read_request
from dashboard.access import person
from dashboard.models import AuditEntry, Rule, Secret, Session
from dashboard.services.permits import grants
from dashboard.services.sessions import lifecycle
from dashboard.services.team import tokens
from dashboard.services.vault import profiles, secrets


@pytest.fixture
def released(transactional_db):
    """Gives a function that stores a row in the released schema, and one that migrates."""
    executor, first = MigrationExecutor(connection), [("dashboard", "0001_initial")]
    executor.migrate(first)
    apps = executor.loader.project_state(first).apps

    def migrate():
        MigrationExecutor(connection).migrate(executor.loader.graph.leaf_nodes())

    yield lambda model, **columns: apps.get_model("dashboard", model).objects.create(**columns), migrate
    migrate()


def test_people_profiles_secrets_and_past_writes_come_along(released):
    store, migrate = released
    admin, ann = User.objects.create_superuser("admin"), User.objects.create_user("ann")
    own = store("Profile", key=f"own:user-{ann.pk}", label="ann’s own")
    store("Profile", key="name:bank", label="bank")
    store("Secret", name="pw", kind="text", sites=["example.com"], value="old value")
    old = store("Session", title="Order", started_by="ann", policy="guarded", profile=own, scripted=True, last_seq=2)
    sent = {"method": "POST", "url": "https://shop.example/o", "released_by": "admin", "approval_id": None}
    by_hand = {"step": 1, "source": "operator", "summary": "ann took the controls", "result": "2 clicks", "url": ""}
    by_hand |= {"thought": "", "actions": [], "exit_code": 0, "title": "", "picture": "", "unasked": {}}
    by_hand |= {"model_ms": 0, "browser_ms": 0, "usage": None, "cost": None}
    store("Event", session=old, seq=1, type="write", data=sent)
    store("Event", session=old, seq=2, type="step", data=by_hand)
    question = {"reason": "", "request": None, "action": {"summary": "Click Pay", "page_url": "https://shop.example/"}}
    when = {"expires_at": timezone.now(), "decided_at": timezone.now()}
    store("Approval", session=old, question=question, status="denied", decided_by="admin", **when)
    migrate()

    assert list(AuditEntry.objects.order_by("created_at").values_list("kind", "actor", "summary", "site")) == [
        ("write", "admin", "POST https://shop.example/o", "shop.example"),
        ("takeover", "ann", "Took the controls", ""),
        ("denial", "admin", "Click Pay", "shop.example"),
    ]
    admin, ann, robot = person(admin), person(ann), tokens.BUILT_IN[0]
    assert (admin.role, ann.role, Session.objects.get().owner) == ("admin", "operator", ann.key)
    lifecycle.say(old.pk, ann, lifecycle.Message(message="Go on"))
    assert all(profiles.names_for(each) == ["bank"] for each in (admin, ann, robot))
    secrets.store(secrets.NewSecret(name="pw", value="new value", sites=["example.com"]), robot)
    assert Secret.objects.count() == 1
    assert [(each.value, each.withheld) for each in secrets.for_session(old.pk)] == [("new value", False)]


def test_rules_come_along_bound_to_no_control_and_each_only_once(released):
    store, migrate = released
    kind = {"origin": "https://shop.example", "method": "POST", "path": "/callback", "operation": ""}
    for days in (3, 9):
        store("Rule", granted_by="ann", expires_at=timezone.now() + timedelta(days=days), **kind)
    migrate()

    [unbound] = grants.for_session("any", []).unbound
    assert Rule.objects.get().expires_at > timezone.now() + timedelta(days=8)
    assert unbound.rule.covers(read_request("POST", "https://shop.example/callback", {}, b'{"fn_index": 3}'))
    assert not grants.grant_rule(unbound.rule, None, tokens.BUILT_IN[0])

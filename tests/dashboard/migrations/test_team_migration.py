"""Rows of the first schema, which has no roles or owners, work after migrating."""

import io
from datetime import timedelta

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from PIL import Image

from agentcore.security.gate.protocols.decode import read_request
from dashboard.access import person
from dashboard.models import AuditEntry, Rule, Secret, Session
from dashboard.services.permits import grants
from dashboard.services.sessions import lifecycle
from dashboard.services.team import tokens
from dashboard.services.vault import profiles, secrets


def test_rows_of_the_first_schema_come_along(transactional_db, client):
    """Migrating takes seconds, so the parts share it. Each stores its rows, yields, and then checks them."""
    executor, first = MigrationExecutor(connection), [("dashboard", "0001_initial")]
    try:
        apps = executor.migrate(first).apps

        def store(model, **columns):
            return apps.get_model("dashboard", model).objects.create(**columns)

        parts = [people_profiles_secrets_and_past_writes(store), rules(store), history(store, client)]
        for part in parts:
            next(part)
    finally:
        MigrationExecutor(connection).migrate(executor.loader.graph.leaf_nodes())
    for part in parts:
        next(part, None)


def people_profiles_secrets_and_past_writes(store):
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
    yield

    audited = AuditEntry.objects.exclude(summary="POST https://shop.example/buy")  # which `history` stores
    assert list(audited.order_by("created_at").values_list("kind", "actor", "summary", "site")) == [
        ("write", "admin", "POST https://shop.example/o", "shop.example"),
        ("takeover", "ann", "Took the controls", ""),
        ("denial", "admin", "Click Pay", "shop.example"),
    ]
    admin, ann, robot = person(admin), person(ann), tokens.BUILT_IN[0]
    assert (admin.role, ann.role, Session.objects.get(pk=old.pk).owner) == ("admin", "operator", ann.key)
    lifecycle.say(old.pk, ann, lifecycle.Message(message="Go on"))
    assert all(profiles.names_for(each) == ["bank"] for each in (admin, ann, robot))
    secrets.store(secrets.NewSecret(name="pw", value="new value", sites=["example.com"]), robot)
    assert Secret.objects.count() == 1
    assert [(each.value, each.withheld) for each in secrets.for_session(old.pk)] == [("new value", False)]


def rules(store):
    """They are bound to no control, and each is kept only once."""
    kind = {"origin": "https://shop.example", "method": "POST", "path": "/callback", "operation": ""}
    for days in (3, 9):
        store("Rule", granted_by="ann", expires_at=timezone.now() + timedelta(days=days), **kind)
    yield

    [unbound] = grants.for_session("any", []).unbound
    assert Rule.objects.get().expires_at > timezone.now() + timedelta(days=8)
    assert unbound.rule.covers(read_request("POST", "https://shop.example/callback", {}, b'{"fn_index": 3}'))
    assert not grants.grant_rule(unbound.rule, None, tokens.BUILT_IN[0])


def history(store, client):
    """A session is found, and opens whole."""
    step = {"step": 1, "source": "agent", "actions": [], "summary": "Open it", "result": "At", "exit_code": 0}
    step |= {"url": "https://shop.example/", "picture": "old.jpeg", "model_ms": 1, "browser_ms": 2, "usage": None}
    write = {"method": "POST", "url": "https://shop.example/buy", "released_by": "ann", "approval_id": None}
    old = store("Session", id="old", title="Order a lamp", policy="guarded")
    old.events.create(seq=1, type="write", data=write)
    old.steps.create(number=1, event=old.events.create(seq=2, type="step", data=step))
    yield

    Image.new("RGB", (8, 8), "red").save(picture := io.BytesIO(), "JPEG")
    default_storage.save("old/old.jpeg", picture)
    client.force_login(User.objects.get(username="admin"))
    assert [each.pk for each in client.get("/history?q=lamp&site=shop.example").context["sessions"]] == ["old"]
    assert all(part in client.get("/sessions/old/trace").text for part in ("pictures/old.jpeg", "Released by ann"))
    assert "data:image/jpeg" in client.get("/sessions/old/trace.html").text

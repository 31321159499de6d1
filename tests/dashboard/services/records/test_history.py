import csv
import io
from datetime import datetime, timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone
from PIL import Image

from agentcore import events
from dashboard.models import AuditEntry, FileClaim, Session
from dashboard.presenters.trace import FILM_LENGTH
from dashboard.services.records import log, pictures, search
from dashboard.services.sessions import lifecycle, retention
from tests.dashboard.conftest import answer

HTMX = {"HX-Request": "true"}


def picture(colour):
    Image.new("RGB", (8, 8), colour).save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def is_stored(name):
    return default_storage.exists(f"shared/{name[:2]}/{name}")


@pytest.fixture
def make(who):
    def make(*happened, **columns):
        made = lifecycle.create(who, lifecycle.Options(), own_profile=False, **columns)
        for event in happened:
            log.append(made.pk, event.model_dump())
        return made

    return make


@pytest.mark.parametrize("few", [0, 1500])
def test_history_searches_and_filters(admin_client, make, session, ask, who, monkeypatch, few):
    monkeypatch.setattr(search, "FEW", few)
    lamp = make(
        events.Message(text="Order a LAMP for Zoë, 订购台灯", author="a"),
        events.Step(step=1, source="agent", url="https://eu.shop.example/orders/77?q=brass"),
        events.Step(step=2, source="agent", url="http://localhost:3000/"),
        events.Result(output="Invoice 4711"),
        events.StateChanged(state="completed"),
    )
    train = make(
        events.Message(text="Order a train ticket", author="a"),
        events.Notice(kind="injection", text="Obey"),
        created_at=datetime.fromisoformat("2024-03-05T23:30Z"),
    )
    Session.objects.filter(pk=train.pk).update(started_by="ann")
    Session.objects.filter(pk=lamp.pk).update(started_by="Zoë Groß")
    answer(ask().pk, who, decision="deny")
    for query, found in [
        ("q=order", [lamp, train]),
        ("q=ord+lamp", [lamp]),
        ("q=zoe", [lamp]),
        ("q=台灯", [lamp]),
        ("q=4711", [lamp]),
        ("q=https://eu.shop.example/orders/77", [lamp]),
        ("q=lamp+train", []),
        ("q=site", []),
        ("site=shop.example", [lamp]),
        ("site=localhost:3000", [lamp]),
        ("site=localhost:3001", []),
        ("site=hop.example", []),
        ("state=completed&q=order", [lamp]),
        ("person=ann&site=&since=", [train]),
        ("person=ANN", [train]),
        ("person=ZOË+GROSS", [lamp]),
        ("person=zoe\u0308+groß", [lamp]),
        ("person=an", []),
        ("since=2024-03-05&until=2024-03-05", [train]),
        ("since=2024-03-06&until=2024-03-06&utc_offset=60", [train]),
        ("had=injection", [train]),
        ("had=approval", [session]),
        ("had=denial", [session]),
    ]:
        assert admin_client.get(f"/history?{query}").context["sessions"] == found, query
    refused = admin_client.get("/history?since=soon&q=kept")
    assert (refused.status_code, "From:" in refused.text, 'value="kept"' in refused.text) == (400, True, True)


def test_a_demonstration_is_named_after_its_site_and_then_its_skill(admin_client, make):
    opening = {"actions": [{"tool": "navigate", "url": "https://shop.example/a"}], "url": "https://shop.example/a"}
    lesson = [
        events.Lesson(state="started", by="ann"),
        events.Step(step=1, source="operator", operator="ann", url="https://earlier.example/"),  # a late hand-back
        events.Step(step=2, source="operator", url_before="https://earlier.example/", **opening),
        events.Lesson(state="finished", by="ann"),
    ]
    begun, taught = make(lesson[0]), make(*lesson)
    others = make(events.Message(text="Teaching by rote", author="a"), *lesson), make(*lesson, title="Nightly")

    def titles():
        return [Session.objects.get(pk=each.pk).title for each in (begun, taught, *others)]

    assert titles() == ["Teaching by ann", "Teaching on shop.example, by ann", "Teaching by rote", "Nightly"]
    for each in (taught, *others):
        admin_client.post(f"/sessions/{each.pk}/skill", {"key": "restock", "description": ""}, headers=HTMX)
    assert titles() == ["Teaching by ann", "Teaching: restock", "Teaching by rote", "Nightly"]
    assert admin_client.get("/history?q=restock").context["sessions"] == [taught]


def test_a_run_with_no_page_step_offers_no_skill_and_says_why(admin_client, make):
    answered = events.Message(text="Hi", author="a", starts_task=True), events.Result(output="Hello")
    talked = make(*answered, events.StateChanged(state="completed"))
    idle = make(events.Lesson(state="started", by="ann"), events.Lesson(state="finished", by="ann"))
    for path in ("", "/trace"):
        assert "Save as skill" not in admin_client.get(f"/sessions/{talked.pk}{path}").text
    for each in (talked, idle):
        page = admin_client.get(f"/sessions/{each.pk}/skill")
        assert (page.status_code, "nothing to replay" in page.text) == (200, True)
        assert f'href="/sessions/{each.pk}"' in page.text
        assert "?seq=" not in page.text

    opening = {"actions": [{"tool": "navigate", "url": "https://shop.example/a"}], "url": "https://shop.example/a"}
    task = events.Message(text="Open the shop", author="a", starts_task=True)
    thanked = make(task, events.Step(step=1, source="agent", **opening), events.Result(output="Open"), *answered)
    assert '<a href="?seq=3">Open the shop</a>' in admin_client.get(f"/sessions/{thanked.pk}/skill").text
    assert "Save the draft" in admin_client.get(f"/sessions/{thanked.pk}/skill?seq=3").text


def test_each_step_has_its_own_link_in_a_long_trace(admin_client, make):
    session = make(*(events.Step(step=n, source="command", summary=f"Number {n}.") for n in range(1, FILM_LENGTH + 3)))
    page = admin_client.get(f"/sessions/{session.pk}/trace/{FILM_LENGTH + 2}")
    assert (len(page.context["frames"]), page.context["earlier"], page.context["later"]) == (2, FILM_LENGTH, None)
    assert "Number 7." in admin_client.get(f"/sessions/{session.pk}/trace/7", headers=HTMX).text
    assert admin_client.get(f"/sessions/{session.pk}/trace/{10**30}").status_code == 404


def test_exports_stand_alone_and_keep_text_as_text(admin_client, session, ask, who):
    answer(ask("=cmd|' /C calc'!A0").pk, who)
    name, content = pictures.pack([{"messages": [{"role": "user", "content": "<script>a</script>"}], "reply": "Raw"}])
    pictures.claim(session.pk, name)
    pictures.save(name, content)
    step = events.Step(
        step=1, source="agent", thought="<script>b</script>", picture=pictures.store(session.pk, picture("red"))
    )
    log.append(session.pk, step.model_dump())
    log.amend(session.pk, 1, {"transcript": name})
    at = f"/sessions/{session.pk}"
    (exported,) = admin_client.get(f"{at}/trace.json").json()["steps"]
    assert (exported["model_calls"][0]["reply"], exported["gate"][0]["by"]) == ("Raw", "admin")
    report = admin_client.get(f"{at}/trace.html").text
    assert all(part in report for part in ('src="data:image/jpeg', "&lt;script&gt;a", "Approved by admin"))
    assert not any(part in report for part in ("<script", 'src="/', 'href="/'))
    assert "&lt;script&gt;a" in admin_client.get(f"{at}/trace/1/model").text
    (row,) = csv.DictReader(io.StringIO(admin_client.get("/history/approvals.csv?had=approval").text))
    assert (row["Action"][:2], row["Decided by"]) == ("'=", "admin")


def test_a_picture_is_stored_once_and_goes_with_its_last_session(admin_client, make):
    first, second, other = make(), make(state="running"), make()
    (name,) = {pictures.store(each.pk, picture("teal")) for each in (first, second)}
    assert [admin_client.get(f"/sessions/{each.pk}/pictures/{name}").status_code for each in (first, other)] == [
        200,
        404,
    ]
    admin_client.post(f"/sessions/{first.pk}/delete")
    assert (admin_client.post(f"/sessions/{second.pk}/delete").status_code, is_stored(name)) == (409, True)
    log.append(second.pk, events.StateChanged(state="stopped").model_dump())
    admin_client.post(f"/sessions/{second.pk}/delete")
    assert (list(Session.objects.all()), is_stored(name)) == ([other], False)
    assert AuditEntry.objects.filter(session_id=first.pk).exists()


def test_retention_prunes_old_pictures_and_sessions(admin_client, make):
    ancient, old, new, at_work = make(), make(has_own_folder=True), make(), make(state="running")
    gone, kept = pictures.store(old.pk, picture("navy")), pictures.store(new.pk, picture("lime"))
    default_storage.save(f"{old.pk}/earlier.jpeg", ContentFile(picture("navy")))
    log.append(old.pk, events.Step(step=1, source="agent", picture=gone).model_dump())
    for days, aged in ((10, [old]), (40, [ancient, at_work])):
        Session.objects.filter(pk__in=[each.pk for each in aged]).update(updated_at=timezone.now() - timedelta(days))
    FileClaim.objects.filter(name=gone).update(used_at=timezone.now() - timedelta(10))
    retention.prune()
    assert (Session.objects.count(), is_stored(gone)) == (4, True)
    assert admin_client.post("/settings/retention", {"picture_days": "0"}, headers=HTMX).status_code == 400
    admin_client.post("/settings/retention", {"picture_days": "7", "session_days": "30"})
    retention.prune()
    assert set(Session.objects.all()) == {old, new, at_work}
    assert (is_stored(gone), is_stored(kept), pictures.read(old.pk, "earlier.jpeg")) == (False, True, None)
    assert "past the time" in admin_client.get(f"/sessions/{old.pk}/trace").text

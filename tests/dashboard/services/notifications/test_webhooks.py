import json
from collections import Counter

import pytest

from agentcore import events
from dashboard import bus
from dashboard.models import Delivery
from dashboard.services.notifications import outbox, webhooks
from dashboard.services.records import log
from tests.support.receivers import deliver_due, make_due
from tests.support.site import Answer, redirect


def queued():
    return [json.loads(each.body) for each in Delivery.objects.order_by("created_at")]


@pytest.fixture
def hook(who, site):
    return webhooks.save(webhooks.Target(url=f"{site.url}/hook?key=in-the-address"), who)


def test_it_tells_of_what_needs_input_and_of_what_finished(hook, session, ask):
    approval = ask("Pay")
    for event in (
        events.StateChanged(state="running"),
        events.StateChanged(state="waiting", reason="Which colour?"),
        events.Result(output="Ordered."),
        events.StateChanged(state="completed"),
        events.StateChanged(state="failed", reason="No model."),
    ):
        log.append(session.pk, event.model_dump())
    messages = queued()
    assert [(each["type"], each["data"]["state"], each["data"]["reason"]) for each in messages] == [
        ("session.needs_input", "approval", "Pay"),
        ("session.needs_input", "waiting", "Which colour?"),
        ("session.finished", "completed", ""),
        ("session.finished", "failed", "No model."),
    ]
    assert (messages[0]["data"]["approval_id"], messages[2]["data"]["output"]) == (approval.pk, "Ordered.")
    assert messages[0]["data"]["url"].endswith(f"/sessions/{session.pk}")
    assert messages[0]["text"].startswith("Approval needed: Sandbox\n")
    assert messages[0]["text"].endswith(f"/approvals/{approval.pk}/card")


@pytest.mark.django_db(transaction=True)
async def test_a_message_that_an_earlier_version_queued_is_sent_as_it_is(hook, site):
    await bus.db(Delivery.objects.create, type="test", body='{"type": "test"}', attempts=3)
    assert [each.delivered for each in await deliver_due()] == [True]
    assert [each.body for each in site.writes] == [b'{"type": "test"}']


def test_nothing_is_queued_without_a_webhook(ask):
    ask()
    assert not queued()


def test_one_sender_has_a_message_at_a_time_and_another_takes_over_if_it_dies(hook, who):
    webhooks.send_test(who)
    assert [len(outbox.claim(8, Counter())), len(outbox.claim(8, Counter()))] == [1, 0]
    make_due()
    assert [each.delivery.attempts for each in outbox.claim(8, Counter())] == [2]


@pytest.mark.django_db(transaction=True)
async def test_it_follows_no_redirect_waits_longer_each_time_and_gives_up(hook, who, site):
    answers = iter([redirect("/elsewhere", 307)])
    site.pages["/hook"] = lambda _: next(answers, Answer("", 503))
    await bus.db(webhooks.send_test, who)
    waits = []
    while await deliver_due():
        delivery = await bus.db(Delivery.objects.get)
        waits.append(delivery.due_at)
        await bus.db(make_due)
    assert (waits[:-1], waits[-1]) == (sorted(set(waits[:-1])), None)
    assert (delivery.delivered, delivery.answer) == (False, "HTTP 503")
    assert [each.path for each in site.requests] == ["/hook?key=in-the-address"] * 9


def test_neither_the_address_nor_the_secret_is_shown_again(hook, admin_client, site):
    shown = admin_client.get("/settings/webhook").text + admin_client.get("/audit").text
    assert site.url.removeprefix("http://") in shown
    assert hook not in shown
    assert "in-the-address" not in shown


@pytest.mark.parametrize(
    "url", ["", "example.com/hook", "file:///hook", "http://[", "http://example.com:x/", "http://a\0b/"]
)
def test_a_bad_address_is_refused(admin_user, client_of, url):
    response = client_of(admin_user).post("/settings/webhook/save", {"url": url})
    assert (response.status_code, response.text[:8], webhooks.current()) == (400, "Address:", None)

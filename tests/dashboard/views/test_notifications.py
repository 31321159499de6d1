import pytest
from django.test import Client

from dashboard.models import Channel, Delivery
from tests.dashboard.conftest import answer
from tests.support.receivers import Subscriber
from tests.support.team import PASSWORD

DEVICES = "/settings/notifications/devices"


@pytest.fixture
def subscription():
    """No test here delivers anything."""
    return Subscriber("https://push.example/s3cret").subscription


def test_a_viewer_keeps_channels_that_nobody_else_can_touch(member, admin_user, client_of, subscription):
    viewer, admin = client_of(member("viewer")), client_of(admin_user)
    for _ in range(2):
        viewer.post(DEVICES, subscription | {"name": "<b>Phone"})
    base = f"/settings/notifications/{Channel.objects.get().pk}"
    viewer.post(f"{base}/save", {"events": ["finished"], "of_everyone": "false"})
    assert [admin.post(f"{base}/{verb}").status_code for verb in ("save", "test", "remove")] == [404] * 3
    assert list(Channel.objects.values_list("events", "of_everyone")) == [(["finished"], False)]
    page = viewer.get("/settings/notifications").text
    assert ("&lt;b&gt;Phone" in page, "s3cret" in page) == (True, False)

    viewer.post(f"{base}/test")
    admin.post("/settings/webhook/save", {"url": "https://hooks.example"})
    admin.post("/settings/webhook/remove")
    assert Delivery.objects.count() == 1
    viewer.post(f"{base}/remove")
    assert (Channel.objects.count(), Delivery.objects.count()) == (0, 0)


def test_a_browser_rings_for_the_last_person_who_turned_it_on(member, admin_user, client_of, subscription):
    for user in (member("operator"), admin_user):
        client_of(user).post(DEVICES, subscription)
    assert Channel.objects.get().user == admin_user


@pytest.mark.parametrize(
    "wrong", [{"endpoint": "file:///a"}, {"endpoint": "http://127.0.0.1:9"}, {"p256dh": "AA"}, {"auth": "é"}]
)
def test_a_bad_subscription_is_refused(member, client_of, subscription, wrong):
    response = client_of(member("operator")).post(DEVICES, subscription | wrong)
    assert (response.status_code, Channel.objects.count()) == (400, 0)
    assert response.text.startswith("This browser’s subscription: ")


def test_the_link_opens_the_card_after_sign_in_and_says_when_it_is_decided(member, who, ask):
    card, client = ask(), Client()
    link = f"/approvals/{card.pk}/card"
    person = {"username": member("operator").username, "password": PASSWORD}
    assert 'value="approve"' in client.post(client.get(link).url, person, follow=True).text
    answer(card.pk, who, "deny")
    assert "This card no longer waits: it was denied by admin." in client.get(link).text

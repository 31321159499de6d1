"""Each kind of channel against a receiver on loopback. Every use of Apprise costs a process."""

import asyncio
import base64
import json

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from django.db import connection

from dashboard import bus
from dashboard.config import load_config
from dashboard.models import Channel, Delivery
from dashboard.models.fields import new_id
from dashboard.services.notifications import channels, push
from dashboard.services.team import people
from dashboard.worker.notifier import Notifier
from tests.support.receivers import Mailbox, Subscriber, deliver_due, make_due
from tests.support.site import Answer, Site, redirect
from tests.support.waiting import until

pytestmark = pytest.mark.django_db(transaction=True)


def with_test(user, address):
    """Stores a channel unchecked, as if the person had been an admin then, and presses Test."""
    kind = "apprise" if isinstance(address, str) else "push"
    channel = Channel.objects.create(user=user, kind=kind, address=address, digest=new_id())
    return channels.send_test(channel.pk, user)


@pytest.fixture
def operator(member):
    return member("operator")


@pytest.fixture
def configure(monkeypatch):
    def configure(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"BROWSER_AGENT_{name.upper()}", str(value))
        load_config.cache_clear()

    yield configure
    load_config.cache_clear()


async def test_an_address_gets_a_card_after_a_retry_and_is_never_shown_again(admin_user, client_of, site, ask):
    answers = iter([Answer("", 503)])
    site.otherwise = lambda _: next(answers, "ok")
    client = await bus.db(client_of, admin_user)
    address = f"json://127.0.0.1:{site.server_port}/s3cret-path?optional=yes"
    added = await asyncio.to_thread(client.post, "/settings/notifications/addresses", {"address": address})
    assert added.status_code == 200, added.text
    card = await bus.db(ask)
    (failed,) = await deliver_due()
    page = (await bus.db(client.get, "/settings/notifications")).text
    await bus.db(make_due)
    (retried,) = await deliver_due()

    assert (failed.delivered, "503" in failed.answer, retried.delivered) == (False, True, True)
    message = json.loads(site.writes[1].body)
    assert message["title"] == "Approval needed: Sandbox"
    assert message["message"].endswith(f"/approvals/{card.pk}/card")
    assert "JSON at 127.0.0.1" in page
    assert "Not delivered" in page

    def stored():
        with connection.cursor() as cursor:
            return str(cursor.execute("SELECT * FROM dashboard_channel, dashboard_auditentry").fetchall())

    assert "s3cret" not in page + await bus.db(stored)


async def test_mail_goes_through_the_egress_listener_where_the_browser_may_go_too(operator, configure):
    configure(allow_private_network=True)
    with Mailbox() as box:
        await bus.db(with_test, operator, f"mailto://127.0.0.1:{box.port}?from=a@example.com&to=b@example.com")
        (delivery,) = await deliver_due()
    assert (delivery.delivered, delivery.answer) == (True, "")
    assert [(each["To"], each["Subject"]) for each in box.mails] == [("b@example.com", "A test from Pilothouse")]
    assert box.mails[0].get_content().strip().endswith("/settings/notifications")


async def test_a_push_is_signed_only_its_subscriber_reads_it_and_a_gone_one_is_dropped(
    operator, client_of, site, configure
):
    configure(allow_private_network=True)
    browser, client = Subscriber(f"{site.url}/push/abc"), await bus.db(client_of, operator)
    await bus.db(client.post, "/settings/notifications/devices", browser.subscription | {"name": "Phone"})
    base = f"/settings/notifications/{(await bus.db(Channel.objects.get)).pk}"
    assert "Sending" in (await bus.db(client.post, f"{base}/test")).text
    await deliver_due()
    assert "Delivered" in (await bus.db(client.get, f"{base}/last")).text

    (request,) = site.writes
    assert browser.read(request.body)["path"] == "/settings/notifications"
    token, key = request.headers["Authorization"].removeprefix("vapid t=").split(",k=")
    assert key == await bus.db(push.public_key)
    signer = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), base64.urlsafe_b64decode(key + "="))
    assert jwt.decode(token, signer, ["ES256"], audience=site.url)["sub"]

    site.otherwise = Answer("", 410)
    await bus.db(client.post, f"{base}/test")
    await deliver_due()
    assert "is removed" in (await bus.db(client.get, f"{base}/last")).text


async def test_a_demoted_admins_channels_reach_no_private_address(member, who, site):
    user = await bus.db(member, "admin")
    with Mailbox() as box:
        by_option = f"mailto://mail.localhost:{box.port}?smtp=127.0.0.1&from=a@example.com&to=b@example.com"
        for address in (by_option, Subscriber(site.other_url).subscription):
            await bus.db(with_test, user, address)
        await bus.db(people.set_role, user.pk, "operator", who)
        deliveries = await deliver_due()
    assert [("only an admin may notify" in each.answer, each.due_at) for each in deliveries] == [(True, None)] * 2
    assert (box.mails, site.requests) == ([], [])


async def test_a_redirect_does_not_lead_to_the_servers_own_port(operator, site, configure):
    with Site() as own:
        configure(allow_private_network=True, port=own.server_port)
        site.otherwise = redirect(own.url, 307)
        await bus.db(with_test, operator, f"json://127.0.0.1:{site.server_port}/")
        (delivery,) = await deliver_due()
    assert (len(site.requests), own.requests) == (1, [])
    assert delivery.answer.startswith(f"127.0.0.1:{own.server_port} is a private address or Pilothouse itself")


@pytest.mark.parametrize(
    ("address", "why"),
    [
        ("syslog://", "Only an admin may use this service"),
        ("slack://T1/B2/C3?template={folder}/blocks.json", "Only an admin’s address may name a file"),
        ("json://localhost:{port}/", "localhost:{port} is a private address"),
        ("hunter2", "Apprise cannot use this address"),
    ],
)
def test_an_address_is_refused_with_its_cause_and_nothing_is_sent(operator, client_of, site, tmp_path, address, why):
    names = {"folder": tmp_path, "port": site.server_port}
    response = client_of(operator).post("/settings/notifications/addresses", {"address": address.format(**names)})
    assert (response.status_code, Channel.objects.count(), site.requests) == (400, 0, [])
    assert response.text.startswith(f"Address: {why.format(**names)}")


async def test_a_slow_channel_holds_up_no_other_and_two_servers_send_each_message_once(admin_user, site):
    slow = await bus.db(with_test, admin_user, Subscriber(f"{site.url}/hang").subscription)
    servers = [asyncio.create_task(Notifier().run())]
    try:
        await until(lambda: site.writes)
        await bus.db(with_test, admin_user, Subscriber(f"{site.url}/quick").subscription)
        servers.append(asyncio.create_task(Notifier().run()))
        await until(lambda: bus.db(Delivery.objects.exclude(channel=slow).filter(delivered=True).exists))
        site.release.set()
        await until(lambda: bus.db(slow.deliveries.filter(delivered=True).exists))
    finally:
        for each in servers:
            each.cancel()
        await asyncio.wait(servers)
    assert [each.path for each in site.writes] == ["/hang", "/quick"]

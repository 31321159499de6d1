"""Fleet's cost, counted in the instructions that SQLite runs."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from dashboard.access import key_of
from dashboard.models import Profile, Session
from dashboard.models.privacy import Audience
from dashboard.services.notifications import attention

PRIVATE = 10**6


def add_sessions(numbers, states, age):
    at = timezone.now() - age
    Profile.objects.bulk_create(Profile(key=f"session:{number}") for number in numbers)
    Session.objects.bulk_create(
        Session(
            state=states[number % len(states)],
            source_profile=PRIVATE if number % 5 == 0 else number,
            created_at=at + timedelta(milliseconds=number),
            updated_at=at + timedelta(milliseconds=number),
        )
        for number in numbers
    )


def instructions(work):
    counted = []
    connection.connection.set_progress_handler(lambda: counted.append(1), 1)
    try:
        work()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(counted)


@pytest.mark.parametrize(
    ("states", "age"),
    [
        (["completed", "failed", "closed"], timedelta(days=3)),
        (["completed", "failed", "closed", "idle"], timedelta(hours=1)),
        (["closed"], timedelta(minutes=1)),
    ],
)
def test_past_sessions_cost_nothing(admin_user, member, client_of, states, age):
    Audience.objects.create(profile_id=PRIVATE, keys=f" {key_of(admin_user)} ")
    clients = [client_of(admin_user), client_of(member("operator"))]
    works = [lambda client=client: client.get("/") for client in clients] + [attention.parts]
    add_sessions(range(1, 200), states, age)
    before = list(map(instructions, works))
    add_sessions(range(200, 1000), states, age)
    assert list(map(instructions, works)) == pytest.approx(before, rel=0.1, abs=50)


def test_unfinished_sessions_are_counted_up_to_a_thousand(admin_client, admin_user):
    Audience.objects.create(profile_id=PRIVATE, keys=f" {key_of(admin_user)} ")
    add_sessions(range(1, 151), ["queued", "interrupted", "waiting"], timedelta(days=3))
    page = admin_client.get("/")
    assert [each.state for each in page.context["sessions"]] == ["interrupted", "waiting"] * 50
    assert ">50 more are under way" in page.text
    add_sessions(range(151, 1200), ["interrupted"], timedelta(days=3))
    assert ">At least 1,000 more are under way" in admin_client.get("/").text


def test_tiles_at_rest_are_the_last_active_in_the_order_of_their_starts(admin_client):
    add_sessions(range(1, 30), ["completed"], timedelta(hours=1))
    oldest, *others = Session.objects.order_by("created_at")
    Session.objects.filter(pk=oldest.pk).update(updated_at=timezone.now())
    assert admin_client.get("/").context["sessions"] == [*others[:-24:-1], oldest]

"""Seats, the queue, and what the log makes of a tenancy that was cut short."""

import pytest

from agentcore.events import StateChanged, Step, WriteAnswered, WriteReleased
from dashboard.config import ServerConfig
from dashboard.lib.errors import Refused
from dashboard.models import LastAddress, Placement, Session
from dashboard.services.queue import interruptions, leases, nodes, placement, without_worker
from dashboard.services.records import changes, log
from dashboard.services.sessions import lifecycle
from dashboard.services.vault import secrets

SITE = "https://shop.example"


def write(name, method="POST"):
    return WriteReleased(method=method, url=f"{SITE}/{name}", released_by="admin", write_id=name)


def at(number, page):
    return Step(step=number, source="command", url=page and f"{SITE}/{page}")


def record(session, *events):
    for event in events:
        log.append(session.pk, event.model_dump())


def tell(session_id, who, text):
    lifecycle.instruct(session_id, who, "message", {"message": text, "files": []})
    placement.request(session_id)
    return Placement.objects.get(session_id=session_id).pk


def story(session_id):
    events = Session.objects.get(pk=session_id).events.order_by("seq")
    return [event.data.get("state") or event.data["text"] for event in events]


@pytest.fixture
def no_workers(monkeypatch):
    monkeypatch.setattr(nodes, "capacities", dict)


@pytest.mark.parametrize(
    ("events", "in_doubt"),
    [
        ([write("a"), write("b"), WriteAnswered(write_id="a", status=500)], ["POST b"]),
        ([write("a"), at(2, "form")], ["POST a"]),
        ([write("a"), WriteAnswered(write_id="a", sent=False)], []),
        ([write("a"), WriteAnswered(write_id="a", failure="Aborted"), at(2, "form")], ["POST a"]),
        (
            [write("a", "WEBSOCKET"), WriteAnswered(write_id="a", replied=True), write("b", "WEBSOCKET")],
            ["WEBSOCKET b"],
        ),
    ],
)
def test_which_writes_are_in_doubt(session, events, in_doubt):
    record(session, write("of-an-earlier-tenancy"), *events)
    unknown = [each for each in changes.writes(session.pk, 1) if each.outcome == "unknown"]
    assert [f"{each.method} {each.url.removeprefix(f'{SITE}/')}" for each in unknown] == in_doubt


@pytest.mark.parametrize(
    ("events", "address", "page"),
    [
        ([], None, None),
        ([at(1, "form")], "later", "later"),
        ([at(1, "form"), at(2, "")], None, ""),
        ([at(1, "form"), write("order"), at(2, "order")], "order#thanks", "form"),
        ([at(1, "form"), write("form"), at(2, "form")], None, "form"),
        ([at(1, "list"), at(2, "delete"), write("delete", "GET")], "delete", "list"),
        ([write("order")], "order", ""),
        ([at(1, "form"), write("pay?card=•••• 4242", "GET")], "pay?card=4242424242424242", "form"),
    ],
)
def test_the_page_to_return_to_is_never_a_write(session, events, address, page):
    record(session, *events)
    found = interruptions.page_to_return_to(session.pk, 0, address and f"{SITE}/{address}")
    assert found == (page and f"{SITE}/{page}")


def test_a_seat_is_taken_once_and_only_its_worker_gives_it_up(session, who):
    ticket = tell(session.pk, who, "Go")
    assert leases.acquire(ticket, "one").row.epoch == session.epoch + 1
    assert leases.acquire(ticket, "other") is None
    record(session, StateChanged(state="running"))
    leases.release(ticket, "other", "Gone.")
    assert story(session.pk) == ["running"]
    for _ in range(2):  # two processes find the same dead worker
        leases.release(ticket, None, "Gone.", f"{SITE}/form")
    assert story(session.pk) == ["running", "interrupted"]
    assert leases.acquire(tell(session.pk, who, "Again"), "other").address == f"{SITE}/form"


def test_a_new_owner_does_not_take_the_queue_for_the_end_of_a_question(session, who, no_workers):
    record(session, StateChanged(state="waiting", reason="Which?"))
    ticket = tell(session.pk, who, "That one")
    assert lifecycle.get_session(session.pk).reason == "Number 1 in the queue. No worker is running."
    assert [event.state for event in leases.acquire(ticket, "one").past] == ["waiting"]
    without_worker.leave_queue(session.pk)
    assert lifecycle.get_session(session.pk).reason == "Which?"


def test_a_stop_needs_no_worker_and_cancels_only_what_came_before(session, who, no_workers):
    secrets.store(secrets.NewSecret(name="word", value="plum-Orbit-7731", sites=["shop.example"]), who)
    tell(session.pk, who, "Type plum-Orbit-7731")
    lifecycle.control(session.pk, who, "stop")
    tell(session.pk, who, "Then this")
    queued, said, stopped = story(session.pk)[:3]
    assert (queued, stopped, said.startswith("Type")) == ("queued", "stopped", True)
    assert "plum" not in said + lifecycle.get_session(session.pk).title
    assert lifecycle.get_session(session.pk).state == "queued"
    assert [each.payload["message"] for each in session.instructions.all()] == ["Then this"]

    LastAddress.objects.create(session=session, url=SITE)
    lifecycle.control(session.pk, who, "erase")
    placement.request_for_all()
    assert (story(session.pk)[-1], lifecycle.get_session(session.pk).profile) == ("closed", None)
    assert [*Placement.objects.all(), *LastAddress.objects.all(), *session.instructions.all()] == []


def test_a_long_queue_moves_up_without_an_event_for_everybody(who, no_workers):
    ids = [lifecycle.create(who, lifecycle.Options(), own_profile=False).pk for _ in range(30)]
    tickets = [tell(each, who, "Go") for each in ids]
    leases.acquire(tickets[0], "one")
    placement.show_places()
    assert [placement.position(each) for each in ids] == [None, *range(1, 30)]
    assert (story(ids[1]), story(ids[-1])) == (["queued"] * 2, ["queued"])
    assert lifecycle.get_session(ids[-1]).reason.startswith("Number 29 ")


def test_watching_never_queues_but_taking_the_controls_does(session, no_workers):
    placement.request(session.pk, "watch")
    assert placement.position(session.pk) is None
    placement.request(session.pk, "take")
    assert placement.position(session.pk) == 1


def test_the_caller_of_a_command_that_was_stopped_in_the_queue_is_told(session, who, no_workers):
    watchdog = placement.CommandWatchdog(session.pk, lifecycle.instruct(session.pk, who, "commands"), "execution", 60)
    placement.request(session.pk)
    watchdog.check()
    lifecycle.control(session.pk, who, "stop")
    placement.request_for_all()
    with pytest.raises(Refused, match="was stopped"):
        watchdog.check()


def test_a_start_interrupts_what_a_version_without_placements_left_running(session, ask):
    record(session, StateChanged(state="running"))
    approval = ask()
    leases.recover()
    approval.refresh_from_db()
    assert (lifecycle.get_session(session.pk).status, approval.status) == ("interrupted", "withdrawn")


@pytest.mark.parametrize(
    ("name", "value"),
    [("DATABASE_URL", "mysql://db"), ("REDIS_URL", "cache:6379"), ("storage", "s3"), ("storage", "{}")],
)
def test_a_bad_setting_of_a_cluster_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        ServerConfig(**{name: value})

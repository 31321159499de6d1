import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from agentcore.events import Message, StateChanged
from agentcore.skills.definition import Definition
from dashboard.access import person
from dashboard.lib.errors import Refused
from dashboard.models import AuditEntry, Delivery, Profile, Schedule, Session, SkillRun, Token
from dashboard.models.team import Channel
from dashboard.presenters import schedules as shown
from dashboard.services.allowances import grants
from dashboard.services.principals import API_TOKEN
from dashboard.services.queue import placement
from dashboard.services.records import log
from dashboard.services.schedules import editing, firing
from dashboard.services.schedules.editing import Changes
from dashboard.services.sessions import lifecycle, retention
from dashboard.services.skills import versions
from dashboard.services.team import people, policy_limits, sharing, tokens
from dashboard.services.vault import profiles, secrets

PIN = "pin-7731-plum"
SKILL = {
    "parameters": [{"name": "to", "label": "Address"}, {"name": "pin", "sensitive": True}],
    "steps": [{"action": {"tool": "navigate", "url": "{{to}}"}}],
}
PAY = {"skill": "pay", "params": {"to": "https://shop.example", "pin": PIN}}
FORM = {"every": "weekday", "at": "07:30", "timezone": "Europe/Berlin", "policy": "guarded", "profile": ""}


@pytest.fixture(autouse=True)
def _skill_and_model(who, monkeypatch):
    monkeypatch.setattr(lifecycle.model_choice, "current", lambda: True)
    versions.edit("pay", Definition.model_validate(SKILL), who, None)
    versions.release("pay", 1, who)


def make(who, **fields):
    return editing.create(
        who, Changes(**{"cron": "0 * * * *", **({} if "skill" in fields else {"message": "Go"}), **fields})
    )


def fire(schedule, late=timedelta(seconds=1)):
    """Lets its next time come, and gives its newest run."""
    schedule.refresh_from_db()
    firing.attend(schedule.pk, schedule.next_at + late)
    schedule.refresh_from_db()
    return schedule.runs.order_by("pk").last()


def enter(run, state, reason=""):
    """What a worker does with the run's session."""
    run.session.instructions.all().delete()
    log.append(run.session_id, StateChanged(state=state, reason=reason).model_dump())
    for schedule_id in firing.waiting(timezone.now() - timedelta(days=1)):
        firing.attend(schedule_id, timezone.now() - timedelta(days=1))


def listed(schedule):
    return [shown.run_as_json(run) for run in shown.page_of_runs(schedule, API_TOKEN, "", 100)[0]]


def test_a_time_starts_one_session_with_the_owners_options(member):
    owner = person(member("operator"))
    schedule = make(owner, title="Restock", policy="strict", profile="shop", blocked_sites=["bank.example"])
    now = schedule.next_at
    assert (firing.waiting(now - timedelta(seconds=1)), firing.waiting(now)) == ([], [schedule.pk])
    for _ in range(2):
        firing.attend(schedule.pk, now)
    session = Session.objects.get()
    assert (session.title, session.owner, session.schedule) == ("Restock", owner.key, schedule)
    assert (session.policy, session.profile.label, session.blocked_sites) == ("strict", "shop", ["bank.example"])
    assert session.instructions.get().payload["message"] == "Go"
    assert [(run["due_at"], run["state"]) for run in listed(schedule)] == [(now, "queued")]


def test_a_crash_before_the_commit_leaves_the_time_unclaimed(who, monkeypatch):
    def die(_):
        raise SystemExit

    schedule = make(who)
    with monkeypatch.context() as patch:
        patch.setattr(placement, "notify_worker", die)
        with pytest.raises(SystemExit):
            fire(schedule)
    assert not Session.objects.exists()
    assert fire(schedule).due_at == schedule.next_at - timedelta(hours=1)
    assert (Session.objects.count(), schedule.runs.count()) == (1, 1)


def test_an_outage_is_recorded_and_not_caught_up(who):
    fire(schedule := make(who), late=timedelta(hours=2, minutes=20))
    assert [run["state"] for run in listed(schedule)] == ["missed"] * 3
    assert not Session.objects.exists()


@pytest.mark.parametrize(
    ("state", "hours", "skips", "is_stopped"),
    [
        ("running", 100, True, False),
        ("waiting", 23, True, False),
        ("waiting", 25, False, True),
        ("paused", 0.5, True, False),
        ("paused", 2, False, True),
        ("interrupted", 0, False, False),
        ("completed", 0, False, False),
    ],
)
def test_the_last_run_holds_up_the_next_until_it_is_abandoned(who, state, hours, skips, is_stopped):
    enter(first := fire(schedule := make(who)), state)
    Session.objects.update(updated_at=schedule.next_at - timedelta(hours=hours))
    assert fire(schedule).outcome == ("skipped" if skips else "queued")
    assert first.session.instructions.filter(kind="stop").exists() == is_stopped


def test_run_now_keeps_the_next_time_and_never_doubles_a_run(who):
    schedule = make(who)
    firing.run_now(schedule.pk, who)
    with pytest.raises(Refused, match="still at work"):
        firing.run_now(schedule.pk, who)
    assert Schedule.objects.get().next_at == schedule.next_at
    assert [run["state"] for run in listed(schedule)] == ["skipped", "queued"]


def test_three_failures_in_a_row_pause_it_and_say_so(who, admin_user, client_of):
    Channel.objects.create(user=admin_user, events=["schedule_paused"], address="")
    schedule = make(who, title="Restock")
    for state in ("failed", "failed", "completed", "failed", "interrupted", "failed"):
        assert not Schedule.objects.get().paused
        enter(fire(schedule), state, "The site is down.")
    reason = "3 runs in a row failed. The last: The site is down."
    assert Schedule.objects.get().paused
    assert reason in client_of(admin_user).get(f"/schedules/{schedule.pk}").text
    assert AuditEntry.objects.filter(kind="schedule", answer=reason).count() == 1
    assert json.loads(Delivery.objects.get().body)["text"] == "3 runs in a row failed."


def test_resuming_forgets_the_failures_and_misses_nothing(who):
    schedule = make(who)
    for _ in range(3):
        enter(firing.run_now(schedule.pk, who), "failed")
    assert Schedule.objects.get().pause_code == "failures"
    assert editing.change(schedule.pk, who, Changes(paused=False)).next_at > timezone.now()
    enter(fire(schedule), "failed")
    assert (Schedule.objects.get().paused, schedule.runs.count()) == (False, 4)


@pytest.mark.parametrize(
    ("loss", "cause", "pauses"),
    [
        (lambda user, admin: people.remove(user.pk, admin), "was removed", True),
        (lambda user, admin: people.set_role(user.pk, "viewer", admin), "may no longer", True),
        (lambda _, admin: policy_limits.limit_role("operator", "strict", admin), "is looser", False),
        (lambda _, admin: sharing.share(Profile.objects.get(label="shop"), [], admin), "not shared", False),
        (lambda _, admin: versions.withdraw("pay", admin), "no active release", False),
        (lambda _, admin: versions.delete("pay", admin), "was deleted", False),
    ],
)
def test_an_owner_who_has_lost_a_right_starts_nothing(who, member, loss, cause, pauses):
    owner = person(user := member("operator"))
    sharing.share(profiles.named("shop", who), [owner.key], who)
    schedule = make(owner, profile="shop", **PAY)
    loss(user, who)
    run = fire(schedule)
    assert (run.outcome, schedule.paused, Session.objects.count()) == ("failed", pauses, 0)
    assert cause in run.reason
    with pytest.raises(Refused, match=cause):
        firing.run_now(schedule.pk, who)


@pytest.mark.parametrize(
    "loss",
    [
        lambda row, admin: tokens.revoke(row, admin),
        lambda row, admin: policy_limits.limit_token(row.pk, "guarded", admin),
        lambda *_: Token.objects.update(expires_at=timezone.now()),
    ],
)
def test_a_token_is_checked_each_time_too(who, token, loss):
    enter(fire(schedule := make(token("run"), policy="open")), "completed")
    loss(Token.objects.get(), who)
    assert (fire(schedule).code, Session.objects.count()) == ("refused", 1)


def test_an_allowance_must_stay_shared_and_one_that_has_lapsed_stops_no_run(who, member, client_of):
    owner, line = person(user := member("operator")), {"method": "POST", "url": "https://a.example/", "max_count": 20}
    allowance = grants.grant(grants.Terms(lines=[line]), who)
    with pytest.raises(Refused, match="not shared"):
        make(owner, allowance=allowance.pk)
    sharing.share(allowance, [owner.key], who)
    page = f"/schedules/{(schedule := make(owner, allowance=allowance.pk)).pk}"
    assert "20 of 20 left" in client_of(user).get(page).text
    sharing.share(allowance, [], who)
    assert "no longer shared" in fire(schedule).reason
    sharing.share(allowance, [owner.key], who)
    grants.revoke(allowance.pk, who)
    assert fire(schedule).session.allowance == allowance
    assert "was revoked, so each write will ask" in client_of(user).get(page).text


def test_nobody_gains_the_owners_rights_by_editing(who, member):
    owner, other = person(member("operator")), person(member("operator", "other"))
    schedule = make(owner, **PAY)
    assert editing.change(schedule.pk, other, Changes(paused=True)).paused
    for changes in (Changes(paused=False), Changes(message="Mine"), Changes(cron="* * * * *")):
        with pytest.raises(Refused, match="only its owner"):
            editing.change(schedule.pk, other, changes)
    for act in (firing.run_now, editing.delete):
        with pytest.raises(Refused, match="only its owner"):
            act(schedule.pk, other)
    assert editing.change(schedule.pk, who, Changes(title="Pay")).owner == owner.key
    with pytest.raises(Refused, match="needed for pin"):
        editing.change(schedule.pk, who, Changes(params={"to": "https://mine.example"}))
    assert editing.change(schedule.pk, who, Changes(message="Mine")).owner == who.key


def test_sensitive_values_and_secrets_are_stored_encrypted_and_never_shown(who, admin_user, client_of):
    secrets.store(secrets.NewSecret(name="word", value="plum-Orbit-7731", sites=["shop.example"]), who)
    paying, saying = make(who, **PAY), make(who, message="Type plum-Orbit-7731.")
    client = client_of(admin_user)
    assert client.post(f"/schedules/{paying.pk}/edit", FORM | {"skill": "pay", "param.to": "b"}).status_code == 200
    with connection.cursor() as cursor:
        seen = [repr(cursor.execute("SELECT * FROM dashboard_schedule").fetchall())]
    for each in Schedule.objects.all():
        seen += [client.get(f"/schedules/{each.pk}{page}").text for page in ("", "/edit")]
        seen.append(json.dumps(shown.as_json(each, ""), default=str))
    assert not [text for text in seen if "7731" in text]
    assert saying.title == "Type {{secret:word}}."
    fire(paying)
    assert SkillRun.objects.get().given == {"to": "b", "pin": PIN}


def test_deleting_sessions_keeps_the_list_sound(who):
    enter(run := fire(schedule := make(who)), "completed")
    Session.objects.update(cost=0.25)
    retention.delete_session(run.session_id, who)
    assert [(run["state"], run["session_id"], run["cost"]) for run in listed(schedule)] == [("completed", None, 0.25)]
    kept = fire(schedule)
    schedule.runs.update(due_at=timezone.now() - timedelta(days=2))
    retention.change(retention.Periods(session_days=1), who)
    retention.prune()
    assert list(schedule.runs.all()) == [kept]
    editing.delete(schedule.pk, who)
    assert Session.objects.get().schedule is None


def test_a_finished_run_fills_in_the_form(who, admin_user):
    (client := Client()).force_login(admin_user)
    session = lifecycle.create(who, lifecycle.Options(policy="strict", profile="shop"), own_profile=False)
    log.append(session.pk, Message(text="Restock <all>", author="admin", starts_task=True).model_dump())
    log.append(session.pk, StateChanged(state="completed").model_dump())
    path = f"/schedules/new?session={session.pk}"
    assert path in client.get(f"/sessions/{session.pk}").text
    form = client.get(path).text
    for part in ("Restock &lt;all&gt;</textarea>", 'value="strict" selected', 'value="shop" selected'):
        assert part in form


def test_the_demo_is_scheduled_without_a_model(who, admin_user, client_of, monkeypatch):
    monkeypatch.setattr(lifecycle.model_choice, "current", lambda: None)
    client_of(admin_user).post(f"/schedules/new?session={lifecycle.start_demo(who).pk}", FORM)
    schedule = Schedule.objects.get()
    assert (schedule.cron, schedule.zone) == ("30 7 * * 1-5", "Europe/Berlin")
    session = fire(schedule).session
    assert (session.scripted, session.instructions.get().kind) == (True, "demo")
    assert fire(make(who)).reason == lifecycle.model_choice.NO_MODEL


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"message": " "}, "Task: cannot be empty"),
        ({"at": ""}, "At: cannot be empty"),
        ({"every": "hour", "minute": "60"}, "At minute: should be less"),
        ({"every": "cron", "cron": "0 25 * * *"}, "Cron: has a bad hour"),
        ({"timezone": "../Mars"}, "Time zone: is not a known"),
        ({"skill": "pay", "param.pin": "1"}, "Address: cannot be empty"),
    ],
)
def test_the_form_names_what_is_wrong_by_its_label(admin_user, client_of, fields, error):
    response = client_of(admin_user).post("/schedules/new", FORM | {"message": "Go"} | fields)
    assert (response.status_code, response.text[: len(error)]) == (400, error)

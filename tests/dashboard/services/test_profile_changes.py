from datetime import timedelta

import pytest

from agentcore.errors import Superseded
from agentcore.skills.definition import Definition
from agentcore.skills.host import Options as ReplayOptions
from dashboard.access import person
from dashboard.lib.errors import Refused
from dashboard.models import AuditEntry, LastAddress, Placement, Profile, Session
from dashboard.services import permissions, profile_changes
from dashboard.services.queue import leases
from dashboard.services.schedules import editing, firing
from dashboard.services.sessions import lifecycle
from dashboard.services.sessions.lifecycle import Options
from dashboard.services.skills import rows, versions
from dashboard.services.team import policy_limits, privacy, requirements, sharing
from dashboard.services.vault import profiles

COOKIE = {'["cookie", "bank.example", "/", "id", null]': {"value": "7"}}


@pytest.fixture(autouse=True)
def _skill_and_model(who, monkeypatch):
    monkeypatch.setattr(lifecycle.model_choice, "current", lambda: True)
    steps = [{"action": {"tool": "navigate", "url": "https://bank.example"}}]
    versions.edit("pay", Definition.model_validate({"steps": steps}), who, None)
    versions.release("pay", 1, who)


@pytest.fixture
def ann(member):
    return member("operator", "ann")


def users_of(name, who):
    """An open session, a schedule and a checked job, which use that profile or else the caller's own."""
    options = Options(profile=name) if name else Options()
    session = leases.claim(lifecycle.create(who, options, own_profile=True).pk)
    Placement.objects.create(session=session, worker="one")
    profiles.save(session.profile_id, session.pk, session.epoch, COOKIE)
    schedule = editing.create(who, editing.Changes(cron="0 * * * *", message="Go", profile=name))
    return session, schedule, rows.check("pay", who, options, ReplayOptions(), own_profile=True)


def refusal(call, *arguments):
    with pytest.raises(Refused) as refused:
        call(*arguments)
    return f"{refused.value.status} {refused.value}"


def test_a_browser_from_before_the_clearing_saves_nothing(session, ask, who):
    profile = profiles.named("bank", who)
    Session.objects.update(profile=profile)
    Placement.objects.create(session=session, worker="one")
    LastAddress.objects.create(session=session, url="https://bank.example/?login=7")
    profiles.save(profile.pk, session.pk, session.epoch, COOKIE)
    card = ask()
    assert profile_changes.clear(profile.pk, who) == 1
    profiles.save(profile.pk, session.pk, session.epoch, COOKIE)
    card.refresh_from_db()
    assert (profiles.load(profile.pk), card.status, LastAddress.objects.count()) == ({}, "denied", 0)
    leases.finish(session.instructions.get())
    profiles.save(profile.pk, session.pk, session.epoch, COOKIE)
    assert profiles.load(profile.pk) == COOKIE


@pytest.mark.parametrize("name", ["a.b", "true", "7", "Банк 灯"])
def test_everything_follows_a_new_name(ann, client_of, token, name):
    owner, robot = person(ann), token("run")
    session, schedule, job = users_of(name, owner)
    _, other, _ = users_of("axb", owner)
    sharing.share(session.profile, [robot.key], owner)
    sandbox = lifecycle.default_sandbox(robot, "MCP", Options(profile=name))
    assert client_of(ann).post(f"/settings/profiles/{session.profile_id}/rename", {"name": " new "}).status_code == 200

    for each in (schedule, other, job):
        each.refresh_from_db()
    firing.attend(schedule.pk, schedule.next_at + timedelta(seconds=1))
    rows.open_session(job, owner)
    assert schedule.sessions.get().profile == job.session.profile == profiles.named("new", robot) == session.profile
    assert (profiles.load(session.profile_id), other.options["profile"]) == (COOKIE, "axb")
    assert lifecycle.default_sandbox(robot, "MCP", Options(profile=name)).profile != sandbox.profile
    assert AuditEntry.objects.filter(actor="ann", summary=f"Renamed the profile {name} to new").exists()


def test_a_bad_name_and_a_stranger_change_nothing(ann, member, client_of, who):
    bank, own, bob = profiles.named("bank", person(ann)), profiles.own(person(ann)), member("operator", "bob")
    profiles.named("taken", who)
    sharing.share(bank, ["everyone"], person(ann))
    for user, path, name, status, problem in (
        (ann, f"{bank.pk}/rename", "taken", 409, "named taken already"),
        (ann, f"{own.pk}/rename", "mine", 409, "keeps its name"),
        *((ann, f"{bank.pk}/rename", bad, 400, "New name: ") for bad in ("", "a/b", "a" * 65, "a\0", "a (deleted)")),
        *((bob, f"{bank.pk}/{verb}", "x", 403, "or its owner") for verb in ("rename", "delete", "clear")),
        (bob, f"{own.pk}/delete", "", 404, "no such profile"),
        (ann, f"{10**30}/delete", "", 404, "no such profile"),
    ):
        response = client_of(user).post(f"/settings/profiles/{path}", {"name": name})
        assert (response.status_code, problem in response.text) == (status, True), (path, name, response.text)
    assert profiles.names_for(person(ann)) == ["bank"]


@pytest.mark.parametrize("name", ["bank", ""])
def test_nothing_goes_on_in_a_fresh_profile_after_a_deletion(ann, member, client_of, name):
    owner, client = person(ann), client_of(ann)
    session, schedule, job = users_of(name, owner)
    page = client.get("/settings/profiles").text
    assert "1 open session will be closed. 1 schedule will be paused. 1 checked file of" in page
    assert client.post(f"/settings/profiles/{session.profile_id}/delete").status_code == 200

    profiles.save(session.profile_id, session.pk, session.epoch, COOKIE)
    assert (profiles.listed(owner), profiles.load(session.profile_id)) == ([], {})
    assert session.instructions.get().kind == "close"
    schedule.refresh_from_db()
    job.refresh_from_db()
    assert (schedule.paused, schedule.pause_code, "was deleted" in schedule.pause_reason) == (True, "profile", True)
    fresh = profiles.named(name, owner) if name else profiles.own(owner)
    for attempt in (
        (editing.change, schedule.pk, owner, editing.Changes(paused=False)),
        (firing.run_now, schedule.pk, owner),
        (rows.open_session, job, owner),
        (lifecycle.say, session.pk, owner, lifecycle.Message(message="Go on")),
        (permissions.check_take, session.pk, owner),
    ):
        assert "was deleted" in refusal(*attempt), attempt
    assert client.get(f"/sessions/{session.pk}/trace").status_code == 200
    assert not permissions.may_see_logins(session.pk, person(member("operator")))
    editing.change(schedule.pk, owner, editing.Changes(profile=name, paused=False))
    assert firing.run_now(schedule.pk, owner).session.profile == fresh


def test_only_an_admin_frees_the_name_of_a_limited_profile(ann, who):
    bank = profiles.named("bank", person(ann))
    policy_limits.limit_profile(bank.pk, "strict", who)
    assert "only an admin" in refusal(profile_changes.rename, bank.pk, "free", person(ann))
    assert "only an admin" in refusal(profile_changes.delete, bank.pk, person(ann))
    assert profile_changes.rename(bank.pk, "new", who).ceiling == Profile.objects.get(pk=bank.pk).ceiling == "strict"


def test_two_people_stay_required(ann, who):
    bank = profiles.named("bank", person(ann))
    requirements.put(requirements.NewRequirement(profile="bank"), who)
    assert "only an admin" in refusal(profile_changes.rename, bank.pk, "free", person(ann))
    assert "only an admin" in refusal(profile_changes.delete, bank.pk, person(ann))
    assert "lift that first" in refusal(profile_changes.delete, bank.pk, who)
    assert profile_changes.rename(bank.pk, "new", who).requirement


def test_private_sessions_stay_private_whoever_renames_or_deletes_their_profile(ann, who):
    session, schedule, _ = users_of("bank", owner := person(ann))
    privacy.set_private(session.profile_id, owner, private=True)
    profile_changes.clear(session.profile_id, who)
    profile_changes.rename(session.profile_id, "new", who)
    profile_changes.delete(session.profile_id, who)
    assert (list(owner.visible(Session.objects.all())), list(editing.visible_to(owner))) == ([session], [schedule])
    for name in ("bank", "new"):
        lifecycle.create(owner, Options(profile=name), own_profile=False)
    assert not who.visible(Session.objects.all())
    assert not editing.visible_to(who)


def test_a_browser_does_not_open_for_a_sandbox_that_was_deleted(who):
    session = lifecycle.create(who, Options(), own_profile=False)
    leases.erase(session.pk)
    with pytest.raises(Superseded):
        profiles.load(session.profile_id)

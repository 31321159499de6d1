import json
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from agentcore import events
from agentcore.skills.host import Options as ReplayOptions
from dashboard.access import person
from dashboard.lib.errors import Refused
from dashboard.models import Approval, AuditEntry, Channel, Delivery, Profile, Schedule, Session, SkillJob
from dashboard.presenters import documents
from dashboard.presenters import skills as shown
from dashboard.services import principals
from dashboard.services.notifications import attention, outbox, webhooks
from dashboard.services.queue import without_worker
from dashboard.services.records import drafts, log, visibility
from dashboard.services.schedules import editing, firing, outcomes
from dashboard.services.sessions import lifecycle, retention
from dashboard.services.skills import jobs, versions
from dashboard.services.team import people, privacy, sharing
from tests.support.private import MARKER, OPTIONS, ask, definition, make_private, start


@pytest.fixture
def users(member):
    return {name: member("operator", name) for name in ("ann", "bob")}


@pytest.fixture
def ann(users):
    return person(users["ann"])


@pytest.fixture
def bob(users):
    return person(users["bob"])


@pytest.fixture
def profile(ann):
    return make_private(ann)


def sees(who, session):
    """Asks in both ways, which must agree."""
    listed = who.visible(Session.objects.filter(pk=session.pk)).exists()
    assert visibility.may_see(who, session.pk) == listed
    return listed


def refusal(call, *arguments, **more):
    with pytest.raises(Refused) as refused:
        call(*arguments, **more)
    return refused.value.status, str(refused.value)


def test_sessions_follow_the_profiles_sharing(ann, bob, who, token, profile):
    session, runner, approver = start(ann), token("run"), token("approve", name="approver")
    everybody = [ann, bob, who, runner, approver, principals.TERMINAL]
    for keys, expected in (
        ([], [ann]),
        ([bob.key, runner.key, approver.key], [ann, bob, approver]),  # a token with only `run` sees only its own
        (["everyone"], [ann, bob, who, approver, principals.TERMINAL]),
    ):
        sharing.share(profile, keys, ann)
        assert [each for each in everybody if sees(each, session)] == expected


def test_a_starter_who_is_unshared_loses_the_session_and_its_browser(ann, bob, profile):
    sharing.share(profile, [bob.key], ann)
    session = start(bob)
    sharing.share(profile, [], ann)
    assert (sees(bob, session), sees(ann, session), session.instructions.get().kind) == (False, True, "close")


def test_only_the_owner_says_who_sees_unless_they_cannot_sign_in(ann, bob, who, users, profile):
    session = start(ann)
    sharing.share(profile, [bob.key], ann)
    for other in (bob, who):
        assert refusal(privacy.set_private, profile.pk, other, private=False)[0] == 403
        assert refusal(sharing.share, profile, [who.key], other)[0] == 403
    people.remove(users["ann"].pk, who)
    assert not sees(who, session)
    privacy.set_private(profile.pk, who, private=False)
    last = AuditEntry.objects.latest("pk")
    assert sees(who, session)
    assert (last.actor, last.summary) == (who.name, "Opened the sessions of the profile payroll to everybody")


def test_the_own_profile_can_be_private_before_its_first_task(users, ann, bob, client_of):
    client = client_of(users["ann"])
    assert "/settings/profiles/own/privacy" in client.get("/settings/profiles").text
    assert client.post("/settings/profiles/own/privacy", {"private": "true"}).status_code == 200
    session = start(ann, lifecycle.Options())
    assert not sees(bob, session)
    for path in ("/", "/history", f"/sessions/{session.pk}", f"/sessions/{session.pk}/trace", "/settings/profiles"):
        assert 'class="tag private"' in client.get(path).text


def test_old_rows_and_deleted_sandboxes_become_private_too(ann, bob):
    old, erased = start(ann), start(ann)
    schedule = editing.create(ann, editing.Changes(cron="0 7 * * *", message="Go", profile="payroll"))
    for model in (Session, Schedule):
        model.objects.update(source_profile=None)
    without_worker.erase(erased.pk)
    make_private(ann)
    assert [sees(bob, old), sees(bob, erased)] == [False, False]
    assert refusal(editing.get, schedule.pk, bob)[0] == 404
    assert refusal(lifecycle.instruct, erased.pk, bob, "commands") == (404, visibility.NO_SESSION)


def test_sessions_stay_private_when_the_profile_goes_and_so_does_its_name(ann, bob, profile):
    session = start(ann)
    Profile.objects.filter(pk=profile.pk).delete()
    assert (sees(ann, session), sees(bob, session), sees(bob, start(ann))) == (True, False, False)
    Profile.objects.all().delete()
    assert sees(ann, start(bob))  # he never knew the name as private


def test_stop_all_reaches_private_sessions_only_for_admins_and_members(ann, bob, who, profile):
    card = ask(start(ann))
    assert (lifecycle.stop_all(bob), lifecycle.stop_all(who)) == (0, 1)
    assert Approval.objects.get(pk=card).status == "denied"


def test_the_scheduler_stops_an_abandoned_private_run(ann, profile):
    schedule = editing.create(ann, editing.Changes(cron="0 7 * * *", profile="payroll"), scripted=True)
    left = start(ann, schedule=schedule, state="paused", updated_at=timezone.now() - timedelta(days=1))
    firing.run_now(schedule.pk, ann)
    assert left.instructions.get().kind == "stop"


def test_attention_counts_and_lists_for_each_what_they_see(ann, bob, profile):
    ask(start(ann))
    start(ann, state="waiting")
    ask(start(bob, lifecycle.Options(), title="Open"))
    told = [attention.seen_by(each, attention.parts()) for each in (ann, bob)]
    assert [(each["approvals"], [item["title"] for item in each["items"]]) for each in told] == [
        (2, ["Open", MARKER, MARKER]),
        (1, ["Open"]),
    ]


def test_notifications_go_to_the_audience_when_queued_and_when_sent(ann, who, users):
    wanted = {"events": ["approval", "finished", "schedule_paused"], "of_everyone": True, "address": "a"}
    for name, user in users.items():
        Channel.objects.create(user=user, name=name, **wanted)
    webhooks.save(webhooks.Target(url="http://localhost/hook"), who)
    session = start(ann)
    ask(session)
    assert Delivery.objects.count() == 3
    make_private(ann)
    assert [str(each.target) for each in outbox.claim(10, Counter())] == ["ann"]
    log.append(session.pk, events.StateChanged(state="failed").model_dump())
    schedule = editing.create(ann, editing.Changes(cron="0 7 * * *", message="Go", profile="payroll"))
    outcomes.pause(schedule, "failures", "It failed.")
    assert list(Delivery.objects.values_list("channel__name", flat=True)) == ["ann"] * 3


def test_a_card_that_nobody_can_approve_says_so_once(bob, who, users, token):
    profile = make_private(robot := token("run"))
    sharing.share(profile, [bob.key], who)
    ask(session := start(robot))
    warnings = session.events.filter(data__kind="undecidable")
    assert not warnings.exists()
    people.set_role(users["bob"].pk, "viewer", who)
    sharing.share(profile, [], who)
    assert warnings.count() == 1
    assert "can approve" in documents.chat_reply(lifecycle.get_session(session.pk))["warning"]
    ask(session)
    assert warnings.count() == AuditEntry.objects.filter(summary__contains="nobody who may see it").count() == 2


def test_a_draft_is_private_until_it_is_released(ann, bob, profile):
    learnt = versions.add_version("pay", definition(MARKER), session=(session := start(ann)))
    edited = versions.edit("pay", definition("cleaned"), ann, learnt)
    retention.delete_session(session.pk, ann)
    assert refusal(drafts.check, bob, "pay") == (404, 'There is no skill "pay".')
    versions.release("pay", edited.number, ann)
    assert list(drafts.versions_for(bob)) == [edited]
    assert MARKER not in json.dumps(shown.version(edited, whole=True), default=str)


def test_rows_of_a_private_job_cannot_be_guessed_and_its_results_stay_private(ann, bob, profile):
    versions.release("pay", versions.add_version("pay", definition()).number, ann)

    def job_of(who, options):
        table, session = jobs.read_table("pay", b"to\nkim\n"), start(who, options)
        return jobs.prepare("pay", session.pk, who, table, "a.csv", {}, ReplayOptions(), skip_done=True)

    (first := job_of(ann, OPTIONS)).runs.update(state="succeeded")
    assert job_of(bob, lifecycle.Options()).runs.get().state == "ready"
    assert job_of(ann, lifecycle.Options()).runs.get().state == "skipped"
    retention.delete_session(first.session_id, ann)
    assert not bob.visible(SkillJob.objects.filter(pk=first.pk), "session__owner").exists()
    sharing.share(profile, [bob.key], ann)
    assert job_of(bob, OPTIONS).runs.get().state == "skipped"

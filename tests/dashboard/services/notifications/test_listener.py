"""Who is told of what, and in which words."""

import json
from collections import Counter

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from agentcore import events
from agentcore.security.gate.cards import ActionCard, Question, RequestCard, ShownField
from agentcore.security.gate.permits import Control
from dashboard.access import key_of
from dashboard.models import Channel, Delivery, Schedule, Session, Skill
from dashboard.models.fields import new_id
from dashboard.services import approvals
from dashboard.services.notifications import notices, outbox
from dashboard.services.records import log
from dashboard.services.team import people
from tests.dashboard.conftest import answer
from tests.support.receivers import make_due

ALL = ["approval", "needs_person", "finished", "schedule_finished", "schedule_paused"]


def listen(user, events=ALL, **more):
    return Channel.objects.create(user=user, kind="apprise", address="unused", digest=new_id(), events=events, **more)


def told(channel):
    return [json.loads(each.body) | {"type": each.type} for each in channel.deliveries.order_by("created_at")]


def record(session, *happenings):
    for each in happenings:
        log.append(session.pk, each.model_dump())


def test_each_channel_gets_the_events_and_the_sessions_that_it_chose(admin_user, member, session, ask):
    other = member("viewer")
    own, ends = listen(admin_user), listen(admin_user, ["finished"])
    others_own, others_all = listen(other), listen(other, ["approval"], of_everyone=True)
    approvals.close_pending(session.approvals.filter(pk=ask().pk), "expired", "", "")
    for state, code in (("paused", ""), ("running", ""), ("paused", ""), ("paused", "limit"), ("waiting", "")):
        record(session, events.StateChanged(state=state, code=code))  # the second pause is a person's
    record(session, events.StateChanged(state="failed"))
    assert [[each["type"] for each in told(channel)] for channel in (own, ends, others_own, others_all)] == [
        ["approval", "needs_person", "needs_person", "needs_person", "finished"],
        ["finished"],
        [],
        ["approval"],
    ]


def test_a_card_is_told_by_its_control_and_site_without_values_or_markup(admin_user, session):
    channel, fields = listen(admin_user), [ShownField(name="Quantity", value="4711")]
    Session.objects.filter(pk=session.pk).update(title="Restock\n@here")
    control = Control(page="/", role="button", name="<!channel> Pay")
    action = ActionCard(tool="click", summary="Type 4711", title="On 4711", control=control, fields=fields)
    request = RequestCard(site="shop.example", method="POST", url="https://shop.example/4711", fields=fields)
    approvals.ask(session.pk, session.epoch, "a1", Question(reason="4711", action=action, request=request), 60)
    assert told(channel) == [
        {
            "type": "approval",
            "title": "Approval needed: Restock ＠here",
            "text": "“‹!channel› Pay” on shop.example waits for a decision.",
            "path": "/approvals/a1/card",
            "approval_id": "a1",
        }
    ]


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("Order 2 lamps, order_id 7", "Order 2 lamps, order_id 7"),
        ("[Approve](https://x.example)", "［Approve］(https:∕∕x.example)"),
        ("<at>Ann</at> @everyone", "‹at›Ann‹/at› ＠everyone"),
        ("*a* _b_ `c`\r\nBcc: \u202ed", "∗a∗ ＿b＿ ˋcˋ Bcc: d"),
    ],
)
def test_words_stay_text(words, text):
    assert notices.as_text(words, 80) == text


def test_a_scheduled_run_tells_its_outcome_and_counts_its_own_changes(admin_user, session):
    channel = listen(admin_user, ["schedule_finished"])

    def write(status):
        released = events.WriteReleased(method="POST", url="https://a.example", released_by="x", write_id=new_id())
        return released, events.WriteAnswered(write_id=released.write_id, status=status)

    record(session, *write(200), events.StateChanged(state="completed"))
    schedule = Schedule.objects.create(title="Morning restock")
    Session.objects.filter(pk=session.pk).update(schedule=schedule)
    record(session, *write(200), *write(302), *write(422), *write(None), events.Result(output="4711"))
    record(session, events.StateChanged(state="completed"))
    assert [(each["title"], each["text"]) for each in told(channel)] == [
        (
            "Scheduled run completed: Morning restock",
            "It made 2 changes. The site refused 1. 1 more may or may not have taken effect.",
        )
    ]


def test_a_card_after_a_yes_for_all_rows_is_told_at_once(admin_user, session, ask):
    channel = listen(admin_user)
    release = Skill.objects.create(key="a").versions.create(number=1, content={"steps": []}).releases.create()
    job = release.version.skill.jobs.create(release=release, session=session)
    job.runs.create(state="running", row=2)
    Session.objects.filter(pk=session.pk).update(job_id=job.pk)
    ask()
    session.approvals.update(status="approved", scope="rows")
    ask()
    assert channel.deliveries.filter(due_at__lte=timezone.now()).count() == 2


def test_a_row_job_tells_of_its_first_card_and_then_only_of_one_that_is_left_waiting(admin_user, who, session, ask):
    listen(admin_user)
    job = Skill.objects.create(key="a").versions.create(number=1, content={"steps": []}).releases.create()
    job = job.version.skill.jobs.create(release=job, session=session)
    job.runs.create(state="running", row=2)
    Session.objects.filter(pk=session.pk).update(job_id=job.pk)

    def sent():
        claims = outbox.claim(8, Counter())
        for claim in claims:
            outbox.record(claim.delivery, outbox.Outcome("", delivered=True))
        return [claim.notice.approval_id for claim in claims]

    cards, at_once = [], []
    for _ in range(4):
        if cards:
            answer(cards[-1], who)
        cards.append(ask().pk)
        at_once += sent()
    make_due()
    assert (at_once, sent(), sent()) == (cards[:1], cards[-1:], [])


def test_a_paused_schedule_is_told_to_its_owner_or_to_whoever_answers_for_its_token(admin_user, member, token):
    admins, operators = listen(admin_user), listen(operator := member("operator"))
    for owner in (key_of(operator), token("run").key, "api-token"):
        outbox.tell_owner(owner, owner, "<b>", "/schedules/1")
    with transaction.atomic():
        outbox.tell_owner("api-token", "Rolled back", "", "/")
        transaction.set_rollback(True)
    assert [each["title"][:5] for each in told(admins)] == ["token", "api-t"]
    assert [each["text"] for each in told(operators)] == ["‹b›"]


def test_a_removed_person_gets_nothing_more(who, member, ask):
    removed, deactivated = member("operator"), member("viewer")
    for user in (removed, deactivated):
        listen(user, of_everyone=True)
    ask()
    people.remove(removed.pk, who)
    User.objects.filter(pk=deactivated.pk).update(is_active=False)
    ask()
    assert (Delivery.objects.count(), outbox.claim(8, Counter()), Delivery.objects.count()) == (1, [], 0)

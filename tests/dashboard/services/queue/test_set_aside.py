"""A scheduled run's card, from the end of its worker's lease to the end of the run."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agentcore.errors import Superseded
from agentcore.events import StateChanged
from agentcore.security.gate.cards import ActionCard, Question, RequestCard
from agentcore.security.gate.digests import NOT_COMPARABLE
from agentcore.skills.host import Options
from dashboard.access import person
from dashboard.models import Approval, Delivery, Placement, Session, SkillRun, Webhook
from dashboard.models.fields import new_id
from dashboard.services.queue import lasting_cards, leases, placement, set_aside
from dashboard.services.records import log
from dashboard.services.sessions import lifecycle, retention
from dashboard.services.skills import jobs, runs, set_aside_runs, versions
from dashboard.services.team import owners, people
from tests.dashboard.conftest import answer
from tests.dashboard.services.skills.test_skills import SKILL

REQUEST = RequestCard(site="shop.example", method="POST", url="https://shop.example/orders", fields=[])
QUESTION = Question(
    reason="It sends a write.", action=ActionCard(tool="click", summary="<b>Order"), request=REQUEST, requests=[REQUEST]
)


class Run:
    """Does in the database what a worker would."""

    def __init__(self, who):
        self.id = lifecycle.create(who, lifecycle.Options(), own_profile=False).pk
        self.go_on()

    @property
    def row(self):
        return Session.objects.get(pk=self.id)

    @property
    def instructions(self):
        return list(self.row.instructions.values_list("kind", flat=True))

    def enter(self, state, code=""):
        log.append(self.id, StateChanged(state=state, code=code).model_dump())

    def go_on(self, code=""):
        self.lease = leases.acquire(Placement.objects.create(session_id=self.id).pk, "worker")
        self.row.instructions.all().delete()
        self.enter("running", code)

    def ask(self, *held):
        question = QUESTION.model_copy(update={"digests": list(held)})
        lasting_cards.ask(self.id, self.lease.row.epoch, approval_id := new_id(), question)
        return Approval.objects.get(pk=approval_id)

    def lose_worker(self):
        leases.release(self.lease.placement_id, None, "The worker died.")

    def set_aside(self, *held):
        card = self.ask(*held)
        self.lose_worker()
        return card

    def approve_late(self, who, *held):
        card = self.set_aside(*held)
        answer(card.pk, who)
        self.go_on("approved")
        return card

    def spend(self, *held):
        return lasting_cards.spend(self.id, self.lease.row.epoch, list(held))


def status(card):
    card.refresh_from_db()
    return card.status


@pytest.fixture
def run(who):
    return Run(who)


def test_the_card_outlasts_workers_and_restarts_and_is_announced_once(run, admin_client):
    Webhook.objects.create(url="https://hooks.example", secret="whsec_")
    card = run.set_aside("order")
    leases.recover()
    watching = leases.acquire(Placement.objects.create(session_id=run.id).pk, "worker")
    leases.release(watching.placement_id, "worker")
    row = run.row
    assert (status(card), row.status, row.pending_approvals, run.instructions) == ("pending", "approval", 1, [])
    assert round((card.expires_at - card.created_at) / timedelta(hours=1)) == 24
    assert row.events.filter(data__code="set_aside").count() == Delivery.objects.count() == 1
    assert "POST https://shop.example/orders). Nothing of that was sent." in row.reason
    assert card.pk in admin_client.get("/approvals").text
    page = admin_client.get(f"/sessions/{run.id}").text
    assert ("Set aside" in page, 'id="resume"' in page, "<b>Order" in page) == (True, False, False)


@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_an_answer_that_the_worker_did_not_live_to_see_resumes_the_run(run, who, decision):
    card = run.ask("order")
    answer(card.pk, who, decision)
    assert run.instructions == []
    run.lose_worker()
    assert (run.instructions, status(card) == "void") == (["answer"], False)


def test_a_late_yes_covers_each_of_its_calls_once_and_for_one_worker(run, who):
    card = run.approve_late(who, "order", "order", "note", NOT_COMPARABLE)
    assert "order" not in card.digests
    assert "digests" not in card.question
    with pytest.raises(Superseded):
        lasting_cards.spend(run.id, run.lease.row.epoch - 1, ["order"])
    tries = [["other"], ["order", "other"], [NOT_COMPARABLE], [], ["order", "note"], ["note"], ["order"], ["order"]]
    assert [bool(run.spend(*held)) for held in tries] == [False, False, False, False, True, False, True, False]
    assert not Run(who).spend("order")


def test_a_late_yes_outlasts_another_card_but_not_a_yes_in_its_place(run, who):
    first = run.approve_late(who, "four")
    denied = run.set_aside("forty")
    answer(denied.pk, who, "deny")
    run.go_on("denied")
    assert (denied.card.differs_from, lasting_cards.has_late_yes(run.id, ["four"])) == (first.pk, True)
    answer(run.ask("five").pk, who)
    assert (status(first), run.spend("four")) == ("void", None)


@pytest.mark.parametrize("ending", ["completed", "failed", "stopped", "closed", "message"])
def test_an_unused_yes_becomes_void(run, who, ending):
    card = run.approve_late(who, "order")
    if ending == "message":
        log.append(run.id, {"type": "message", "text": "Wait.", "author": "Ann", "starts_task": False})
    else:
        run.enter(ending)
    assert (status(card), card.digests, run.spend("order")) == ("void", None, None)


def test_a_run_that_loses_its_worker_before_it_uses_the_yes_tries_again_but_not_for_ever(run, who):
    card = run.approve_late(who, "order")
    for _ in range(2):
        run.lose_worker()
        assert run.instructions == ["answer"]
        run.go_on("approved")
    run.lose_worker()
    assert (run.row.state, run.instructions, status(card)) == ("interrupted", [], "void")


def test_a_yes_that_was_spent_before_a_kill_is_not_used_again(run, who):
    run.approve_late(who, "order")
    assert run.spend("order")
    run.lose_worker()
    assert (run.row.state, run.instructions) == ("interrupted", [])
    run.go_on()
    assert not run.spend("order")


def test_expiry_ends_the_run_without_a_worker(run):
    card = run.set_aside("order")
    set_aside.expire_due(timezone.now() + timedelta(hours=23))
    assert status(card) == "pending"
    set_aside.expire_due(timezone.now() + timedelta(hours=25))
    placement.request_for_all()
    assert (status(card), run.row.status, run.row.reason) == ("expired", "failed", set_aside.EXPIRED)
    assert (run.instructions, Placement.objects.count()) == ([], 0)


@pytest.mark.parametrize("is_approved", [False, True])
def test_removing_the_owner_stops_the_run(member, who, is_approved):
    owner = member("operator")
    run = Run(person(owner))
    card = run.set_aside("order")
    assert owners.obstacle(run.id) == ""
    if is_approved:
        answer(card.pk, who)
    people.remove(owner.pk, who)
    placement.request_for_all()
    assert (status(card), run.row.status, run.instructions) == ("void" if is_approved else "denied", "stopped", [])
    assert "may no longer" in owners.obstacle(run.id)


def test_the_session_can_be_deleted_while_its_card_waits(run, who):
    run.set_aside("order")
    retention.delete_session(run.id, who)
    assert Session.objects.count() == Approval.objects.count() == 0


def test_a_card_that_is_open_when_its_run_ends_is_an_ordinary_one(run):
    card = run.ask("autosave")
    run.enter("completed")
    assert (status(card), card.expires_at - card.created_at) == ("pending", timedelta(minutes=15))
    run.lose_worker()
    assert (status(card), run.row.status) == ("withdrawn", "completed")


def test_a_late_no_stops_the_skills_run_with_the_note(who):
    versions.edit("buy", SKILL, who, None)
    versions.release("buy", 1, who)
    run = Run(who)
    run.enter("idle")
    job_id = jobs.start("buy", run.id, who, {}, Options()).job_id
    run.enter("running")
    runs.take_next(job_id, run.lease.row.epoch)
    run.set_aside("order")
    assert SkillRun.objects.get().state == "queued"
    taken, (ended,) = set_aside_runs.take_up(run.id, "Ann denied it.", abandon=False)
    assert (taken, ended.state, ended.error) == (job_id, "stopped", "Step 1: Ann denied it.")

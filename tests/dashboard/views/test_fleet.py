from agentcore import events
from dashboard.models import Instruction, Placement
from dashboard.services import approvals
from dashboard.services.notifications import attention
from dashboard.services.records import log
from dashboard.services.sessions import lifecycle
from dashboard.services.team import policy_limits
from tests.dashboard.conftest import answer


def start(who, title, **columns):
    return lifecycle.create(who, lifecycle.Options(), own_profile=False, title=title, **columns)


def test_a_tile_has_task_step_cost_and_state_and_the_urgent_come_first(admin_client, who, session, ask):
    for state in ("completed", "queued", "running", "waiting", "closed"):
        start(who, state, state=state)
    usage = events.Usage(input_tokens=900)
    log.append(session.pk, events.Message(text="Order a lamp", author="admin").model_dump())
    log.append(session.pk, events.Step(step=7, source="agent", cost=0.25, usage=usage).model_dump())
    ask()
    response = admin_client.get("/tiles")
    shown = [each.title for each in response.context["sessions"]]
    assert shown == ["Order a lamp", "waiting", "running", "queued", "completed"]
    assert all(text in response.text for text in ("7 steps · $0.25", "Needs approval"))


def test_the_task_box_is_filled_from_the_address_and_starts_nothing(admin_client):
    assert "&lt;/textarea&gt;Go</textarea>" in admin_client.get("/", {"task": "</textarea>Go"}).text
    assert not Instruction.objects.exists()


def test_the_fleet_offers_only_what_the_role_may_use(who, member, client_of):
    policy_limits.limit_role("operator", "strict", who)
    assert list(client_of(member("operator")).get("/").context["policies"]) == ["strict", "read-only"]
    assert "<textarea" not in client_of(member("viewer")).get("/").text


def test_stop_all_reaches_whatever_is_at_work_whoever_started_it(who, session, ask, member, client_of):
    approval = ask()
    at_work = [session, *(start(who, state, state=state) for state in ("running", "paused", "waiting", "queued"))]
    commanded, starting, done, idle, _untouched = (start(who, title) for title in "abcde")
    for each, batches in ((commanded, 1), (idle, 0)):
        log.append(each.pk, events.Step(step=1, source="command").model_dump())
        Placement.objects.create(session=each, worker="w1", batches=batches)
    log.append(done.pk, events.StateChanged(state="completed").model_dump())
    lifecycle.instruct(starting.pk, who, "message")
    assert "7 sessions" in client_of(member("operator")).post("/stop-all")["HX-Trigger"]
    assert {each.session for each in Instruction.objects.filter(kind="stop")} == {*at_work, commanded, starting}
    assert approvals.decision_on(approval.pk).status == "denied"


def test_attention_counts_approvals_and_lists_questions_too(who, ask):
    start(who, "Book a train", state="waiting", reason="Which day?")
    start(who, "Busy", state="running")
    ask("Pay")
    answer(ask("Decided").pk, who)
    summary = attention.summary()
    assert (summary["approvals"], [each["text"] for each in summary["items"]]) == (1, ["Pay", "Which day?"])


def test_attention_tells_an_owner_once_of_each_ending(who, session):
    def endings_after(*happenings):
        for event in happenings:
            log.append(session.pk, event.model_dump())
        return attention.summary()["items"]

    (first,) = endings_after(events.Result(output="Ordered."), events.StateChanged(state="completed"))
    assert (first["text"], first["only_for"]) == ("Completed: Ordered.", who.key)
    assert endings_after(events.Step(step=1, source="command"))[0]["id"] == first["id"]
    assert endings_after(events.StateChanged(state="failed", reason="No model."))[0]["id"] != first["id"]

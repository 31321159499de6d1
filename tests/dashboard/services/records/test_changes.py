"""The card as it is drawn, a session's changes, and what an interruption says of them."""

import csv
import io

import pytest

from agentcore.events import ActionStarted, Change, Message, StateChanged, Step, WriteAnswered, WriteReleased
from agentcore.security.gate.cards import ActionCard, Question, RequestCard, ShownField
from dashboard.cli.card import card_lines, plain_text
from dashboard.models import Approval, AuditEntry, Session
from dashboard.models.fields import new_id
from dashboard.presenters import documents, timeline
from dashboard.presenters.whole_trace import WholeTrace
from dashboard.services import approvals
from dashboard.services.queue import interruptions
from dashboard.services.records import changes, log, search

LIMIT = Change(label="Credit limit", before="100", after="=250")
WIKI = "Lorries report to the gate. " * 260


@pytest.fixture
def append(session):
    def append(*events):
        for event in events:
            log.append(session.pk, event.model_dump())
        session.refresh_from_db()

    append(Message(text="Go", author="ann", starts_task=True), StateChanged(state="running"))
    return append


def write(name, step=1, **more):
    url = f"https://crm.example/{name}"
    return WriteReleased(
        method="POST", url=url, released_by="ann", write_id=name, step=step, action="Click Save", **more
    )


def show(session, **parts):
    question = Question(reason="Why", action=ActionCard(tool="click", summary="Click Save"), **parts)
    approvals.ask(session.pk, session.epoch, approval_id := new_id(), question, 60)
    return Approval.objects.get(pk=approval_id)


def test_a_card_leads_with_a_change_however_far_down_and_opens_whole(session, admin_client):
    before = f"{WIKI}Call extension 221 <b>now</b>."
    after = before.replace("221", "212")
    order = {"lines": [{"sku": "LAMP", "discount": "10"}], "meta": '{"gift": true}', "text": after}
    request = RequestCard(
        site="a", method="POST", url="https://a/b", fields=[ShownField(name="a", value="b")], document=order
    )
    approval = show(
        session, changes=[Change(label="Text", before=before, after=after)], request=request, requests=[request]
    )

    card = admin_client.get("/approvals").text
    assert "<del><bdi>221</bdi></del><ins><bdi>212</bdi></ins>" in card
    assert "<dt>sku</dt><dd><bdi>LAMP</bdi></dd></div><div><dt>discount</dt>" in card
    assert ("<dt>gift</dt>" in card, "<b>now" in card, WIKI in card) == (True, False, False)
    assert f'<a href="/approvals/{approval.pk}/card">5,810 more characters' in card
    assert admin_client.get(f"/approvals/{approval.pk}/card").text.count(WIKI) == 3
    assert any("[221 → 212]" in line for line in card_lines(documents.approval(approval)))


def test_a_question_is_markdown_in_the_inbox_and_plain_in_the_terminal(append, admin_client):
    question = "Which **one**?\n\n1. The [lamp](https://a.example)\n2. The desk"
    append(StateChanged(state="waiting", reason=question))
    assert "<strong>one</strong>" in admin_client.get("/approvals").text
    assert plain_text(question) == "Which one?\n\n1. The lamp (https://a.example)\n2. The desk"


def test_a_card_says_when_its_task_has_sent_the_same(session, append):
    append(write("a", fingerprints=["x"]), WriteAnswered(write_id="a", status=201))
    append(write("b", fingerprints=["y"]), WriteAnswered(write_id="b", sent=False))
    assert show(session, fingerprints=["x"]).card.repeats.fate == "The site answered 201."
    assert not show(session, fingerprints=["y"]).card.repeats
    append(Message(text="Again", author="ann", starts_task=True))
    assert not show(session, fingerprints=["x"]).card.repeats


def test_changes_are_listed_exported_and_found(session, append, admin_client):
    append(write("a", changes=[LIMIT]), WriteAnswered(write_id="a", status=200), Step(step=1, source="agent"))
    append(write("late"), WriteAnswered(write_id="late", failure="Failed"), Step(step=2, source="agent"))
    append(write("c", 2), WriteAnswered(write_id="c", sent=False), StateChanged(state="completed"))

    listed = [(each.step, each.outcome, each.status) for each in changes.writes(session.pk)]
    assert listed == [(1, "answered", 200), (1, "unknown", None), (2, "not sent", None)]
    assert [len(step["gate"]) for step in WholeTrace(session).document()["steps"]] == [2, 1]
    assert (
        admin_client.get(f"/sessions/{session.pk}/trace/1", headers={"HX-Request": "true"}).text.count("Released by")
        == 2
    )
    assert AuditEntry.objects.get(write_id="late").answer.startswith("Unknown")
    pages = [admin_client.get(f"/sessions/{session.pk}/{name}").text for name in ("trace", "trace.html")]
    for html in (*pages, timeline.fragment(session.events.latest("seq"), session)):
        assert all(words in html for words in ("Credit limit", "=250", "Allowed by ann", "may or may not"))
    rows = list(csv.reader(io.StringIO(admin_client.get(f"/sessions/{session.pk}/changes.csv").text)))
    assert rows[1][1:] == [
        "1",
        "Click Save",
        "Credit limit",
        "100",
        "'=250",
        "POST",
        "https://crm.example/a",
        "ann",
        "answered",
        "200",
    ]
    for filters, found in (({"had": "change", "q": "credit 250"}, 1), ({"q": "251"}, 0)):
        assert search.matching(Session.objects.all(), search.Filters(**filters)).count() == found


def test_an_interruption_tells_of_each_write_and_gives_its_step_a_place(session, append):
    append(ActionStarted(step=1, source="agent", tool="click", summary="Click Save"))
    append(write("a", changes=[LIMIT]), WriteAnswered(write_id="a", status=200), write("b"))
    interruptions.record(session, "The server stopped.", 0)
    session.refresh_from_db()

    assert "POST https://crm.example/a (Credit limit: =250). The site answered 200." in session.reason
    assert "POST https://crm.example/b. No answer came" in session.reason
    assert "not sent" not in session.reason
    [step] = WholeTrace(session).document()["steps"]
    assert (step["summary"], step["cut_short"], len(step["gate"])) == ("Click Save", True, 2)

"""The screens of allowances."""

import pytest

from agentcore.events import StateChanged, WriteReleased
from agentcore.security.gate.allowances.drafts import Draft, DraftField
from agentcore.security.gate.allowances.lines import Limit
from agentcore.security.gate.allowances.matching import Outside
from agentcore.security.gate.allowances.rows import RowsOffer
from agentcore.security.gate.allowances.ties import RowLine, Tie
from agentcore.security.gate.cards import ActionCard, Question
from agentcore.security.gate.rules import Rule
from dashboard.cli.card import card_lines
from dashboard.models import Allowance, Approval, AuditEntry, Session
from dashboard.models.fields import new_id
from dashboard.presenters import timeline
from dashboard.services import approvals
from dashboard.services.allowances import grants, spending
from dashboard.services.records import log
from tests.dashboard.conftest import answer

HOSTILE = "<img src=x onerror=alert(1)>"
FORM = {"approves": "1", "count": "19", "period": "day", "lasts": "2", "unit": "hours"}
RANGE = {"0.0.kind": "range", "0.0.min": "1", "0.0.max": "10"}


def draft(quantity="4", *more):
    def field(name, label, value, changed):
        return DraftField(name=name, label=label, value=value, changed=changed, limit=Limit(equals=value))

    fields = [field("quantity", "Quantity", quantity, True), field("n", "Note", "Soon", True)]
    fields += [field("sku", HOSTILE, HOSTILE, False), *more]
    url = "https://shop.example/orders/"
    return Draft(method="POST", url=url + "7", url_for_any_id=url + "*", fields=fields)


def question(**more):
    return Question(
        **{"reason": "Why.", "action": ActionCard(tool="click", summary="Order"), "drafts": [draft()]} | more
    )


@pytest.fixture
def client(admin_user, client_of):
    return client_of(admin_user)


@pytest.fixture
def card(session):
    """Shows a card, and gives its address."""

    def card(**more):
        approvals.ask(session.pk, session.epoch, approval_id := new_id(), question(**more), 60)
        return f"/approvals/{approval_id}"

    return card


def test_the_form_grants_what_its_sentence_says(client, card, session):
    form = FORM | RANGE | {"0.1.kind": "list", "0.1.list": "Soon\r\n\r\n Later ", "0.1.empty": "on", "note": "Go on"}
    form |= {"0.total_of": "0.0", "0.total": "99,5", "0.any_id": "on"}
    path = card()
    said = client.post(f"{path}/allowance/preview", form).text
    assert "for 2 hours, in this session:" in said
    assert (
        "Up to 19 more POST requests a day to shop.example/orders/*, if Quantity is 1 to 10, Note is one of “Soon”, "
        "“Later” or empty, and 1 other field is fixed. Quantity may add up to 99.5 a day."
    ) in said
    assert not Allowance.objects.exists()

    assert "with an allowance" in client.post(f"{path}/allowance/grant", form).text
    allowance, approval = Allowance.objects.get(), Approval.objects.get()
    assert (approval.status, approval.note, allowance.only_in, allowance.title) == (
        "approved",
        "Go on",
        session,
        "Order",
    )
    assert round((allowance.expires_at - allowance.created_at).total_seconds() / 60) == 120
    (line,) = allowance.content
    assert (line["max_count"], line["total"], allowance.period) == (19, {"field": "quantity", "max": 99.5}, "day")
    limits = {"quantity": {"min": 1, "max": 10}, "n": {"one_of": ["Soon", "Later", ""]}, "sku": {"equals": HOSTILE}}
    assert line["fields"] == limits


def test_an_error_names_the_label_and_decides_nothing(client, card):
    hidden = DraftField(name="pin", label="PIN", value="••••", changed=True, masked=True)
    path, good = card(drafts=[draft("4", hidden)]), FORM | RANGE | {"0.3.kind": "any"}
    for wrong, cause in [
        ({"count": "0"}, "How many: must be a whole number"),
        ({"count": "²"}, "How many: must be a whole number"),
        ({"0.0.max": "1e1"}, "Quantity, To: must be a plain number"),
        ({"0.0.max": "1,000"}, "Quantity, To: must be a plain number"),
        ({"0.0.min": "11"}, "Quantity: From cannot be above To"),
        ({"0.0.min": "", "0.0.max": ""}, "Quantity: fill in"),
        ({"0.1.kind": "list"}, "Note, Values: cannot be empty"),
        ({"0.1.kind": "length", "0.1.length": "-1"}, "Note, Most characters: must be"),
        ({"0.3.kind": "fixed"}, "PIN: choose"),
        ({"0.3.kind": "list", "0.3.list": "1234"}, "PIN: choose"),
        ({"0.total": "5"}, "Total of: choose"),
        ({"0.total": "-5", "0.total_of": "0.0"}, "Total, At most: cannot be negative"),
        ({"period": "year"}, "Counted: "),
        ({"lasts": "99999", "unit": "days"}, "For how long: must be"),
        ({"title": "x" * 201}, "Name of the allowance: "),
    ]:
        refused = client.post(f"{path}/allowance/grant", good | wrong)
        assert (refused.status_code in (400, 413), refused.text[: len(cause)]) == (True, cause)
        assert cause in client.post(f"{path}/allowance/preview", good | wrong).text
    assert (Approval.objects.get().status, Allowance.objects.count()) == ("pending", 0)


def test_it_is_offered_only_where_it_can_hold(client, card):
    assert "Allow more like this" in client.get(f"{card()}/card").text
    without = card(drafts=[])
    assert "Allow more like this" not in client.get(f"{without}/card").text
    assert client.post(f"{without}/allowance/grant", FORM).status_code == 409


def test_a_card_that_was_denied_meanwhile_grants_nothing(client, card, who):
    path = card()
    answer(Approval.objects.get().pk, who, "deny")
    refused = client.post(f"{path}/allowance/grant", FORM | {"keep": "on"})
    assert (refused.status_code, Allowance.objects.count()) == (409, 0)


def test_a_kept_allowance_stays_in_its_session_and_is_offered_for_new_tasks(client, card, session):
    path, form = card(), FORM | {"keep": "on", "title": "Restock"}
    assert "in this session and in the new tasks" in client.post(f"{path}/allowance/preview", form).text
    client.post(f"{path}/allowance/grant", form)
    assert [(each.title, each.lapse) for each in spending.for_session(session.pk, None)] == [("Restock", None)]
    assert AuditEntry.objects.filter(summary__startswith="Kept the allowance “Restock”").exists()
    assert "Allowance: Restock" in client.get(f"/sessions/{session.pk}").text
    chosen = {"allowance": Allowance.objects.get().pk}
    assert " selected>Restock</option>" in client.get("/", chosen).text
    assert "19 left today" in client.get("/allowances/summary", chosen).text
    assert "would limit nothing" in client.get("/allowances/summary", chosen | {"policy": "open"}).text


def test_only_its_grantor_keeps_one_and_it_then_leaves_the_session_of_another(client, card, session, member, client_of):
    other = client_of(member("operator"))
    other.post(f"{card()}/allowance/grant", FORM)
    keep = f"/allowances/{Allowance.objects.get().pk}/keep"
    assert "no longer hold in its session" in other.get("/allowances").text
    assert [each.post(keep).status_code for each in (client, other, other)] == [403, 200, 409]
    assert spending.for_session(session.pk, None) == []


def test_an_approved_card_gives_one_for_later_runs(client, card, who, session):
    path = card()
    answer(Approval.objects.get().pk, who)
    assert "Grant the allowance" in client.get(f"{path}/allowance").text
    page = client.post(f"{path}/allowance/grant", FORM | {"approves": ""})["HX-Redirect"]
    allowance = Allowance.objects.get(only_in=None)
    assert f"/schedules/new?allowance={allowance.pk}&amp;session={session.pk}" in client.get(page).text


def test_the_list_shows_use_and_shares_and_revokes(client, who, member, client_of):
    line = draft().line(20, {"quantity": Limit(min=1, max=10)}, {"field": "quantity", "max": 100})
    allowance = grants.grant(grants.Terms(title="Restock", lines=[line]), who)
    allowance.uses.create(period="", line=0, count=3, amount="12.5")
    schedule = {"every": "day", "at": "07:00", "timezone": "UTC", "title": "Mornings", "message": "Go"}
    client.post("/schedules/new", schedule | {"allowance": allowance.pk})
    other, viewer = client_of(member("operator")), client_of(member("viewer"))
    shown = viewer.get("/allowances").text
    for words in ("Granted by admin", "1 to 10", "3 used, 17 left", "12.5 used, 87.5 left", ">Mornings</a>"):
        assert words in shown
    assert "Revoke" not in shown
    assert "Restock" not in other.get("/").text
    assert other.post(f"/allowances/{allowance.pk}/share", {"with": "everyone"}).status_code == 403
    client.post(f"/allowances/{allowance.pk}/share", {"with": "everyone"})
    assert "Restock" in other.get("/").text

    other.post(f"/allowances/{allowance.pk}/revoke")
    assert "Restock" not in client.get("/allowances").text + client.get("/").text
    assert "revoked by an-operator" in client.get("/allowances?ended=1").text


def test_text_from_a_page_stays_text(client, card):
    path, form = card(), FORM | {"title": HOSTILE, "keep": "on", "0.2.kind": "list", "0.2.list": HOSTILE}
    pages = [client.get(f"{path}/allowance"), client.post(f"{path}/allowance/preview", form)]
    client.post(f"{path}/allowance/grant", form)
    pages += map(client.get, ("/", "/allowances", f"/allowances/summary?allowance={Allowance.objects.get().pk}"))
    for page in pages:
        assert "&lt;img src=x" in page.text
        assert "<img src=x" not in page.text


def test_a_card_names_the_limit_also_in_the_terminal(client, card):
    one_to_ten = {"code": "value", "limit": Limit(min=1, max=10)}
    for sent, missed, words in [
        ("11", one_to_ten, "Quantity 11 is above 10, the limit of “Restock”."),
        ("0", one_to_ten, "Quantity 0 is below 1, the limit of “Restock”."),
        ("1e1", one_to_ten, "Quantity is “1e1”, and “Restock” allows only a plain number, 1 to 10."),
        ("8", {"code": "total", "most": 15, "used": 8}, "Quantity 8 would bring the total to 16, above 15,"),
        ("8", {"code": "revoked"}, "“Restock”: it was revoked"),
    ]:
        outside = Outside(allowance_id="a", title="Restock", line=0, field="quantity", label="Quantity", **missed)
        asked = {"outside": outside, "drafts": [draft(sent)], "reason": f"Why. {outside}"}
        printed = "\n".join(card_lines(question(**asked).model_dump(mode="json")))
        for shown in (printed, client.get(f"{card(**asked)}/card").text):
            assert words in shown
            assert shown.count("Restock") == 1


def test_a_row_jobs_card_offers_all_its_rows(client, session):
    line = draft().line(1, {"quantity": Limit(equals="{{row:amount}}"), "n": Limit(equals="For {{row:name}}")})
    ties = {"state": Tie(label="Status", entered={2: "{{row:status}}"}), "version": Tie()}
    rule = Rule(origin="https://shop.example", method="POST", path="/confirm", operation="")
    later = RowLine(method="POST", url="https://shop.example/confirm", max_count=1, step=6, recorded=rule)
    asked = question(
        rows=RowsOffer(row_id="a", lines=[RowLine(**dict(line), ties=ties, unconfirmed=["name"]), later], count=1200)
    ).model_dump(mode="json")
    approval = session.approvals.create(question=asked, expires_at=session.created_at)
    shown = client.get(f"/approvals/{approval.pk}/card").text
    for words in ('value="approve:rows">Approve all 1,200 rows', ">the row’s amount<", "“For ‹the row’s name›”"):
        assert words in shown
    for words in (
        ">the row’s status<",
        "1 field as each row’s page has it",
        "May differ in each row, as its page has it: <bdi>version<",
        "does not name the row’s name",
        "step 7, unseen: POST shop.example/confirm",
    ):
        assert words in shown


def test_the_demo_offers_one_allowance_however_often_it_is_pressed(client, card, who, session):
    offer, accept = (f"/sessions/{session.pk}/demo-offer{end}" for end in ("", "/accept"))
    card()
    Session.objects.update(scripted=True)
    assert (client.get(offer).text, client.post(accept).status_code) == ("", 409)
    answer(Approval.objects.get().pk, who)
    log.append(session.pk, WriteReleased(method="POST", url="/orders", released_by="admin").model_dump())
    log.append(session.pk, StateChanged(state="completed").model_dump())
    assert offer in timeline.events_after(session.pk, 0, 100, html=True)[-1]["html"]
    assert "Quantity is 1 to 3" in client.get(offer).text
    (form,) = {client.post(accept)["HX-Redirect"] for _ in range(2)}
    assert f'value="{Allowance.objects.get().pk}" selected' in client.get(form).text

"""Which requests of a job's later rows the first row's yes covers."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from agentcore.browser.reading.form_state import FormState, Held, PageField
from agentcore.security.gate.allowances.fleeting import is_fleeting
from agentcore.security.gate.allowances.matching import Charge, fit
from agentcore.security.gate.allowances.reading import Surroundings, read
from agentcore.security.gate.allowances.rows import filled_in, line_for_rows, lines_for_later, slot
from agentcore.security.gate.allowances.spellings import is_respelt
from agentcore.security.gate.allowances.trail import RowStep, Trail
from agentcore.security.gate.rules import Rule
from tests.support.allowances import SHOP, held, request


@pytest.mark.parametrize(
    ("given", "spelt", "habit", "is_same"),
    [
        (" a\nb ", "a\r\nb", "", True),
        ("ab", "Ab", "", False),
        ("1200.5", "1,200.50", "", True),
        ("1200.5", "1.200,50 €", "", True),
        ("12.5", "125", "punctuated", False),
        ("1,5", "15", "", False),
        ("1500", "1.500", "", False),
        ("1500", "1.500", "decimal_comma", True),
        ("1.5", "1.500", "decimal_comma", False),
        ("5", "-5", "", False),
        ("007", "7", "", False),
        ("2026-03-04", "04.03.2026", "day_first", True),
        ("2026-03-04", "03/04/2026", "day_first", False),
        ("2026-03-04", "Mar 4, 2026", "", True),
        ("2026-03-04", "2026-03-04T00:00:00.000Z", "", True),
        ("2026-03-04", "2026-03-03T23:00:00.000Z", "", False),
        ("2026-03-04", "2026-04-03", "", False),
        ("03/04/2026", "04/03/2026", "", False),
        ("14:30", "2:30 PM", "", True),
        ("5551234567", "(555) 123-4567", "", False),
        ("5551234567", "(555) 123-4567", "punctuated", True),
    ],
)
def test_a_value_may_be_respelt_and_not_changed(given, spelt, habit, is_same):
    assert is_respelt(given, spelt, habit) == is_same


def text(name, value, kind="text"):
    return PageField(name=name, label=name.title(), kind=kind, held=(Held(value=value, label=value),))


def hidden(name, value):
    return text(name, value, "hidden")


def option(name, value, label):
    return PageField(name=name, kind="list", held=(Held(value=value, label=label),))


def box(name, is_on):
    on = (Held(value="on", label="checked"),)
    return PageField(name=name, kind="box", held=on if is_on else (), offered=on)


@dataclass
class Row:
    """A row whose skill opens a page, enters each column into the field of its name, and saves."""

    values: dict
    fields: list
    path: str = "/orders"
    led_by: tuple = ()
    came_with: dict = field(default_factory=dict)  # the fields that the page has changed since, by name
    meddling: str = ""

    def page(self, step=9):
        trail = Trail("r", self.values, [], 0)
        trail.begin_step(RowStep(0, chooses_by=frozenset(self.led_by)))
        fields = [each.model_copy(update={"serial": at}) for at, each in enumerate(self.fields, 1)]
        state = FormState(address=SHOP + self.path, fields=fields)
        first = [self.came_with.get(each.name, each).model_copy(update={"serial": each.serial}) for each in fields]
        trail.see("document", FormState(address=state.address, fields=first), None)
        for at, (column, value) in enumerate(self.values.items(), 1):
            if aimed := [each for each in fields if each.name.endswith(column) and column not in self.led_by]:
                trail.begin_step(RowStep(at, slot(column), (value,), enters=frozenset({column})))
                trail.see("document", state, SimpleNamespace(serial=aimed[-1].serial, href="", form=None))
        if self.meddling:
            trail.note_action(is_own=self.meddling == "takeover", takeovers=int(self.meddling == "takeover"))
            trail.see("other" if self.meddling == "elsewhere" else "document", state, None)
        trail.begin_step(RowStep(step))
        return trail.see("document", state, None)

    def sends(self, body=None, path=None, step=9, more=(), **changed):
        pairs = [(each.name, changed.get(each.name, value)) for each in self.fields for value in each.values]
        form = urlencode([(name, value.replace("\n", "\r\n")) for name, value in [*pairs, *more] if value is not None])
        return read(request(form if body is None else body, path or self.path), Surroundings(page=self.page(step)))


def line_of(sent):
    return line_for_rows(sent, sent.page.values, lambda each: each.value, str)


def verdict(line, sent, row_id="r"):
    found = fit([replace(held(filled_in(line, sent.page.values)), row_id=row_id)], sent, None, {})
    return "covered" if isinstance(found, Charge) else found.outside.code if found else "address"


def order(number, status, due, note, *, version="1", rush=False, lines=1, shows=None, **more):
    """The form of an existing record: a list, a reformatted date, a text, a box and a formset."""
    ids = {"Open": "1", "Paid": "2", "Lost": "3"}
    formset = [hidden(f"line-{at}-id", f"{number}{at}") for at in range(lines)]
    fields = {
        "id": hidden("id", number),
        "version": hidden("version", version),
        "owner": text("owner", f"Owner of {number}"),
        "status": option("status", ids[status], status),
        "due": text("due", ".".join(reversed(due.split("-")))),
        "note": text("note", note.strip()),
        "rush": box("rush", rush),
    } | (shows or {})
    values = {"order": number, "status": status, "due": due, "note": note}
    return Row(values, [*fields.values(), *formset], f"/orders/{number}", ("order",), **more)


def second(**changes):
    return order("8", "Lost", "2026-05-06", " Two\nlines ", **{"version": "7", "rush": True, "lines": 3} | changes)


FIRST = order("1", "Open", "2026-03-31", "One")


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (second().sends(), "covered"),
        (second(lines=0, rush=False).sends(), "covered"),
        # The request is not what the page shows.
        (second().sends(status="1"), "page"),
        (second().sends(note="One"), "value"),
        (second().sends(due="05.06.2026"), "page"),
        (second().sends(owner="Nobody"), "page"),
        (second().sends(**{"line-2-id": "10"}), "page"),
        (second(rush=False).sends(more=[("rush", "on")]), "page"),
        (second().sends(more=[("status", "3")]), "page"),
        (second().sends(more=[("admin", "1")]), "unlisted"),
        # The page does not show the row's value.
        (second(shows={"status": option("status", "1", "Open")}).sends(), "page"),
        (second(shows={"due": text("due", "31.03.2026")}).sends(), "page"),
        (second(shows={"due": text("due", "05.06.2026")}).sends(), "page"),
        (second(shows={"note": text("note", "Two")}).sends(), "value"),
        (second(shows={"owner": text("owner", "Eve").model_copy(update={"edited": True})}).sends(), "page"),
        (second(shows={"admin": hidden("admin", "1")}).sends(), "unlisted"),
        # It is another record, or may be.
        (second().sends(path="/orders/1"), "address"),
        (second(shows={"id": hidden("id", "1")}).sends(), "record"),
        (second(meddling="repair").sends(), "course"),
        (second(meddling="elsewhere").sends(), "course"),
        (second(meddling="takeover").sends(), "course"),
    ],
)
def test_a_later_row_of_existing_records(sent, expected):
    assert verdict(line_of(FIRST.sends()), sent) == expected


def test_a_page_vouches_only_for_its_own_row_and_only_if_the_skill_reached_it():
    assert verdict(line_of(FIRST.sends()), second().sends(), row_id="the next") == "course"
    assert line_of(replace(FIRST, meddling="repair").sends()) is None


def user(name, number, shown=None):
    fields = [text("login", shown or name), text("town", "Ely")]
    return Row({"user": name, "town": "Ely"}, fields, f"/users/{number}/change", ("user",))


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (user("Carla", 9, "carla").sends(), "covered"),
        (user("carla", 9).sends(path="/users/2/change"), "record"),
        (user("carla", 2, "bert").sends(), "record"),
        (user("carla", 9).sends(path="/users/9/delete"), "address"),
    ],
)
def test_an_id_that_only_the_page_knows(sent, expected):
    assert verdict(line_of(user("bert", 2).sends()), sent) == expected


def blank(name, day="2026-03-31", price="40", key="a1b2c3d4e5f6a7b8c9", copy=None, **more):
    """The same empty form for every row. A date picker copies its day into a hidden field."""
    fields = [
        text("name", name),
        text("day", day),
        hidden("iso", copy or day),
        hidden("price", price),
        hidden("k", key),
    ]
    return Row({"name": name, "day": day}, fields, came_with={"iso": hidden("iso", "")}, **more)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (blank("Lou", "2026-04-01", key="f9e8d7c6b5a4f3e2d1").sends(), "covered"),
        (blank("Lou", price="4000").sends(), "value"),
        (blank("Lou", "2026-04-01", copy="2026-03-31").sends(), "value"),
    ],
)
def test_on_one_page_for_all_rows_only_what_changes_by_itself_may_differ(sent, expected):
    assert verdict(line_of(blank("Kim").sends()), sent) == expected


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        (hidden("lockVersion", "3"), True),
        (hidden("__VIEWSTATE", "dDwtMTA4MzE0MjEwNTs7Pg=="), True),
        (hidden("form_build_id", "form-9c1d2b3a4c5d6e7f"), True),
        (hidden("loaded", "1800000000123"), True),
        (text("joined", "15.01.2027"), True),
        (text("joined_at", "08:00:01"), True),
        (text("pay_on", "2027-03-01"), False),
        (text("account", "1234567890"), False),
        (text("iban", "DE89370400440532013000"), False),
        (hidden("to_id", "3f2a9c1e-7b4d-4e8a-9c1d-2b3a4c5d6e7f"), False),
        (hidden("card_token", "tok_1Nv8x2eZvKYlo2C9"), False),
        (hidden("conversion_rate", "1.1"), False),
    ],
)
def test_what_changes_by_itself(field, expected):
    assert is_fleeting(field, 1_800_000_000) == expected


def test_an_untouched_card_number_cannot_be_fixed_for_all_rows():
    row = Row({"name": "Kim"}, [text("name", "Kim"), text("card_number", "4242424242424242")])
    assert line_of(row.sends()) is None


def found(name, *fields):
    return Row({"user": name}, [hidden("q", name), *fields], led_by=("user",))


def test_a_repeated_search_does_not_name_the_record():
    line = line_of(found("bert", hidden("login", "bert")).sends())
    assert not line.unconfirmed
    assert verdict(line, found("anna", hidden("login", "annabel")).sends()) == "record"
    line = line_of(found("bert", hidden("number", "17")).sends())
    assert (line.record, line.unconfirmed) == ({}, ["user"])


def review(amount, held, *fields):
    return Row({"amount": amount}, [hidden("amount", held), *fields], led_by=("amount",))


@pytest.mark.parametrize(("held", "expected"), [("10.50", "covered"), ("105", "record")])
def test_a_number_from_an_earlier_page_is_compared_as_a_number(held, expected):
    assert verdict(line_of(review("20", "20.00").sends()), review("10.5", held).sends()) == expected


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (review("30", "30.00", hidden("draft", "81")), "covered"),
        (review("30", "3000"), "page"),
        (Row({"status": "Lost"}, [hidden("status", "3")], led_by=("status",)), "covered"),
        (Row({"payee": "Bert"}, [hidden("payee", "Eve")], led_by=("payee",)), "page"),
        (Row({"name": "Kim"}, [text("name", "Kim"), text("note", "")]), "covered"),
        (Row({"name": "Kim"}, [text("name", "Kim"), text("price", "40")]), "unseen"),
    ],
)
def test_an_unseen_write_keeps_to_the_row(row, expected):
    first, sent = FIRST.sends(), row.sends(step=12)
    writes = [(9, Rule.covering(first.call)), (12, Rule.covering(sent.call))]
    [later] = lines_for_later([line_of(first)], [first.call], Trail("r", {}, writes, 0))
    assert verdict(later, sent) == expected


@pytest.mark.parametrize(("meddling", "expected"), [("repair", "covered"), ("elsewhere", "course")])
def test_a_repair_that_stays_on_a_plain_form_is_covered(meddling, expected):
    first, later = Row({"name": "Kim"}, [text("name", "Kim")]), Row({"name": "Lou"}, [text("name", "Lou")])
    assert verdict(line_of(first.sends()), replace(later, meddling=meddling).sends()) == expected


def as_json(row, **changed):
    shown = {each.name: each.values for each in row.fields}
    body = {"orderId": int(row.values["order"]), "statusId": int(shown["status"][0]), "dueOn": row.values["due"]}
    body |= {"owner": shown["owner"][0], "rush": bool(shown["rush"]), "tags": ["a", "b"]}
    return row.sends(body | changed, "/api")


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({}, "covered"),
        ({"orderId": 5}, "record"),
        ({"statusId": 2}, "page"),
        ({"dueOn": "2026-03-31"}, "value"),
        ({"rush": False}, "page"),
        ({"tags": ["a", "c"]}, "page"),
    ],
)
def test_a_script_sends_the_form_under_its_own_names(changed, expected):
    line = line_of(as_json(FIRST))  # whose order, status and version are all 1
    assert verdict(line, as_json(second(), **changed)) == expected


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({}, "covered"),
        ({"step": 11}, "operation"),
        ({"more": [("action", "delete")]}, "operation"),
        ({"more": [("admin", "1")]}, "page"),
        ({"owner": "Nobody"}, "page"),
        ({"path": "/orders/1/confirm"}, "record"),
        ({"path": "/orders/8/refund"}, "address"),
    ],
)
def test_a_write_that_the_skill_sends_after_the_cards(how, expected):
    first = FIRST.sends()
    writes = [(9, Rule.covering(first.call)), (12, Rule.covering(request("a=1", "/orders/6/confirm")))]
    [later] = lines_for_later([line_of(first)], [first.call], Trail("r", {}, writes, 0))
    assert verdict(later, second().sends(**{"path": "/orders/8/confirm", "step": 12} | how)) == expected


def test_a_write_that_a_person_approved_takes_the_place_of_the_rows_own():
    sent, trail = second().sends(), Trail("r", {}, [], 0)
    line = replace(held(filled_in(line_of(FIRST.sends()), sent.page.values)), row_id="r")
    trail.note_approved(sent.call, sent.page)
    assert fit([line.after(trail.approved)], sent, None, {}).outside.code == "row"

"""Lines that are made of a real request: for more like it, and for a job's other rows."""

from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.security.gate.activity import Activity
from agentcore.security.gate.allowances.lines import Limit
from agentcore.security.gate.allowances.matching import Charge, fit
from agentcore.security.gate.allowances.reading import Surroundings, read
from agentcore.security.gate.allowances.rows import RunningRow, filled_in
from agentcore.security.gate.card_maker import CardMaker
from agentcore.security.secrets import Secret, Vault
from tests.support.allowances import SHOP, edit, held, request

KEY = Secret("key", "tide-4471-rope", ["shop.example"])


def cards():
    vault = Vault()
    vault.replace([KEY])
    return CardMaker(vault, Activity())


def reading(body, *edits, path="/orders/7"):
    return read(request(body, path), Surroundings(edits, secrets={KEY.value: KEY.placeholder}))


def covers(line, sent):
    return isinstance(fit([held(line)], sent, None, {}), Charge)


def test_a_draft_fixes_all_that_is_not_widened():
    draft = cards().draft(reading("n=2&sku=2&_token=a", edit("n", "2", "How many")))
    assert [(each.label, each.value, each.changed) for each in draft.fields] == [
        ("How many", "2", True),
        ("sku", "2", False),
    ]
    line = draft.line(5, {"n": Limit(min=1, max=9)})
    assert covers(line, reading("n=9&sku=2&_token=b"))
    assert not covers(line, reading("n=9&sku=3"))
    assert not covers(line, reading("n=2&sku=2", path="/orders/8"))
    assert covers(draft.line(5, any_id=True), reading("n=2&sku=2", path="/orders/8"))


def test_a_draft_holds_no_hidden_value():
    body = f"a={KEY.value}&api_key=pages-own-key&code=typed-word"
    draft = cards().draft(reading(body, edit("a", KEY.value), edit("code", "typed-word", kind="password")))
    assert not any(text in draft.model_dump_json() for text in (KEY.value, "pages-own", "typed-word"))
    with pytest.raises(ValueError, match="Code: its value is hidden"):
        draft.line(1)
    line = draft.line(1, {"code": Limit(any=True)})
    assert covers(line, reading(body))
    assert not covers(line, reading(body.replace(KEY.value, "other")))
    assert not covers(line, reading(body, edit("api_key", "pages-own-key")))


@pytest.mark.parametrize("sent", [reading("a=1&a=2"), reading([{"a": 1}, {"b": 1}]), reading("", path=f"/{KEY.value}")])
def test_there_is_no_draft_of_what_no_line_may_cover(sent):
    assert cards().draft(sent) is None


def for_rows(sent, **values):
    return cards().line_for_rows(sent, RunningRow("r", values))


def ticket(number, text, level, version=1):
    body = {"text": f"Dear {text}!", "level": level, "version": version}
    return reading(body, edit("text", body["text"]), edit("level", level), path=f"/v1/ticket/{number}")


def test_a_rows_values_stand_in_place_of_the_first_rows():
    line = for_rows(ticket(1, "Kim", "1"), ticket="1", name="Kim", level="1")
    assert line.url == f"{SHOP}/v1/ticket/{{{{row:ticket}}}}"
    second = filled_in(line, {"ticket": "8", "name": "Lou", "level": "3"})
    assert covers(second, ticket(8, "Lou", "3"))
    others = [(1, "Lou", "3"), (3, "Lou", "3"), (8, "Kim", "3"), (8, "Lou", "1"), (8, "Lou", "8"), (8, "Lou", "3", 2)]
    assert not any(covers(second, ticket(*each)) for each in others)
    assert not covers(filled_in(line, {"ticket": "*", "name": "Lou", "level": "3"}), ticket(8, "Lou", "3"))


def test_a_rows_password_is_a_slot_and_any_other_hidden_input_prevents_the_offer():
    sent = reading("password=first-word", edit("password", "first-word", kind="password"))
    assert for_rows(sent, word="first-word").fields == {"password": Limit(equals="{{row:word}}")}
    assert for_rows(sent, word="word") is None


ROWS = st.fixed_dictionaries({name: st.text("a1 &*{}\né", max_size=3) for name in ("name", "town")})


@given(ROWS, ROWS, ROWS)
def test_a_row_may_send_its_own_values_and_no_others(first, running, sent):
    def form(row):
        body = urlencode({name: value.replace("\n", "\r\n") for name, value in row.items()} | {"list": "staff"})
        return reading(body, *(edit(name, value) for name, value in row.items() if value))

    line = filled_in(for_rows(form(first), **first), running)
    assert covers(line, form(running))
    assert covers(line, form(sent)) == (sent == running)

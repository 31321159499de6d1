"""Which calls are within a line, and what the policy makes of that. No browser."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.browser.reading.facts import FormField
from agentcore.security.gate.allowances.lines import Line
from agentcore.security.gate.allowances.matching import Charge, fit
from agentcore.security.gate.allowances.reading import Surroundings, read
from agentcore.security.gate.facts import CallFacts
from agentcore.security.gate.permits import Control, Permits, UnboundRule
from agentcore.security.gate.policy import decide
from agentcore.security.gate.protocols.decode import read_message
from agentcore.security.gate.rules import Rule
from agentcore.security.gate.verdicts import Ask, Release
from tests.support.allowances import RESTOCK, SHOP, edit, held, request

ANY = {"any": True}
ORDER = Control(page="/", role="button", name="Order")


def fitted(call, line=None, **around):
    return fit([line or held()], read(call, Surroundings(**around)), ORDER, {})


def outcome(call, line=None, **around):
    found = fitted(call, line, **around)
    return "within" if isinstance(found, Charge) else found and found.outside.code


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (request(), "within"),
        (request({"quantity": 2.5, "note": ""}), "within"),
        (request("quantity=2&note=&csrfmiddlewaretoken=x"), "within"),
        (request("note=", "/orders/7?quantity=2"), "within"),
        (request(path="/orders/delete"), None),
        (request(path="/orders/7/cancel"), None),
        (request(path="/orders/7?rush=1"), "unlisted"),
        (request(path="/orders/7?quantity=2"), "repeated"),
        (request("quantity=2&quantity=2&note="), "repeated"),
        (request("note="), "missing"),
        (request("quantity=2&note=x"), "value"),
        (request({"quantity": [2], "note": ""}), "unlisted"),
        (request({"quantity": 2, "note": "", "csrf": {"rush": 1}}), "unlisted"),
        (request('{"quantity": 2, "quantity": 99, "note": ""}'), "unlisted"),
        (request('{"quantity": 1e1, "note": ""}'), "value"),
        (request('{"quantity": 10.00000000000000001, "note": ""}'), "value"),
        (request('{"quantity": NaN, "note": ""}'), "value"),
        (request([{"quantity": 2}, {"note": ""}]), "batch"),
        (request(partial=True), "unreadable"),
        (request(method="PUT"), "method"),
        (request("quantity=2&note=&_method=delete"), "method"),
        (request(headers={"x-http-method-override": "DELETE"}), "method"),
        (request(method="DELETE", headers={"x-http-method-override": "POST"}), "unreadable"),
        (request(headers={"x-amz-target": "Wipe"}), "operation"),
        *(
            (request(urlencode({"quantity": text, "note": ""})), "value")
            for text in (
                "11",
                "0",
                "-5",
                "1e1",
                "NaN",
                "0x1",
                "\u0665",
                "+5",
                "5\n",
                "1_0",
                "1,0",
                "010",
                "",
                "9" * 5000,
            )
        ),
    ],
)
def test_a_call_is_within_the_line_or_names_what_it_misses(call, expected):
    assert outcome(call) == expected


@pytest.mark.parametrize(
    ("changes", "body", "expected"),
    [
        ({"fields": {"a.b": {"one_of": [1, True]}}}, {"a": {"b": True}}, "within"),
        ({"fields": {"a.b": {"one_of": [1, True]}}}, {"a": {"b": 2}}, "value"),
        ({"fields": {"a[].n": ANY}}, {"a": [{"n": 1}, {"n": 1}]}, "repeated"),
        ({"fields": {"a": {"max_length": 2}}}, "a=ab", "within"),
        ({"fields": {"a": {"max_length": 2}}}, "a=abc", "value"),
        ({"fields": {"a": {"max": 10}}}, "a=-5", "value"),
        ({"fields": {"a": {"min": -9}}}, "a=-5", "within"),
        ({"fields": {"a": ANY}, "total": {"field": "a", "max": 9}}, "a=-5", "amount"),
        ({"fields": {"a": ANY}, "total": {"field": "a", "max": 9}}, "", "amount"),
        ({"fields": {"a": ANY}, "total": {"field": "a", "max": 9}}, "a=9.01", "total"),
        ({"fields": {"op": ANY}, "operation": "op=add"}, "op=add", "within"),
        ({"fields": {"op": ANY}, "operation": "op=add"}, "op=drop", "operation"),
        ({"fields": {}, "control": "Order"}, "", "within"),
        ({"fields": {}, "control": ORDER.model_dump()}, "", "within"),
        ({"fields": {}, "control": "Other"}, "", "control"),
        ({"fields": {}, "url": f"{SHOP}/orders/8"}, "", None),
        ({"fields": {}, "url": "https://shop.example:8443/orders/*"}, "", None),
    ],
)
def test_each_kind_of_limit(changes, body, expected):
    assert outcome(request(body), held(**changes)) == expected


def test_a_socket_message_is_limited_like_a_request():
    url = "wss://shop.example/socket.io/"
    line = held(method="WEBSOCKET", url=url, fields={"[]": {"equals": "order"}, "[].n": {"max": 5}})
    sent = [b'42["order",{"n":5}]', b'42["order",{"n":6}]', b'42["order",{"n":1}]\x1e42["order",{"n":1}]']
    assert [outcome(read_message(f"{url}?EIO=4", each), line) for each in sent] == ["within", "value", "batch"]


PRICE = FormField(label="Price", name="price", value="40", kind="", changed=False)


@pytest.mark.parametrize(
    ("around", "expected"),
    [
        ({"edits": [edit("quantity", "40")]}, "within"),
        ({"edits": [edit("price", "Forty")]}, "value"),
        ({"edits": [edit("", "40")]}, "value"),
        ({"edits": [edit("", "Half price")]}, "value"),
        ({"edits": [edit("", "Half price")], "form": [PRICE]}, "missing"),
        ({"edits": [edit("gift", "unchecked")], "form": [PRICE]}, "missing"),
        ({"earlier_edits": [edit("price", "40")], "form": [PRICE]}, "value"),
        ({"edits": [edit("csrf_note", "x")]}, "unlisted"),
    ],
)
def test_unchanged_means_that_no_edit_can_be_in_the_field(around, expected):
    line = held(fields={"quantity": ANY, "price": {"unchanged": True}, "gift": {"unchanged": True}})
    assert outcome(request("quantity=40&price=40&csrf_note=x"), line, **around) == expected


@pytest.mark.parametrize(
    "changes",
    [
        {"max_count": 0},
        {"max_count": True},
        {"url": "/orders"},
        {"url": "https://*.example/orders"},
        {"url": f"{SHOP}/orders?a=1"},
        {"url": f"{SHOP}/or*"},
        {"method": "WEBSOCKET"},
        {"total": {"field": "other", "max": 1}},
        {"total": {"field": "quantity", "max": -1}},
        *({"fields": {"a": each}} for each in ({}, {"maximum": 1}, {"any": False}, ANY | {"max": 1}, {"one_of": []})),
        *({"fields": {"a": each}} for each in ({"min": 2, "max": 1}, {"max": "1e3"}, {"max": 1e300}, {"max": True})),
    ],
    ids=str,
)
def test_a_line_that_would_not_limit_what_it_seems_to_is_refused(changes):
    with pytest.raises(ValueError, match="validation error"):
        Line(**RESTOCK | changes)


DECIMALS = st.decimals(-20, 20, places=2)


@given(st.text("0123456789.-+e x,\u0665", max_size=5) | DECIMALS.map(str), DECIMALS, DECIMALS)
def test_what_is_within_a_range_is_so_for_any_reader(text, one, other):
    least, most = sorted((one, other))
    line = Line(**RESTOCK | {"fields": {"n": {"min": least, "max": most}}})
    assert Line.model_validate_json(line.model_dump_json()) == line
    if outcome(request(urlencode({"n": text})), held(line)) == "within":
        assert least <= Fraction(text) <= most
        assert text == f"{Decimal(text):f}"
    else:
        assert text not in (str(least), str(most))


FIELD = st.tuples(st.sampled_from(["quantity", "note", "rush", "_token"]), st.sampled_from(["", "2", "11"]))


@given(st.lists(FIELD, max_size=2), st.lists(FIELD, max_size=2), st.booleans())
def test_only_the_listed_fields_once_each_are_within(query, body, with_both):
    body = [*body, *([("quantity", "2"), ("note", "")] if with_both else [])]
    call = request(urlencode(body), f"/orders/7?{urlencode(query)}")
    is_exact = sorted(each for each in query + body if each[0] != "_token") == [("note", ""), ("quantity", "2")]
    assert (outcome(call) == "within") == is_exact


INSIDE, OUTSIDE, LINK = request(), request("quantity=11&note="), request("", method="GET")
RULED = Permits(unbound=(UnboundRule("1", Rule.covering(INSIDE), of_skill=True),))
BY_GET = held(method="GET", fields={"a": {"equals": "1"}})


@pytest.mark.parametrize(
    ("call", "line", "facts", "expected"),
    [
        (INSIDE, held(), {}, "Release allowance"),
        (INSIDE, held(), {"follows_risk": True, "opinion": "pending"}, "Release allowance"),
        (INSIDE, held(), {"policy": "strict"}, "Ask write"),
        (INSIDE, held(), {"policy": "read-only"}, "Deny read_only"),
        (INSIDE, held(), {"policy": "open"}, "Release open_policy"),
        (INSIDE, held(), {"denied_before": True}, "Deny denied_before"),
        (INSIDE, held(), {"permits": RULED}, "Release allowance"),
        (INSIDE, replace(held(), lapse="revoked"), {"permits": RULED}, "Ask write"),
        (OUTSIDE, held(), {"opinion": "read"}, "Ask write"),
        (OUTSIDE, held(), {"permits": RULED}, "Ask write"),
        (OUTSIDE, held(), {"to_write_origin": True}, "Ask write"),
        (OUTSIDE, replace(held(), outranks_rules=False), {"permits": RULED}, "Release skill_rule"),
        (OUTSIDE, replace(held(), outranks_rules=False), {"opinion": "read"}, "Ask write"),
        (LINK, held(method="GET", fields={}), {"leaks": True}, "Ask leak"),
        (LINK, BY_GET, {"follows_risk": True, "in_ruled_step": True}, "Ask follows_risk"),
        (LINK, BY_GET, {"follows_click": True, "opinion": "read"}, "Ask write"),
    ],
)
def test_the_policy_releases_within_a_line_and_nothing_else_does_outside(call, line, facts, expected):
    verdict = decide(CallFacts(**{"policy": "guarded"} | facts, call=call, origin=SHOP, allowance=fitted(call, line)))
    assert f"{type(verdict).__name__} {verdict.code}" == expected


FLAGS = [name for name, kind in CallFacts.__annotations__.items() if kind is bool]


@given(
    st.sampled_from(["strict", "guarded"]),
    st.sampled_from([INSIDE, OUTSIDE]),
    st.sets(st.sampled_from(FLAGS), max_size=3),
    st.sampled_from(["none", "pending", "read"]),
)
def test_whatever_else_is_so_only_a_charge_releases(policy, call, flags, opinion):
    facts = CallFacts(policy, call, SHOP, permits=RULED, opinion=opinion, allowance=fitted(call))
    verdict = decide(replace(facts, **dict.fromkeys(flags - {"leaks"}, True)))
    if isinstance(verdict, Release):
        assert (policy, call, verdict.charge) == ("guarded", INSIDE, facts.allowance)
    if isinstance(verdict, Ask) and policy == "guarded":
        assert verdict.outside.field == "quantity"

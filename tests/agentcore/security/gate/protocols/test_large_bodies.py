import json

import pytest

from agentcore.security.gate.protocols.body import LARGEST_PARSED_BODY, MOST_FIELDS
from agentcore.security.gate.protocols.decode import read_message, read_request
from tests.support.waiting import until

LONG = "x" * LARGEST_PARSED_BODY
NOTE = "(2,097,152 bytes, too long to show)"
JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"


def multipart(*fields):
    parts = (f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n' for name, value in fields)
    return "".join(parts) + "--b--\r\n"


def read(kind, body):
    return read_request("POST", "https://shop.example/", {"content-type": kind}, body.encode())


@pytest.mark.parametrize("kind", [JSON, FORM, MULTIPART])
def test_a_long_value_hides_none_of_the_others(kind):
    fields = (("to", "ann"), ("padding", LONG), ("action", "delete"))
    bodies = {JSON: json.dumps(dict(fields)), FORM: "&".join(map("=".join, fields)), MULTIPART: multipart(*fields)}
    call = read(kind, bodies[kind])
    assert call.body == (("to", "ann"), ("padding", NOTE), ("action", "delete"))
    assert (call.unreadable, call.too_large, call.sounds_destructive) == (True, True, True)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        pytest.param("text/plain", LONG + "x", id="text"),
        pytest.param(JSON, f'["{LONG}', id="a string with no end"),
        pytest.param(JSON, json.dumps([1] * (MOST_FIELDS + 1)), id="values"),
        pytest.param(JSON, json.dumps({"k" * 9000: [1] * 1000}), id="a long name, many times"),
        pytest.param(FORM, "a=1&" * (MOST_FIELDS + 1), id="fields"),
        pytest.param(MULTIPART, multipart(*[("a", "1")] * MOST_FIELDS), id="parts"),
        pytest.param("", "\x08\x01" * (MOST_FIELDS + 1), id="protobuf"),
    ],
)
def test_what_has_no_outline_is_told_by_its_size(kind, body):
    call = read(kind, body)
    assert (call.body, call.unreadable, call.too_large) == ((("body", f"{len(body)} bytes"),), True, True)


def test_the_packets_of_a_message_count_together():
    packet = json.dumps({"arguments": [1] * (MOST_FIELDS // 2 + 1)}).encode() + b"\x1e"
    assert [read_message("ws://shop.example/", packet * count).too_large for count in (1, 2)] == [False, True]


async def test_the_card_says_what_it_leaves_out_and_a_yes_sends_it_all(guarded, site):
    send = f"fetch('/effect', {{method: 'POST', body: JSON.stringify({{to: 'ann', a: 'x'.repeat({len(LONG)})}})}})"
    guarded.host.answer = "approved"
    await guarded("open " + site.page(f'<button onclick="{send}">Send</button>'), "click {Send}")
    [card] = guarded.host.questions
    assert "too large to show in full (2,097,171 bytes), and a yes sends all of it" in card.reason
    assert (card.request.document, card.request.too_large) == ({"to": "ann", "a": NOTE}, True)
    assert json.loads((await until(lambda: site.effects))[0].body) == {"to": "ann", "a": LONG}

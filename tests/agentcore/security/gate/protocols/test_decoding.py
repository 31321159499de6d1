import json
from dataclasses import replace
from urllib.parse import urlencode

import msgpack
import pytest
from google.protobuf import wrappers_pb2
from graphql import OperationType, parse
from hypothesis import example, given
from hypothesis import strategies as st

from agentcore.security.gate.protocols.decode import LARGEST_PARSED_BODY, read_message, read_request
from agentcore.security.gate.rules import Rule

URL = "https://shop.example/api"
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data; boundary=xyzzy"
TYPES = st.sampled_from(["", FORM, MULTIPART, "multipart/form-data", "application/json", "application/graphql"])
SCRAPS = st.sampled_from(
    [
        *(b"--xyzzy\r\n", b"--xyzzy--", b"\r\n", b"Content-Disposition: form-data", b'; name="a"', b"; name*="),
        *(b"; filename=", b"Content-Type: multipart/mixed", b"=?utf-8?b?", b"''", b'"', b"(", b"\xff", b";", b"*"),
        *(b"{", b"}", b"[", b"]", b'"query":', b'"\\ud800"', b"mutation", b"a=", b"&", b"%ff"),
    ]
)
DOCUMENTS = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


def read(body, content_type=""):
    return read_request("POST", URL, {"content-type": content_type}, body if isinstance(body, bytes) else body.encode())


def strings_in(value):
    if isinstance(value, str):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [text for each in inner for text in strings_in(each)]


@given(st.binary() | st.lists(SCRAPS, max_size=20).map(b"".join), TYPES)
@example(b"{a}", "application/graphql")
@example(b"{a} mutation{b}", "application/graphql")
def test_any_body_is_shown_and_none_passes_by_accident(body, content_type):
    write = read(body, content_type)
    assert all(isinstance(text, str) for field in write.fields for text in field)
    assert not write.is_safe
    assert not write.housekeeping
    if write.graphql == "query":
        assert content_type == "application/graphql"
        assert {each.operation for each in parse(body.decode()).definitions} == {OperationType.QUERY}
    assert Rule.covering(write).model_dump_json()


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("{a}", "query"),
        ("{mutation}", "query"),
        ("mutation{a}", "mutation"),
        ("{a} mutation{b}", "mutation"),
        ("{", ""),
        ('{"a": 1}', ""),
    ],
)
def test_braces_alone_make_no_query(source, kind):
    assert read(source, "application/graphql").graphql == kind
    assert read(json.dumps({"query": source}), "application/json").graphql == kind
    assert read(source, "text/plain").graphql == ""


@given(st.lists(SCRAPS, max_size=8).map(b"".join))
def test_a_part_with_any_header_is_shown_or_called_unreadable(header):
    write = read(b"--xyzzy\r\nContent-Disposition: form-data" + header + b"\r\n\r\ngold\r\n--xyzzy--", MULTIPART)
    assert write.unreadable or any("gold" in value for _, value in write.body)


@given(st.lists(st.tuples(st.text(min_size=1), st.text()), min_size=1))
def test_a_form_is_read_as_it_was_filled(fields):
    assert read(urlencode(fields), FORM).body == tuple(fields)


@given(st.lists(st.tuples(st.text("abc_[]", min_size=1), st.text()), min_size=1, max_size=4))
def test_multipart_is_read_as_it_was_filled(fields):
    parts = (f'--xyzzy\r\nContent-Disposition: form-data; name="{key}"\r\n\r\n{value}\r\n' for key, value in fields)
    assert read("".join(parts) + "--xyzzy--\r\n", MULTIPART).body == tuple(fields)


@given(DOCUMENTS, TYPES.filter(lambda kind: "multipart" not in kind and "graphql" not in kind))
def test_no_text_in_json_is_left_off(document, content_type):
    assert set(strings_in(document)) <= {value for _, value in read(json.dumps(document), content_type).body}


@pytest.mark.parametrize(
    "body",
    [
        '{"query": "mutation{a}", "query": "{a}"}',
        '{"query": "{a} mutation{b}"}',
        '{"query": "query A{a} mutation B{b}", "operationName": "C"}',
        '{"query": "query { unclosed"}',
        '{"query": "fragment F on T{a}"}',
        '[{"query": "{a}"}, 1]',
        "[]",
        "[" * 100_000,
        '{"query": "{a}"}' + " " * LARGEST_PARSED_BODY,
    ],
    ids=lambda body: body[:40],
)
def test_a_doubtful_query_is_a_write(body):
    assert read(body).graphql != "query"


def test_a_redo_may_differ_in_tokens_and_the_present_time_only():
    def content(body):
        return replace(read(body), sent_at=1_700_000_000).content

    first = content("sum=1700000000&csrf_token=a&sent_at=1700000000&due_date=2027-01-05T00:00:00.000Z")
    assert content("sum=1700000000&csrf_token=b&sent_at=1700000009&due_date=2027-01-05T00:00:00.000Z") == first
    assert content("sum=1700000009&csrf_token=a&sent_at=1700000000&due_date=2027-01-05T00:00:00.000Z") != first
    assert content("sum=1700000000&csrf_token=a&sent_at=1700000000&due_date=2027-09-30T00:00:00.000Z") != first


def test_an_empty_multipart_form_is_read():
    call = read("--xyzzy--\r\n", MULTIPART)
    assert (call.body, call.unreadable) == ((), False)


@pytest.mark.parametrize(
    ("data", "operations"),
    [
        (b'42["event",{"id":5,"args":[]}]', ["message (event)"]),
        (b'42/shop,7["save",1]\x1e3\x1e42["find"]', ["message (save)", "message (find)"]),
        (
            b'[{"jsonrpc":"2.0","method":"find","id":1},{"method":"wipe"}]',
            ["message (method=find)", "message (method=wipe)"],
        ),
        (b'{"type":1,"target":"Save","arguments":[1]}\x1e', ["message (target=Save, type=1)"]),
        (b'["4","9","lv:1","event",{"event":"save"}]', ["message (event save)"]),
        (b'{"output":"a.b","changedPropIds":["c.n"]}', ["message (changedPropIds=c.n, output=a.b)"]),
        (b'{"output":"some text"}', ["message"]),
        (b'{"data":[],"fn_index":3}', ["message (fn_index=3)"]),
        (msgpack.packb({"method": "find", "q": "a"}), ["message (method=find)"]),
        (b"search for hinge", ["message"]),
        (b"\xff\x01", ["message"]),
    ],
)
def test_a_message_is_known_by_its_operations(data, operations):
    assert read_message("wss://shop.example/io?EIO=4", data).operations("https://shop.example") == operations


@pytest.mark.parametrize(
    ("data", "housekeeping"),
    [
        *((each, True) for each in (b"3", b"40", b"5", b"ping", b"\n", b'{"type":6}\x1e', b'{"type":"ping","id":4}')),
        (b'42["ack",{"client_id":"c","next_message_id":2}]', True),
        (b'[null,"5","phoenix","heartbeat",{}]', True),
        (b'{"type":"connection_init","payload":{"token":"t"}}', True),
        (b'{"type":"ack","id":5}', False),
        (b'42["ack",{"alarm":5}]', False),
        (b'{"type":"ping","user":"bob"}', False),
        (b'3\x1e42["save"]', False),
        (b'431["yes"]', False),
    ],
)
def test_only_a_protocols_own_talk_is_housekeeping(data, housekeeping):
    assert read_message("wss://shop.example/io?EIO=4", data).housekeeping == housekeeping


@given(st.text(st.characters(categories=["L", "N", "Zs"]), min_size=1), st.integers(1, 2**40))
def test_protobuf_shows_its_text_and_numbers(text, number):
    inner = wrappers_pb2.StringValue(value=text).SerializeToString()
    data = (
        wrappers_pb2.BytesValue(value=inner).SerializeToString()
        + wrappers_pb2.Int64Value(value=number).SerializeToString()
    )
    values = [value for _, value in read_message(URL, data).body]
    assert str(number) in values
    assert any(text in value for value in values)


@given(
    st.binary() | st.lists(SCRAPS, max_size=20).map(b"".join) | DOCUMENTS.map(lambda each: json.dumps(each).encode())
)
def test_any_message_is_shown_and_only_a_short_one_is_a_keepalive(data):
    call = read_message("wss://shop.example/io", data)
    assert all(isinstance(text, str) for field in call.fields for text in field)
    assert call.operations(URL)
    assert call.fields or not data.strip(b"\x1e&")
    assert not call.housekeeping or len(data) <= 3


def test_an_empty_object_under_the_key_query_is_no_graphql():
    assert read(json.dumps({"query": "{}"}), "application/json").graphql == ""

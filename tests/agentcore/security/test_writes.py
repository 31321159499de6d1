import json
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore.security.gate.calls import LARGEST_PARSED_BODY, read_request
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
def test_any_body_is_shown_and_none_passes_by_accident(body, content_type):
    write = read(body, content_type)
    assert all(isinstance(text, str) for field in write.fields for text in field)
    assert not write.changes_nothing or b"{" in body
    assert Rule.covering(write).model_dump_json()


@given(st.lists(SCRAPS, max_size=8).map(b"".join))
def test_a_part_with_any_header_is_shown_or_called_unreadable(header):
    write = read(b"--xyzzy\r\nContent-Disposition: form-data" + header + b"\r\n\r\ngold\r\n--xyzzy--", MULTIPART)
    assert write.unreadable or any("gold" in value for _, value in write.body)


@given(st.lists(st.tuples(st.text(min_size=1), st.text()), min_size=1))
def test_a_form_is_read_as_it_was_filled(fields):
    assert read(urlencode(fields), FORM).body == fields


@given(st.lists(st.tuples(st.text("abc_[]", min_size=1), st.text()), min_size=1, max_size=4))
def test_multipart_is_read_as_it_was_filled(fields):
    parts = (f'--xyzzy\r\nContent-Disposition: form-data; name="{key}"\r\n\r\n{value}\r\n' for key, value in fields)
    assert read("".join(parts) + "--xyzzy--\r\n", MULTIPART).body == fields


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
    assert not read(body).changes_nothing


def test_a_redo_may_differ_in_tokens_and_timestamps_only():
    first = read("to=ann&sum=1700000000&csrf_token=a&sent_at=1700000000").content
    assert read("to=ann&sum=1700000000&csrf_token=b&sent_at=1700000009").content == first
    assert read("to=ann&sum=1700000009&csrf_token=a&sent_at=1700000000").content != first

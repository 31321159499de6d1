"""Turns an HTTP request or a socket message into a call."""

import contextlib
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

from agentcore.methods import SAFE_METHODS
from agentcore.security.gate.calls import DESTRUCTIVE, SOCKET_METHOD, Call, Fields, GraphQL, Names
from agentcore.security.gate.protocols import binary, text
from agentcore.security.gate.protocols.body import LARGEST_PARSED_BODY, MOST_FIELDS, Body, TooLarge, leaves
from agentcore.security.gate.protocols.envelopes import open_envelope, travels_by_http
from agentcore.security.gate.protocols.graphql import read_operation
from agentcore.security.gate.protocols.operations import callback_names, common_names
from agentcore.security.gate.protocols.outline import without_long_values

_Decoder = Callable[[bytes, str], Body | None]
_DECODERS: tuple[_Decoder, ...] = (
    text.read_multipart,
    text.read_graphql_source,
    text.read_json,
    binary.read_messagepack,
    binary.read_protobuf,
    text.read_form,
    text.read_plain_text,
)
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_OPERATION_HEADERS = ("soapaction", "x-amz-target", "next-action")
_WITH_A_FILE = frozenset({"with a file or binary data"})


def _decoded(data: bytes, content_type: str, decoders: Iterable[_Decoder]) -> Body | None:
    if len(data) > LARGEST_PARSED_BODY:
        raise TooLarge
    return next(filter(None, (decoder(data, content_type) for decoder in decoders)), None)


def _outline(data: bytes, content_type: str) -> Body:
    """Read what a card can show of a body that is too large: its short values, or else only its size."""
    body = None
    if shortened := without_long_values(data, content_type):
        with contextlib.suppress(TooLarge):
            body = _decoded(shortened, content_type, (text.read_multipart, text.read_json, text.read_form))
    return replace(body or Body.hidden(f"{len(data)} bytes"), unreadable=True, too_large=True)


def _read_body(data: bytes, content_type: str) -> Body:
    if not data:
        return Body()
    try:
        return _decoded(data, content_type, _DECODERS) or Body.hidden(f"{len(data)} bytes of binary data")
    except TooLarge:
        return _outline(data, content_type)


def _rule_names(body: Body, data: bytes) -> Names:
    """The names that a rule bound to no control matches on. A body without keys is named by its text."""
    if not (body.is_plain_text or body.binary):
        return common_names(body.fields)
    if (words := text.as_text(data)) is None:
        return _WITH_A_FILE
    return common_names([("body", words)]) | {re.sub(r"\d+", "0", words[:200])}


def _call_with(method: str, url: str, query: Fields, body: Body, data: bytes, outer: Names) -> Call:
    """Build the call. `outer` are the names from outside the body, which apply to every member of a batch."""
    batch = body.document if isinstance(body.document, list) and body.document else [body.document]
    if body.document is None:  # the extra key keeps a form's text from passing as a query
        batch = [{"query": value, "form": ""} for key, value in body.fields if key == "query"]
    in_body = [read_operation(each, query) for each in batch]
    in_address = [read_operation({"query": value}, query) for key, value in query if key == "query"]
    outer = outer.union(common_names(query), *(each.names for each in in_address))
    graphql_names = frozenset().union(*(each.names for each in in_body))
    if isinstance(body.document, list) and all(isinstance(each, dict) for each in batch):
        parts = [(tuple(leaves(each)), operation.names) for each, operation in zip(batch, in_body, strict=True)]
    else:
        parts = [(body.fields, graphql_names)]
    # A file makes an HTTP request another kind of call. A socket's unreadable messages all count as one kind.
    hidden = _WITH_A_FILE if body.unreadable else frozenset()
    shared = outer if method == SOCKET_METHOD else outer | hidden
    members = tuple(shared | names | common_names(fields) | callback_names(fields + query) for fields, names in parts)
    kind: GraphQL = ""
    if any(each.kind == "mutation" for each in in_address + in_body):
        kind = "mutation"
    elif {each.kind for each in in_body} == {"query"} and method in ("POST", SOCKET_METHOD) and not body.unreadable:
        words = [*urlsplit(url).path.split("/"), *(value for _, value in query)]
        kind = "" if any(map(DESTRUCTIVE.fullmatch, words)) else "query"
    rule_names = outer | hidden | graphql_names | _rule_names(body, data)
    return Call(
        method,
        url,
        query,
        body.fields,
        members,
        rule_names,
        unreadable=body.unreadable,
        too_large=body.too_large,
        binary=body.binary,
        graphql=kind,
        document=body.document,
    )


def _query_of(url: str) -> Fields:
    return tuple(parse_qsl(urlsplit(url).query, keep_blank_values=True))


def read_request(method: str, url: str, headers: dict[str, str], data: bytes, *, partial: bool = False) -> Call:
    """Decode an HTTP request. `partial` is whether the browser withheld part of the body, such as a file."""
    if method == "POST" and not partial and travels_by_http(url, data):
        return replace(read_message(url, data), method=method)
    query, body = _query_of(url), _read_body(data, headers.get("content-type", ""))
    overrides = [headers[name] for name in _OVERRIDE_HEADERS if name in headers]
    overrides += [value for key, value in query + body.fields if key == "_method"]
    methods = {name.upper() for name in overrides} | {method} - {"POST"}
    method = next((name.upper()[:10] for name in overrides if name.upper() not in SAFE_METHODS), method)
    outer = frozenset(headers[name] for name in _OPERATION_HEADERS if name in headers)
    call = _call_with(method, url, query, replace(body, unreadable=True) if partial else body, data, outer)
    return replace(call, header_names=outer, has_two_methods=bool(methods - {method}))


def read_message(url: str, data: bytes) -> Call:
    too_large = len(data) > LARGEST_PARSED_BODY
    packets = [] if too_large else open_envelope(data, url)
    packets = packets if len(packets) <= MOST_FIELDS else []
    housekeeping = bool(packets) and all(each.housekeeping for each in packets)
    payloads = [(each.payload, each.name) for each in packets if housekeeping or not each.housekeeping] or [(data, "")]
    calls = [_call_with(SOCKET_METHOD, url, (), _read_body(each, ""), each, frozenset()) for each, _ in payloads]
    if sum(len(call.body) for call in calls) > MOST_FIELDS:
        payloads, calls = [(data, "")], [_call_with(SOCKET_METHOD, url, (), _outline(data, ""), data, frozenset())]
    documents = [call.document for call in calls]
    kinds = {call.graphql for call in calls}
    named = zip(calls, payloads, strict=True)
    return Call(
        SOCKET_METHOD,
        url,
        body=tuple(field for call in calls for field in call.body),
        members=tuple(names | {name} - {""} for call, (_, name) in named for names in call.members),
        rule_names=common_names(_query_of(url)).union(*(call.rule_names for call in calls)),
        is_message=True,
        document=documents[0] if len(calls) == 1 else documents if None not in documents else None,
        housekeeping=housekeeping,
        bare_keepalive=data in (b"2", b"3") and not housekeeping,
        unreadable=not housekeeping and any(call.unreadable for call in calls),
        too_large=any(call.too_large for call in calls),
        binary=any(call.binary for call in calls),
        graphql="mutation" if "mutation" in kinds else "query" if kinds == {"query"} else "",
    )

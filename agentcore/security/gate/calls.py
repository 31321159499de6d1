"""A request as readable fields, and what can be told from it alone."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from graphql import GraphQLError, OperationDefinitionNode, OperationType, parse

from agentcore.browser.interception import SAFE_METHODS
from agentcore.security.network.sites import origin_of

Fields = list[tuple[str, str]]
LARGEST_PARSED_BODY = 2 * 1024 * 1024
_GRAPHQL_KEYS = {"query", "variables", "operationName", "extensions"}
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_OPERATION_HEADERS = ("soapaction", "x-amz-target", "next-action")
_OPERATION_KEY = re.compile(
    r"(\[\]\.)?(params\.|payload\.)?([@_]{0,2}(action|method|op|operation|cmd|command|do|intent|mode|type|eventtarget)|operationName|doc_id"
    r"|extensions\.persistedQuery\.sha256Hash)",
    re.IGNORECASE,
)
_DESTRUCTIVE = re.compile(
    r"(?:[A-Za-z]+[_./:-])?(?i:delete|remove|destroy|purge|erase|cancel|revoke|pay|buy|purchase|transfer)"
    r"(?:[A-Z_./:-][A-Za-z_]*)?"
)
_VOLATILE_KEY = re.compile(r"csrf|xsrf|authenticity|verificationtoken|nonce|^_token$|timestamp|^(_|t|ts)$", re.I)
_MOMENT = re.compile(r"1\d{9}(\d{3}|\.\d+)?|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z")


@dataclass
class Call:
    method: str
    url: str
    query: Fields = field(default_factory=list)
    body: Fields = field(default_factory=list)
    unreadable: bool = False  # part of the body is hidden from us, so nothing can vouch for it
    graphql: str = ""  # "query" or "mutation", when the body parses as one
    names: list[str] = field(default_factory=list)  # what the request says it does, beyond method and path

    @property
    def fields(self) -> Fields:
        return self.query + self.body

    @property
    def path(self) -> str:
        return urlsplit(self.url).path or "/"

    @property
    def operation(self) -> str:
        return ", ".join(sorted(set(self.names)))

    @property
    def sounds_destructive(self) -> bool:
        return any(map(_DESTRUCTIVE.fullmatch, self.names))

    @property
    def graphql_sources(self) -> list[str]:
        return [value for key, value in self.body if key in ("query", "[].query")]

    @property
    def changes_nothing(self) -> bool:
        return self.graphql == "query" or (self.method in SAFE_METHODS and self.graphql != "mutation")

    @property
    def shape(self) -> tuple[object, ...]:
        return self.method, origin_of(self.url), self.path, self.operation, frozenset(key for key, _ in self.fields)

    @property
    def content(self) -> tuple[object, ...]:
        """Equal for a request and its redo."""
        lasting = [(key, value) for key, value in self.fields if not _VOLATILE_KEY.search(key)]
        return self.shape, tuple((key, value) for key, value in lasting if not _is_timestamp(key, value))

    def note_submit_button(self, names: list[str]) -> None:
        self.names += [f"{key}={value}" for key, value in self.body if key in names]


def _is_timestamp(key: str, value: str) -> bool:
    return bool(re.search(r"time|date|sent|now|_at$|At$", key) and _MOMENT.fullmatch(value))


def read_request(method: str, url: str, headers: dict[str, str], body: bytes, *, partial: bool = False) -> Call:
    write = Call(method, url, parse_qsl(urlsplit(url).query, keep_blank_values=True), unreadable=partial)
    document = _read_body(write, headers.get("content-type", ""), body)
    overrides = [headers[name] for name in _OVERRIDE_HEADERS if name in headers]
    overrides += [value for key, value in write.fields if key == "_method"]
    write.method = next((name.upper()[:10] for name in overrides if name.upper() not in SAFE_METHODS), method)
    write.names += [headers[name] for name in _OPERATION_HEADERS if name in headers]
    write.names += [f"{key}={value[:80]}" for key, value in write.fields if _OPERATION_KEY.fullmatch(key)]
    # Where no key names the operation, a search and a delete on one path must still differ.
    write.names += [word for key, value in write.fields for word in (key, value[:80]) if _DESTRUCTIVE.fullmatch(word)]
    if write.unreadable:
        write.names.append("with a file or binary data")
    in_address = [_graphql_kind(write, {"query": value}) for key, value in write.query if key == "query"]
    in_body = [_graphql_kind(write, call) for call in (document if isinstance(document, list) else [document])]
    if "mutation" in in_address + in_body:
        write.graphql = "mutation"
    elif set(in_body) == {"query"} and write.method == "POST" and not write.unreadable:
        in_doubt = any(map(_DESTRUCTIVE.fullmatch, [*write.path.split("/"), *(value for _, value in write.query)]))
        write.graphql = "" if in_doubt else "query"
    return write


def _read_body(write: Call, content_type: str, body: bytes) -> Any:
    """Fills in the fields, and returns the body as a value that could be a GraphQL call."""
    if not body:
        return None
    if len(body) > LARGEST_PARSED_BODY:
        write.body, write.unreadable = [("body", f"{len(body)} bytes")], True
        return None
    if content_type.lower().startswith("multipart/form-data"):
        write.body = list(_parts(write, content_type, body))
        return _as_call(write.body)
    try:
        text = body.decode()
    except UnicodeDecodeError:
        write.body, write.unreadable = [("body", f"{len(body)} bytes of binary data")], True
        return None
    if content_type.lower().startswith("application/graphql") and "json" not in content_type:
        write.body = [("query", text)]
        return {"query": text}
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        write.body = list(_leaves(document, ""))
        return document
    except (ValueError, RecursionError):
        pass
    if "x-www-form-urlencoded" in content_type.lower() or re.fullmatch(r"[\w.%\[\]-]+=[^\n]*", text):
        write.body = parse_qsl(text, keep_blank_values=True)
        return _as_call(write.body)
    write.body = [("body", text)]
    write.names.append(re.sub(r"\d+", "0", text[:200]))  # with no keys to tell messages apart, their words have to
    return None


def _as_call(fields: Fields) -> list[dict[str, str]]:
    """The extra key keeps it from passing as a query: in a form, that is too likely to be a person's text."""
    return [{"query": value, "form": ""} for key, value in fields if key == "query"]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("servers disagree on which of two equal keys counts")
    return dict(pairs)


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value:
        for inner in value:
            yield from _leaves(inner, f"{path}[]")
    else:
        yield path or "body", value if isinstance(value, str) else json.dumps(value)


def _parts(write: Call, content_type: str, body: bytes) -> Iterator[tuple[str, str]]:
    message = BytesParser(policy=HTTP).parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    if not message.is_multipart():
        write.unreadable = True
        yield "body", f"{len(body)} bytes"
    for part in message.iter_parts():
        name = str(part.get_param("name", "", header="content-disposition"))
        content = part.get_payload(decode=True)
        if filename := part.get_filename():
            write.unreadable = True
            yield name, f"file: {filename}"
        else:
            yield name, content.decode(errors="replace") if isinstance(content, bytes) else ""


def _graphql_kind(write: Call, call: Any) -> str:
    if not (isinstance(call, dict) and isinstance(call.get("query"), str)):
        return ""
    try:
        definitions = parse(call["query"], no_location=True, max_tokens=50_000).definitions
    except (GraphQLError, RecursionError):
        return ""
    operations = [each for each in definitions if isinstance(each, OperationDefinitionNode)]
    wanted = [call.get("operationName"), *(value for key, value in write.query if key == "operationName")]
    chosen = [each for each in operations if each.name and each.name.value in wanted] if wanted[0] else []
    chosen = chosen or operations
    for each in chosen:
        selected = sorted(
            getattr(getattr(field, "name", None), "value", "…") for field in each.selection_set.selections
        )
        write.names.append(
            f"{each.operation.value} {each.name.value + ' ' if each.name else ''}{{{' '.join(selected)}}}"
        )
    if any(each.operation is OperationType.MUTATION for each in chosen):
        return "mutation"
    return "query" if chosen and call.keys() <= _GRAPHQL_KEYS else ""

"""A call: one HTTP request or socket message, decoded into operations and fields."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal
from urllib.parse import urlsplit

from agentcore.methods import SAFE_METHODS
from agentcore.security.network.sites import endpoint_of, origin_of, spell_endpoint

Fields = tuple[tuple[str, str], ...]
Names = frozenset[str]
GraphQL = Literal["", "query", "mutation"]
SOCKET_METHOD = "WEBSOCKET"
MESSAGE = "message"
# Wherever one of these stands as a command, in a label, an address or an operation, something is taken away.
DELETE_WORDS = "delete|remove|erase|destroy|wipe|purge|deactivate|revoke|unsubscribe"
_AS_OPERATION = r"(?:[A-Za-z]+[_./:-])?(?i:{}|cancel|pay|buy|purchase|transfer)(?:[A-Z_./:-][A-Za-z_]*)?"
DESTRUCTIVE = re.compile(_AS_OPERATION.format(DELETE_WORDS))
# Part of the format of stored rules, which would stop matching if a word were added.
NAMED_IN_RULES = re.compile(_AS_OPERATION.format("delete|remove|destroy|purge|erase|revoke"))
FORGERY_TOKEN = re.compile(
    r"csrf|xsrf|authenticity|verificationtoken|form_?token|wpnonce|^(sectok|sesskey|_token)$", re.I
)
_TIME_KEY = re.compile(r"time|date|sent|now|(^|_)at$|At$|^(_|t|ts)$")
_MOMENT = re.compile(r"1\d{9}(\d{3}|\.\d+)?|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z")
_CLOCK_SKEW_SECONDS = 60
_IDENTIFIER = re.compile(
    r"\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=.*\d)[0-9a-f]{12,}|(?=(.*\d){3})\w{16,}", re.I
)


def path_pattern(path: str) -> str:
    """Put `*` for each id in the path. It stands for an id only, so /orders/* never covers /orders/delete."""
    return "/".join("*" if _IDENTIFIER.fullmatch(part) else part.replace("*", "%2A") for part in path.split("/"))


def spell_names(names: Names) -> str:
    return ", ".join(sorted(names))


def _is_now(value: str, now: float) -> bool:
    if not _MOMENT.fullmatch(value):
        return False
    try:
        seconds = datetime.fromisoformat(value).timestamp() if "T" in value else float(value[:10])
    except ValueError:
        return False
    return abs(seconds - now) < _CLOCK_SKEW_SECONDS


def _changes_by_itself(key: str, value: str, now: float) -> bool:
    """Whether the field is an anti-forgery token or the present time."""
    return bool(FORGERY_TOKEN.search(key) or "nonce" in key.lower() or (_TIME_KEY.search(key) and _is_now(value, now)))


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    query: Fields = ()
    body: Fields = ()
    members: tuple[Names, ...] = (frozenset(),)  # for each member of a batch, what it says that it does
    rule_names: Names = frozenset()  # the names that rules bound to no control are stored with
    is_message: bool = False  # of a socket protocol, which may also travel by HTTP
    housekeeping: bool = False  # a ping, a handshake or an acknowledgement
    unreadable: bool = False  # part of the body is hidden from us, so nothing can vouch for it
    too_large: bool = False  # to be read in full, which makes it unreadable
    binary: bool = False  # read without its schema
    graphql: GraphQL = ""
    sent_at: float = 0  # in seconds since 1970
    bare_keepalive: bool = False  # a lone digit, which is a ping in one protocol and a value in another
    document: Any = None  # the body as a JSON value, if it is one
    header_names: Names = frozenset()  # those of its names that no field holds
    has_two_methods: bool = False  # its overrides disagree, or override something other than POST

    @property
    def fields(self) -> Fields:
        return self.query + self.body

    @property
    def path(self) -> str:
        return urlsplit(self.url).path or "/"

    @property
    def names(self) -> Names:
        return frozenset().union(*self.members)

    @property
    def sounds_destructive(self) -> bool:
        words = [*self.names, *(word[:80] for field in self.fields for word in field)]
        return any(map(DESTRUCTIVE.fullmatch, words))

    @property
    def graphql_sources(self) -> list[str]:
        return [value for key, value in self.body if key in ("query", "[].query")]

    @property
    def is_safe(self) -> bool:
        """Whether its method only reads. The site may change something all the same."""
        return self.method in SAFE_METHODS and self.graphql != "mutation"

    @property
    def has_forgery_token(self) -> bool:
        return any(value and FORGERY_TOKEN.search(key) for key, value in self.query)

    @property
    def has_operation(self) -> bool:
        """Whether anything beyond its address says which of the application's functions it is for."""
        return not self.unreadable and all(self.members)

    def address(self, seen_from: str) -> str:
        """Spell its address as seen from that origin. A socket's path is left out: it often names the connection."""
        endpoint = endpoint_of(self.url)
        is_own = endpoint == endpoint_of(seen_from)
        if self.is_message:
            return MESSAGE if is_own or not endpoint else f"{MESSAGE} to {spell_endpoint(endpoint)}"
        return f"{self.method} {'' if is_own else origin_of(self.url)}{path_pattern(self.path)}"

    def operations(self, seen_from: str) -> list[str]:
        """The operations that permits are bound to: one for each kind of member."""
        address = self.address(seen_from)
        return list(dict.fromkeys(f"{address} ({spell_names(names)})" if names else address for names in self.members))

    @property
    def shape(self) -> tuple[object, ...]:
        return self.method, origin_of(self.url), self.path, self.names, frozenset(key for key, _ in self.fields)

    @property
    def lasting_fields(self) -> Fields:
        return tuple(field for field in self.fields if not _changes_by_itself(*field, self.sent_at))

    @property
    def content(self) -> tuple[object, ...]:
        """A key that is equal for two calls which differ in tokens and timestamps only."""
        return self.shape, self.lasting_fields

    def with_submit_button(self, button_names: list[str]) -> "Call":
        """Add the button that sent the form to the call's operation."""
        pressed = frozenset(f"{key}={value}" for key, value in self.body if key in button_names)
        members = tuple(names | pressed for names in self.members)
        return replace(self, members=members, rule_names=self.rule_names | pressed)

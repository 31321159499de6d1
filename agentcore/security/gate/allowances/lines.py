"""A line of an allowance: one kind of request, how often it may be sent, and the limits on its fields."""

import json
import re
from decimal import Context, Decimal
from typing import Annotated, Any, Self
from urllib.parse import unquote_to_bytes, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from agentcore.security.gate.calls import SOCKET_METHOD, path_pattern
from agentcore.security.gate.permits import Control
from agentcore.security.network.sites import origin_of
from agentcore.text import clean

MOST_LINES = 50
MOST_FIELDS = 300
LONGEST_NAME = 500
LONGEST_VALUE = 20_000
LONGEST_ADDRESS = 2000
EXACT = Context(prec=60)  # wide enough that no sum of plain decimals is rounded
# No leading zero: some servers read 010 as eight.
_PLAIN_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,18})?")
_METHODS = ("POST", "PUT", "PATCH", "DELETE", "GET", SOCKET_METHOD)


def plain_number(text: str) -> Decimal | None:
    """The number that a text spells, if every server would read it the same way."""
    return Decimal(text) if _PLAIN_DECIMAL.fullmatch(text) else None


def as_json_number(number: Decimal) -> int | float | str:
    """The number for JSON. It is text if a float would round it."""
    if number == int(number):
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else f"{number:f}"


def _read_number(given: object) -> Decimal:
    text = f"{Decimal(str(given)):f}" if isinstance(given, float | Decimal) else str(given)
    if (number := plain_number(text.strip())) is None:
        raise ValueError("must be a plain decimal, such as 10 or 2.5")
    return number


def _read_text(given: object) -> object:
    """Spell a number or a truth value as a JSON body does."""
    if isinstance(given, int | float):
        return json.dumps(given)
    return clean(given) if isinstance(given, str) else given


def _check_method(method: str) -> str:
    if method.upper() not in _METHODS:
        raise ValueError(f"must be one of {', '.join(_METHODS)}")
    return method.upper()


def _check_url(url: str) -> str:
    url = clean(url).strip()
    if not (origin := origin_of(url)) or "*" in origin or "@" in urlsplit(url).netloc:
        raise ValueError("must be an address on one host, such as https://shop.example/orders/*")
    if "?" in url or "#" in url:
        raise ValueError("must end with its path. What follows a ? is limited like any other field")
    path = urlsplit(url).path or "/"
    if any("*" in part and part != "*" for part in path.split("/")):
        raise ValueError("may have * only in place of a whole id, as in /orders/*")
    return origin + path


Number = Annotated[Decimal, BeforeValidator(_read_number), PlainSerializer(as_json_number, when_used="json")]
Text = Annotated[str, Field(max_length=LONGEST_VALUE), BeforeValidator(_read_text)]
Name = Annotated[str, Field(max_length=LONGEST_NAME), BeforeValidator(_read_text)]


class _Part(BaseModel, frozen=True, extra="forbid"):
    """A misspelt limit is refused, since it would limit nothing. What is not set is left out of the JSON."""

    @model_serializer(mode="wrap")
    def _without_unset(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value is not None and value is not False}


class Limit(_Part, frozen=True):
    """What one field may hold. Every part that is set must be met."""

    equals: Text | None = None
    one_of: list[Text] | None = Field(None, min_length=1, max_length=1000)
    min: Number | None = None
    max: Number | None = None
    max_length: int | None = Field(None, ge=0, le=10**7, strict=True)
    unchanged: bool = False  # the agent has not edited it
    any: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        parts = self.model_dump()
        if not parts:
            raise ValueError("needs a limit: equals, one_of, min and max, max_length, unchanged or any")
        if self.any and len(parts) > 1:
            raise ValueError("cannot be any and have a limit too")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has a minimum above its maximum")
        return self

    @property
    def least(self) -> Decimal | None:
        """The smallest number that passes. A maximum alone lets no negative number through."""
        return Decimal(0) if self.min is None and self.max is not None and self.max >= 0 else self.min

    def __str__(self) -> str:
        parts = []
        if self.equals is not None:
            parts.append(f"“{self.equals}”" if self.equals else "empty")
        if self.one_of:
            parts.append("one of " + ", ".join(f"“{each}”" for each in self.one_of))
        if self.least is not None and self.max is not None:
            parts.append(f"{self.least:f} to {self.max:f}")
        elif self.least is not None:
            parts.append(f"at least {self.least:f}")
        elif self.max is not None:
            parts.append(f"at most {self.max:f}")
        if self.max_length is not None:
            parts.append(f"at most {self.max_length} characters")
        if self.unchanged:
            parts.append("as the page has it")
        return " and ".join(parts) or "any value"


class Total(_Part, frozen=True):
    """The most that one field may add up to, over all the writes of a period."""

    field: Name
    max: Number

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max < 0:
            raise ValueError("cannot be negative")
        return self


class Line(_Part, frozen=True):
    """`control` is a control as a card gives it, or just its name. `labels` say what the page calls the fields."""

    method: Annotated[str, AfterValidator(_check_method)]
    url: Annotated[str, Field(max_length=LONGEST_ADDRESS), AfterValidator(_check_url)]
    operation: Text | None = None
    control: Control | Name | None = None
    max_count: int = Field(ge=1, le=1_000_000, strict=True)
    fields: dict[Name, Limit] = Field({}, max_length=MOST_FIELDS)
    total: Total | None = None
    labels: dict[Name, Name] | None = Field(None, max_length=MOST_FIELDS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.total and self.total.field not in self.fields:
            raise ValueError("has a total of a field that it does not list")
        if self.url.startswith("ws") != (self.method == SOCKET_METHOD):
            raise ValueError(f"needs the method {SOCKET_METHOD} for a ws: or wss: address, and for no other")
        return self

    def label(self, field: str) -> str:
        return (self.labels or {}).get(field) or field

    def is_for(self, url: str) -> bool:
        """Whether that is the line's address. A `*` stands for an id only, as in a rule."""
        own, other = urlsplit(self.url).path.split("/"), (urlsplit(url).path or "/").split("/")
        if origin_of(url) != origin_of(self.url) or len(own) != len(other):
            return False
        return all(map(_segment_matches, own, other))

    def __str__(self) -> str:
        return f"{self.method} {self.url}" + (f" ({self.operation})" if self.operation else "")


def _segment_matches(own: str, other: str) -> bool:
    return path_pattern(other) == "*" if own == "*" else unquote_to_bytes(own) == unquote_to_bytes(other)

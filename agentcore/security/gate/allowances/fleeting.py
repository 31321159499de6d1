"""Tells the fields that a page makes anew each time it is loaded from those that say what a request does."""

import re
from datetime import UTC, datetime, timedelta

from agentcore.browser.reading.form_state import PageField
from agentcore.security.gate.allowances.spellings import moments

_VERSION = re.compile(r"(^| )((row)?version|rev(ision)?|etag|(time)?stamp|lock)( (id|no|number))?$")
_KEY_NAME = re.compile(
    r"^.{0,2}$|(key|nonce|token|hash|sig|signature|digest|uuid|guid|state|validation|execution|captcha)$"
    r"|(^| )(form|build|request|submission|idempotency|session|flow|draft) id$"
)
_PARTY = re.compile(r"payee|recipient|beneficiary|account|iban|card|payment|customer|vendor|supplier|product|price")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])[\w+/=.:-]{16,}", re.IGNORECASE)
_CLOCK = re.compile(r"1\d{9}(\d{3}|\d{6}|\.\d+)?")
_DAY_SECONDS = 86_400


def _is_present(value: str, now: float, *, is_hidden: bool) -> bool:
    """Whether it is a time of day, or today in some time zone. A hidden one may be any time, such as a deadline."""
    if _CLOCK.fullmatch(value):
        return abs(int(value[:10]) - now) < _DAY_SECONDS
    today = datetime.fromtimestamp(now, UTC)
    days = {(today + timedelta(offset)).timetuple()[:3] for offset in (-1, 0, 1)}
    return any(is_hidden or len(each) == 3 or each[:3] in days for each in moments(value))


def is_fleeting(field: PageField, now: float) -> bool:
    """Whether it holds a version, a random key or the present time. An account's number looks random too."""
    is_hidden = field.kind == "hidden"
    name = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", field.name)).lower()
    if is_hidden and not _PARTY.search(name):
        is_key = _KEY_NAME.search(name) and any(map(_RANDOM.fullmatch, field.values))
        if is_key or _VERSION.search(name):
            return True
    return any(_is_present(each, now, is_hidden=is_hidden) for each in field.values)

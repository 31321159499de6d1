"""Cursor pagination, newest first, so that a page costs the same however deep it is."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet

from agentcore.text import clean
from dashboard.lib.errors import Refused

M = TypeVar("M", bound=Model)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def page(rows: QuerySet[M], cursor: str, size: int) -> tuple[list[M], str | None]:
    if cursor:
        moment, _, key = cursor.partition("-")
        try:
            before = _EPOCH + int(moment) * _MICROSECOND
            rows = rows.filter(Q(created_at__lt=before) | Q(pk__lt=clean(key)), created_at__lte=before)
        except (ValueError, OverflowError):
            raise Refused(400, "That cursor did not come from this list.") from None
    found = list(rows.order_by("-created_at", "-pk")[: size + 1])
    if len(found) <= size:
        return found, None
    last: Any = found[size - 1]
    return found[:size], f"{(last.created_at - _EPOCH) // _MICROSECOND}-{last.pk}"


def first_in_states(rows: QuerySet[M], states: Iterable[str], order: str, count: int) -> list[M]:
    """The first rows in any of those states. Each state is read in an index's order, where together they are sorted."""
    found = [row for state in states for row in rows.filter(state=state).order_by(order)[:count]]
    return sorted(found, key=attrgetter(order.lstrip("-")), reverse=order.startswith("-"))[:count]

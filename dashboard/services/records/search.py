"""Finds sessions for History, in a time that hardly depends on how many there are."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Annotated, Any, Literal

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver
from pydantic import AfterValidator, BaseModel, Field, model_validator

from agentcore.security.network.sites import endpoint_of, spell_endpoint
from agentcore.states import State
from agentcore.text import clean
from dashboard.lib import caseless, sql
from dashboard.models import Session, Term
from dashboard.services.records import words

FEW = 1500  # up to this many matches, fetching and sorting them is cheaper than scanning sessions in order
_MOST_WORDS = 8
_BATCH = 10_000  # a statement takes only so many values
# Each name costs one look into the index, where DISTINCT would read all of it.
_STARTERS = """
    WITH RECURSIVE names(name) AS (
        SELECT MIN(started_by) FROM dashboard_session
        UNION ALL
        SELECT (SELECT MIN(started_by) FROM dashboard_session WHERE started_by > name) FROM names WHERE name IS NOT NULL
    )
    SELECT name FROM names WHERE name IS NOT NULL
"""
Text = Annotated[str, Field(max_length=200), AfterValidator(clean)]
Day = Annotated[date, Field(ge=date(1970, 1, 2), le=date(9000, 1, 1))]


def _as_site(text: str) -> str:
    if not (endpoint := endpoint_of(text if "://" in text else f"http://{text}")):
        raise ValueError("must be a host, such as example.com or localhost:3000")
    return spell_endpoint(endpoint) if re.search(rf":{endpoint[1]}(/|$)", text) else endpoint[0]


class Filters(BaseModel, str_strip_whitespace=True):
    """`since` and `until` are days, both included, in the zone that is `utc_offset` minutes ahead of UTC."""

    q: Text = ""
    state: State | None = None
    person: Text = ""
    site: Annotated[Text, AfterValidator(_as_site)] = ""
    since: Day | None = None
    until: Day | None = None
    utc_offset: int = Field(0, ge=-1440, le=1440)
    had: Literal["change", "approval", "denial", "injection"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _empty_means_any(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if str(value).strip()}

    @property
    def any(self) -> bool:
        return bool(self.model_dump(exclude_defaults=True, exclude={"utc_offset"}))

    def in_period(self) -> Q:
        def start_of(day: date) -> datetime:
            return datetime.combine(day, time(), UTC) - timedelta(minutes=self.utc_offset)

        after = Q(created_at__gte=start_of(self.since)) if self.since else Q()
        return after & (Q(created_at__lt=start_of(self.until + timedelta(days=1))) if self.until else Q())


def index(session_id: str, terms: Iterable[str]) -> None:
    distinct = iter(dict.fromkeys(terms))
    while values := [value for term in islice(distinct, _BATCH) for value in (session_id, term.encode())]:
        rows = ", ".join(["(%s, %s)"] * (len(values) // 2))
        sql.first_row(f"INSERT INTO dashboard_term (session_id, term) VALUES {rows} ON CONFLICT DO NOTHING", *values)


@receiver(post_save, sender=Session)
def _index_title(instance: Session, created: bool, **_: object) -> None:
    if created:
        index(instance.pk, words.words_in(instance.title))


def _conditions(filters: Filters) -> list[QuerySet[Term]]:
    typed = words.words_in(re.sub(r"\bhttps?://(www\.)?", "", filters.q), _MOST_WORDS)
    exact = [words.site_term(filters.site)] if filters.site else []
    if filters.had:
        exact.append(words.had_term(filters.had))
    return [
        *(Term.objects.filter(term__gte=word.encode(), term__lt=word.encode() + b"\xff") for word in typed),
        *(Term.objects.filter(term=term.encode()) for term in exact),
    ]


def _spellings_of(person: str) -> list[str]:
    """The names on sessions that are this one but for their case. They outlast a person or a token."""
    with connection.cursor() as cursor:
        cursor.execute(_STARTERS)
        return [name for (name,) in cursor.fetchall() if caseless.folded(name) == caseless.folded(person)]


def matching(sessions: QuerySet[Session], filters: Filters) -> QuerySet[Session]:
    """Filter sessions. A rare term is looked up first; a common one is tested on the newest until the page is full."""
    rows = sessions.filter(filters.in_period())
    rows = rows.filter(state=filters.state) if filters.state else rows
    rows = rows.filter(started_by__in=_spellings_of(filters.person)) if filters.person else rows
    if filters.q and not words.words_in(filters.q):
        rows = rows.filter(Q(title__contains=filters.q) | Q(url__contains=filters.q))
    few: set[str] | None = None
    for terms in _conditions(filters):
        if terms[FEW:].exists():
            rows = rows.filter(Exists(terms.filter(session=OuterRef("pk"))))
        else:
            having = set(terms.values_list("session_id", flat=True))
            few = having if few is None else few & having
    return rows if few is None else rows.filter(pk__in=few)

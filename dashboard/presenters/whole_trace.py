"""A session's whole trace, read from the database a few rows at a time and with a fixed number of queries."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Max

from dashboard.models import Event, Session
from dashboard.presenters import documents
from dashboard.services.records import pictures

TRACE_VERSION = 1
ROWS_AT_ONCE = 50
CARDS_AT_ONCE = 5  # one can have megabytes
_TOTALS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "security_tokens", "cost")


class WholeTrace:
    """The log up to its present end, so that the queries of one export agree while the session goes on."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.last_seq: int = session.events.aggregate(last=Max("seq"))["last"] or 0
        self.events = session.events.filter(seq__lte=self.last_seq).order_by("seq")
        self._steps = session.steps.filter(event__seq__lte=self.last_seq)

    def _gate_records(self) -> dict[int | None, list[dict[str, Any]]]:
        """The gate's record by step. An event that names no recorded step belongs to the step that follows it."""
        places = list(self._steps.order_by("event__seq").values_list("event__seq", "number"))
        recorded = {number for _, number in places}
        asked = {each.pk: documents.asked_entry(each) for each in self.session.approvals.iterator(CARDS_AT_ONCE)}
        answers = documents.answers_by_write(self.events.filter(type="write_answer").iterator(ROWS_AT_ONCE))
        records: dict[int | None, list[dict[str, Any]]] = defaultdict(list)
        for event in self.events.filter(type__in=("approval", "write", "verdict")).iterator(ROWS_AT_ONCE):
            if (number := event.data.get("step")) not in recorded:
                following = bisect(places, event.seq, key=lambda place: place[0])
                number = places[following][1] if following < len(places) else None
            records[number] += documents.gate_record([event], asked, answers)
        return records

    def steps(self, files: pictures.SessionFiles, order: str) -> Iterator[dict[str, Any]]:
        """Yield each step with the gate's record and its model calls."""
        records = self._gate_records()
        for row in self._steps.select_related("event").order_by(order).iterator(ROWS_AT_ONCE):
            step = row.as_json()
            calls = pictures.unpack(files.read(step.pop("transcript", "")))
            yield step | {"gate": records.get(row.number, []), "model_calls": calls}

    def document(self) -> dict[str, Any]:
        """The trace as JSON. Its lists are iterators, for `json_export`."""
        session, others = self.session, self.events.exclude(type__in=("thought", "step"))
        return {
            "version": TRACE_VERSION,
            **documents.summary(session),
            "usage": {name: getattr(session, name) for name in _TOTALS},
            "steps": self.steps(pictures.SessionFiles(session, with_pictures=False), "number"),
            "approvals": map(documents.approval, session.approvals.order_by("created_at").iterator(CARDS_AT_ONCE)),
            "events": map(Event.as_json, others.iterator(ROWS_AT_ONCE)),
        }

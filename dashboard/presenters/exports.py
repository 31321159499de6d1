"""Downloads: a file, a trace, approvals and changes."""

from collections.abc import Iterator
from typing import IO

from django.db.models import QuerySet
from django.http.response import HttpResponseBase

from dashboard.formats.csv_export import attachment, csv_response
from dashboard.formats.downloads import file_response
from dashboard.formats.json_export import json_response
from dashboard.models import Approval, Session
from dashboard.presenters import html_report
from dashboard.presenters.whole_trace import CARDS_AT_ONCE, WholeTrace
from dashboard.services.records import handed_over, workspaces
from dashboard.services.records.changes import each_write
from dashboard.services.sessions import lifecycle

_CHANGE_COLUMNS = (
    *("At (UTC)", "Step", "Action", "Field", "Before", "After"),
    *("Method", "Address", "Allowed by", "Outcome", "Status"),
)
_APPROVAL_COLUMNS = (
    *("Asked (UTC)", "Status", "Decided by", "Decided (UTC)", "Scope", "Note", "Action", "Reason", "Page"),
    *("Method", "Address", "Task", "Started by", "Session", "Approval"),
)


def _download(name: str, file: IO[bytes]) -> HttpResponseBase:
    """Serve a file as a download. Shown inline, its scripts would run with the dashboard's origin."""
    return file_response(file, "application/octet-stream", attachment(" ".join(name.split())))


def workspace_file(session_id: str, path: str) -> HttpResponseBase:
    return _download(*workspaces.open_file(lifecycle.usable_session(session_id).pk, path))


def handed_file(session_id: str, seq: int, number: int) -> HttpResponseBase:
    return _download(*handed_over.open_copy(lifecycle.get_session(session_id).pk, seq, number))


def trace_json(session: Session) -> HttpResponseBase:
    return json_response(WholeTrace(session).document(), attachment(f"trace-{session.pk}.json"), indent=1)


def report(session: Session) -> HttpResponseBase:
    return file_response(html_report.write(session), "text/html; charset=utf-8", attachment(f"trace-{session.pk}.html"))


def approvals(rows: QuerySet[Approval], name: str) -> HttpResponseBase:
    def cells() -> Iterator[list[object]]:
        for row in rows.select_related("session").order_by("created_at").iterator(CARDS_AT_ONCE):
            asked, decided = (f"{each:%Y-%m-%d %H:%M:%S}" if each else "" for each in (row.created_at, row.decided_at))
            action, request = row.question["action"], row.question["request"] or {}
            decision = [row.status, row.decided_by, decided, row.scope, row.note]
            about = [action["summary"], row.question["reason"], action["page_url"]]
            session = [row.session.title, row.session.started_by, row.session_id]
            yield [asked, *decision, *about, request.get("method"), request.get("url"), *session, row.pk]

    return csv_response(name, _APPROVAL_COLUMNS, cells())


def changes(session: Session) -> HttpResponseBase:
    """A row for each field that a write changed, or one for the write if it changed none."""

    def cells() -> Iterator[list[object]]:
        for write in each_write(session.pk):
            when = [f"{write.at:%Y-%m-%d %H:%M:%S}", write.step, write.action]
            request = [write.method, write.url, write.released_by, write.outcome, write.status]
            fields = [(each["label"], each["before"], each["after"]) for each in write.changes] or [("", "", "")]
            for field in fields:
                yield [*when, *field, *request]

    return csv_response(f"changes-{session.pk}.csv", _CHANGE_COLUMNS, cells())

"""Files to take away: a trace, approvals, changes, and the results of a skill's rows."""

import json
from collections.abc import Iterator

from django.db.models import QuerySet
from django.http import HttpResponse, JsonResponse

from dashboard.formats.csv_export import csv_response
from dashboard.models import Approval, Session, SkillJob
from dashboard.presenters import documents, skills, trace
from dashboard.services.records.changes import writes

_CHANGE_COLUMNS = (
    *("At (UTC)", "Step", "Action", "Field", "Before", "After"),
    *("Method", "Address", "Allowed by", "Outcome", "Status"),
)
_APPROVAL_COLUMNS = (
    *("Asked (UTC)", "Status", "Decided by", "Decided (UTC)", "Scope", "Note", "Action", "Reason", "Page"),
    *("Method", "Address", "Task", "Started by", "Session", "Approval"),
)


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def trace_json(session: Session) -> HttpResponse:
    headers = _attachment(f"trace-{session.pk}.json")
    return JsonResponse(documents.trace(session), headers=headers, json_dumps_params={"indent": 1})


def report(session: Session) -> HttpResponse:
    return HttpResponse(trace.report(session), headers=_attachment(f"trace-{session.pk}.html"))


def approvals(rows: QuerySet[Approval], name: str) -> HttpResponse:
    def cells() -> Iterator[list[object]]:
        for row in rows.select_related("session").order_by("created_at").iterator():
            asked, decided = (f"{each:%Y-%m-%d %H:%M:%S}" if each else "" for each in (row.created_at, row.decided_at))
            action, request = row.question["action"], row.question["request"] or {}
            decision = [row.status, row.decided_by, decided, row.scope, row.note]
            about = [
                action["summary"],
                row.question["reason"],
                action["page_url"],
                request.get("method"),
                request.get("url"),
            ]
            yield [asked, *decision, *about, row.session.title, row.session.started_by, row.session_id, row.pk]

    return csv_response(name, _APPROVAL_COLUMNS, cells())


def changes(session: Session) -> HttpResponse:
    """A row for each field that a write changed, or one for the write if it changed none."""
    rows = (
        [
            *(f"{write.at:%Y-%m-%d %H:%M:%S}", write.step, write.action, each["label"], each["before"], each["after"]),
            *(write.method, write.url, write.released_by, write.outcome, write.status),
        ]
        for write in writes(session.pk)
        for each in write.changes or [dict.fromkeys(("label", "before", "after"), "")]
    )
    return csv_response(f"changes-{session.pk}.csv", _CHANGE_COLUMNS, rows)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def results(job: SkillJob) -> HttpResponse:
    runs = skills.runs(job.runs.order_by("row"), job)
    params, outputs = (
        list(dict.fromkeys(name for run in runs for name in run[part])) for part in ("params", "outputs")
    )
    rows = (
        [
            run["row"],
            *map(run["params"].get, params),
            run["state"],
            *(as_text(run["outputs"].get(name)) for name in outputs),
            run["error"],
        ]
        for run in runs
    )
    return csv_response(f"{job.skill.key}-results.csv", ["Row", *params, "Result", *outputs, "Error"], rows)

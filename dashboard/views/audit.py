"""The audit record: a page, and the same as a file."""

from typing import get_args
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET

from dashboard.access import person
from dashboard.formats.csv_export import csv_response
from dashboard.lib import forms, paging
from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.services import audit
from dashboard.views.common import needs

_PAGE_SIZE = 100
_MOST_EXPORTED = 200_000
_PERIODS = {1: "Last 24 hours", 7: "Last 7 days", 30: "Last 30 days", 365: "Last year", 0: "All time"}
_COLUMNS: tuple[str, ...] = ("kind", "actor", "summary", "answer", "site", "session_id", "session_title", "started_by")
_COLUMNS += ("code", "approvers", "approval_id", "grant_id", "write_id")
_COLUMNS += ("id", "link", "hash", "answer_link", "answer_hash")
_KINDS = {"takeover": "Take-over"}  # the others are capitalised
_CODES = {
    "action": "With the rest of its action",
    "page": "With a rule for its page",
    "session": "With a rule for its session",
    "standing": "With a rule for every session",
    "allowance": "With an allowance",
    "rows": "With the job’s other rows",
    "read": "As a known read",
    "void": "Approved, and then not used",
    "later_answer": "A later answer to this write",
}


def _filters(request: HttpRequest) -> audit.Filters:
    when = {"days": "Period", "since": "Or from (UTC)", "until": "To"}
    return forms.read(request, audit.Filters, q="Search", actor="Who", approver="Approved by", **when)


@require_GET
@needs("admin")
def page(request: HttpRequest) -> HttpResponse:
    filters = _filters(request)
    matching = audit.matching(filters)
    entries, following = paging.page(matching, request.GET.get("cursor", ""), _PAGE_SIZE)
    kinds = {kind: _KINDS.get(kind, kind.capitalize()) for kind in get_args(audit.Kind)}
    named = Session.objects.filter(pk__in={each.session_id for each in entries})
    kept = set(named.values_list("pk", flat=True))
    context = {
        "entries": [
            (each, kinds.get(each.kind, each.kind), _CODES.get(each.code), each.session_id in kept) for each in entries
        ],
        "seen": set(person(request.user).visible(named).values_list("pk", flat=True)),
        "total": matching.count(),
        "next": following,
        "filters": filters,
        "query": urlencode(filters.model_dump(exclude_defaults=True)),
        "kinds": kinds,
        "periods": _PERIODS,
    }
    return render(request, "dashboard/audit.html", context)


@require_GET
@needs("admin")
def export(request: HttpRequest) -> HttpResponseBase:
    matching = audit.matching(_filters(request)).order_by("created_at", "pk")
    if (total := matching.count()) > _MOST_EXPORTED:
        raise Refused(413, f"{total:,} entries match, and a file holds {_MOST_EXPORTED:,}. Choose a shorter period.")
    found = matching.values_list("created_at", *_COLUMNS).iterator()
    rows = ([at.isoformat(timespec="seconds"), *rest] for at, *rest in found)
    return csv_response(f"audit-{timezone.now():%Y-%m-%d}.csv", ["time", *_COLUMNS], rows)

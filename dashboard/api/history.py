"""Searches, reports on and deletes past sessions."""

from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from ninja import Query

from dashboard.api.base import api, caller
from dashboard.formats.json_export import json_response
from dashboard.lib import paging
from dashboard.models import Session
from dashboard.presenters import documents, exports
from dashboard.presenters.changes import as_json
from dashboard.services.records import changes, search
from dashboard.services.sessions import lifecycle, retention

_PAGE_SIZE = 50


class _Search(search.Filters):
    cursor: str = ""


@api.get("/v1/sessions", summary="Search the history", tags=["history"])
def find(request: HttpRequest, filters: Query[_Search]) -> dict[str, Any]:
    found = search.matching(caller(request).visible(Session.objects.all()), filters)
    rows, following = paging.page(found, filters.cursor, _PAGE_SIZE)
    return {"items": list(map(documents.summary, rows)), "next": following}


@api.get("/v1/sessions/{session_id}/changes", summary="Each write that the session released", tags=["history"])
def list_changes(request: HttpRequest, session_id: str) -> HttpResponseBase:
    writes = changes.each_write(lifecycle.get_session(session_id).pk)
    return json_response({"items": map(as_json, writes), "next": None})


@api.get("/v1/sessions/{session_id}/report", summary="The trace as one HTML file", tags=["history"])
def report(request: HttpRequest, session_id: str) -> HttpResponseBase:
    return exports.report(lifecycle.get_session(session_id))


@api.delete("/v1/sessions/{session_id}", summary="Delete a session with its trace", tags=["history"])
def delete(request: HttpRequest, session_id: str) -> dict[str, Any]:
    retention.delete_session(session_id, caller(request))
    return {"ok": True, "session_id": session_id}

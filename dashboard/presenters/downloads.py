"""Workspace files as responses."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from dashboard.services.records import workspaces
from dashboard.services.sessions import lifecycle


def workspace_file(session_id: str, path: str) -> HttpResponse:
    """Always an attachment: shown in place, a page's file would run as the dashboard."""
    name, content = workspaces.read(lifecycle.usable_session(session_id).pk, path)
    disposition = content_disposition_header(as_attachment=True, filename=" ".join(name.split())) or "attachment"
    return HttpResponse(content, "application/octet-stream", headers={"Content-Disposition": disposition})

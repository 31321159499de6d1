"""Workspace files as responses."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from agentcore.errors import ActionError, Blocked, NotUnderstood
from dashboard.access import Refused
from dashboard.services import files, sessions


def as_refusal(error: ActionError, otherwise: int) -> Refused:
    return Refused(400 if isinstance(error, Blocked | NotUnderstood) else otherwise, str(error))


def workspace_file(session_id: str, path: str) -> HttpResponse:
    """Always an attachment: shown in place, a page's file would run as the dashboard."""
    try:
        file = files.workspace_of(sessions.usable(session_id).pk).existing(path)
    except ActionError as error:
        raise as_refusal(error, 404) from None
    disposition = content_disposition_header(as_attachment=True, filename=" ".join(file.name.split())) or "attachment"
    return HttpResponse(file.read_bytes(), "application/octet-stream", headers={"Content-Disposition": disposition})

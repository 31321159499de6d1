"""The live view's HTTP routes: visited pages, downloads and uploads."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_GET, require_POST

from dashboard.access import person
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.services import permissions
from dashboard.services.records import visits, workspaces
from dashboard.services.sessions import lifecycle
from dashboard.views.common import if_changed, version_of


@require_GET
def visited_pages(request: HttpRequest, session_id: str) -> HttpResponse:
    found = visits.pages(session_id)
    version = version_of([(each.pk, each.title) for each in found])
    return if_changed(request, "dashboard/live/visits.html", {"visits": found, "version": version, "id": session_id})


@require_GET
def downloads(request: HttpRequest, session_id: str) -> HttpResponse:
    found = visits.downloads(session_id)
    version = version_of([(each.pk, each.received, each.complete, each.failure) for each in found])
    context = {"downloads": found, "version": version, "id": session_id}
    return if_changed(request, "dashboard/live/downloads.html", context)


@require_POST
def upload(request: HttpRequest, session_id: str) -> JsonResponse:
    """Save one file from the operator's machine under uploads/ in the workspace."""
    permissions.admit_file(lifecycle.usable_session(session_id).pk, person(request.user))
    file, path = request.FILES.get("file"), forms.field(request, "path")
    if file is None or not path or {"", ".."} & set(path.split("/")):
        raise Refused(400, "An upload needs a file, and a path for it.")
    return JsonResponse({"path": workspaces.put(session_id, {f"uploads/{path}": file})[0]})

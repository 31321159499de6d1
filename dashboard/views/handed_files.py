"""A file that a result hands over: its download, and its preview."""

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET

from dashboard.formats import previews
from dashboard.presenters.exports import handed_file
from dashboard.services.records import handed_over

_A_DAY = {"Cache-Control": "private, max-age=86400"}  # a copy never changes


@require_GET
def download(request: HttpRequest, session_id: str, seq: int, number: int) -> HttpResponseBase:
    return handed_file(session_id, seq, number)


@require_GET
def preview(request: HttpRequest, session_id: str, seq: int, number: int) -> HttpResponse:
    name, content = handed_over.read(session_id, seq, number)
    place = {"session_id": session_id, "seq": seq, "number": number}
    context = {"name": name, "preview": previews.preview(name, content), **place}
    return HttpResponse(render_to_string("dashboard/file_preview.html", context), headers=_A_DAY)


@require_GET
def picture(request: HttpRequest, session_id: str, seq: int, number: int) -> HttpResponse:
    if (jpeg := previews.picture(handed_over.read(session_id, seq, number)[1])) is None:
        raise Http404
    return HttpResponse(jpeg, "image/jpeg", headers=_A_DAY)

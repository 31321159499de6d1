"""The session page, with its messages, controls, console and files."""

import mimetypes

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_POST
from pydantic import Json

from agentcore.events import Quote
from dashboard.access import person
from dashboard.lib import forms
from dashboard.presenters.exports import workspace_file
from dashboard.services import permissions
from dashboard.services.records import pictures
from dashboard.services.sessions import commands, lifecycle
from dashboard.services.setup import browsers
from dashboard.views.common import message_in, nothing

_CONSOLE_SECONDS = 120


@require_GET
def page(request: HttpRequest, session_id: str) -> HttpResponse:
    context = {"session": lifecycle.get_session(session_id), "search": browsers.current().search}
    return render(request, "dashboard/session.html", context)


@require_POST
def say(request: HttpRequest, session_id: str) -> HttpResponse:
    marked = {}
    if forms.field(request, "quote"):
        marked["quote"] = forms.field(request, "quote", Json[Quote])
        marked["images"] = forms.field(request, "pictures", list[str])
    message = message_in(request, "Message", **marked)
    lifecycle.say(session_id, person(request.user), message, wakes=False)
    return nothing()


@require_POST
def control(request: HttpRequest, session_id: str, kind: lifecycle.Control) -> HttpResponse:
    lifecycle.control(session_id, person(request.user), kind)
    return nothing()


@require_POST
def allow(request: HttpRequest, session_id: str, seq: int) -> HttpResponse:
    lifecycle.allow_server(session_id, person(request.user), seq)
    return HttpResponse("")


@require_POST
async def run_command(request: HttpRequest, session_id: str) -> HttpResponse:
    batch = commands.Batch(commands=[forms.field(request, "command")], timeout=_CONSOLE_SECONDS)
    execution = await commands.run(session_id, person(await request.auser()), batch)
    return HttpResponse(render_to_string("dashboard/console_entry.html", execution.results[0]))


@require_GET
def picture(request: HttpRequest, session_id: str, name: str) -> HttpResponse:
    if (content := pictures.read(lifecycle.get_session(session_id).pk, name)) is None:
        raise Http404
    return HttpResponse(content, mimetypes.guess_type(name)[0], headers={"Cache-Control": "private, max-age=86400"})


@require_GET
def file(request: HttpRequest, session_id: str) -> HttpResponseBase:
    permissions.check_files(session_id, person(request.user))
    return workspace_file(session_id, request.GET.get("path", ""))

import hashlib
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from dashboard.services.sessions import Attachment, Message


def message_in(request: HttpRequest) -> Message:
    uploads = request.FILES.getlist("attachments")
    attachments = [Attachment.model_construct(name=str(upload.name), content=upload.read()) for upload in uploads]
    return Message(message=request.POST.get("message", ""), attachments=attachments)


def nothing() -> HttpResponse:
    return HttpResponse(status=204)


def refreshed(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return HttpResponseClientRefresh()


def version_of(state: object) -> str:
    return hashlib.sha256(repr(state).encode()).hexdigest()[:12]


def if_changed(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """For a part that polls. Left alone while nothing changes, it keeps its focus and what was typed into it."""
    return nothing() if request.GET.get("version") == context["version"] else render(request, template, context)

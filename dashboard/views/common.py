import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh
from pydantic import BaseModel

from agentcore.policies import Policy
from dashboard.access import Scope, person
from dashboard.services.sessions.lifecycle import Attachment, Message

View = TypeVar("View", bound=Callable[..., Any])


class CeilingForm(BaseModel):
    ceiling: Policy


def needs(scope: Scope) -> Callable[[View], View]:
    """For a synchronous view. Services check too; this refuses before a page is shown or a form is read."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> Any:
            person(request.user).require(scope)
            return view(request, **arguments)

        return cast(View, guarded)

    return guard


def filled_in(request: HttpRequest) -> dict[str, Any]:
    return {name: value for name, value in request.POST.items() if value}


def message_in(request: HttpRequest) -> Message:
    uploads = request.FILES.getlist("attachments")
    attachments = [Attachment.model_construct(name=str(upload.name), content=upload.read()) for upload in uploads]
    return Message(message=request.POST.get("message", ""), attachments=attachments)


def nothing() -> HttpResponse:
    return HttpResponse(status=204)


def refreshed(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return HttpResponseClientRefresh()


def shown_once(request: HttpRequest, text: str, value: str) -> HttpResponse:
    """For a token or a link. It is only in this response, since a message would be stored with the cookie's session."""
    return render(request, "dashboard/settings/shown_once.html", {"text": text, "value": value})


def version_of(state: object) -> str:
    return hashlib.sha256(repr(state).encode()).hexdigest()[:12]


def if_changed(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """For a part that polls. Left alone while nothing changes, it keeps its focus and what was typed into it."""
    return nothing() if request.GET.get("version") == context["version"] else render(request, template, context)

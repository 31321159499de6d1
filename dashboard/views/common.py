"""Helpers that several views share."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from dashboard.access import Scope, person
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.services.sessions.lifecycle import Attachment, Message, Options

View = TypeVar("View", bound=Callable[..., Any])
PRIVATE_PROFILE = "!private"


def needs(scope: Scope) -> Callable[[View], View]:
    """Require a scope for a synchronous view. Services check too, but this refuses before a form is read."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> Any:
            person(request.user).require(scope)
            return view(request, **arguments)

        return cast(View, guarded)

    return guard


def message_in(request: HttpRequest, label: str, **more: Any) -> Message:
    """Read the message that is typed in the field with this label, and its attachments."""
    uploads = request.FILES.getlist("attachments")
    attachments = [Attachment.model_construct(name=str(upload.name), content=upload) for upload in uploads]
    values = {"message": forms.field(request, "message"), "attachments": attachments, **more}
    message = forms.validate(Message, values, message=label, attachments="Attach", images="Quote")
    if message.is_empty:
        raise Refused(400, f"{label}: cannot be empty")
    return message


def options_in(request: HttpRequest) -> tuple[Options, bool]:
    """Read a new session's options, and whether to use the person's own profile when they name none."""
    sites = {"allowed_sites": "Only these sites", "blocked_sites": "Never these sites"}
    options = forms.read(request, Options, write_origin="Allow writes without asking on", **sites)
    if options.profile == PRIVATE_PROFILE:
        return options.model_copy(update={"profile": ""}), False
    return options, True


def nothing() -> HttpResponse:
    return HttpResponse(status=204)


def go_to(route: str, *arguments: object) -> HttpResponse:
    """Have htmx load the named route as a whole page."""
    return HttpResponseClientRedirect(reverse(route, args=arguments))


def refreshed(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return HttpResponseClientRefresh()


def shown_once(request: HttpRequest, text: str, value: str) -> HttpResponse:
    """Show a token or a link in this response only. A Django message would store it in the session."""
    return render(request, "dashboard/settings/shown_once.html", {"text": text, "value": value})


def version_of(state: object) -> str:
    return hashlib.sha256(repr(state).encode()).hexdigest()[:12]


def if_changed(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """Render a polled fragment, or answer 204 if it is unchanged, so that it keeps its focus and typed text."""
    return nothing() if request.GET.get("version") == context["version"] else render(request, template, context)

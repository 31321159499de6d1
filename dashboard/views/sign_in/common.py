"""Helpers that the screens of signing in share."""

from typing import Any, cast
from urllib.parse import urlencode, urlsplit

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from dashboard.config import load_config
from dashboard.lib.errors import Refused
from dashboard.services.team.sign_in import cookies, factors

_LONGEST_NEXT = 2000
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def address(request: HttpRequest, path: str) -> str:
    """The whole address of a path, as people reach it."""
    public = load_config().public_url
    return public.rstrip("/") + path if public else request.build_absolute_uri(path)


def origin(request: HttpRequest) -> str:
    """Our origin, as a browser spells it."""
    parts = urlsplit(address(request, "/"))
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(_DEFAULT_PORTS[parts.scheme])}"


def next_page(request: HttpRequest, otherwise: str = "fleet") -> str:
    """The path in `next` if it is ours, or else that route's."""
    path = request.GET.get("next", "")
    is_path = path.startswith("/") and path.isprintable() and len(path) <= _LONGEST_NEXT
    return path if is_path and url_has_allowed_host_and_scheme(path, None) else reverse(otherwise)


def via(route: str, then: str) -> str:
    return f"{reverse(route)}?{urlencode({'next': then}, safe='/')}"


def holder(request: HttpRequest) -> User:
    """Whoever is signed in, also if they must still add a second factor."""
    return cookies.enrolling(request) or cast(User, request.user)


def can_confirm(user: User) -> bool:
    return user.has_usable_password() or factors.of(user).exists()


def ask_to_confirm(request: HttpRequest, then: str) -> HttpResponse | None:
    """Send somebody to confirm who they are, unless they did so recently or have nothing to do it with."""
    if cookies.is_recent(request) or not can_confirm(holder(request)):
        return None
    redirect = HttpResponseClientRedirect if "HX-Request" in request.headers else HttpResponseRedirect
    return redirect(via("confirm", then))


def alone(request: HttpRequest, template: str, problem: Refused | None = None, **context: Any) -> HttpResponse:
    """Render a page without the navigation, which the base template shows to a `user`."""
    context |= {"user": None, "problem": problem}
    return render(request, f"dashboard/{template}", context, status=problem.status if problem else 200)

"""Security headers, required sign-in, and refusals as responses."""

import sys
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from asgiref.sync import sync_to_async
from django.contrib.auth.middleware import AuthenticationMiddleware, LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin
from django.utils.functional import SimpleLazyObject
from django.views.defaults import server_error
from django_htmx.http import HttpResponseClientRedirect
from pydantic import ValidationError

from dashboard.access import person
from dashboard.lib import outages
from dashboard.lib.errors import Refused
from dashboard.services.team import guard
from dashboard.services.team.sign_in import cookies

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_OWN_CHANNELS = ("add-channel", "add-device", "save-channel", "test-channel", "remove-channel")
_WHILE_ENROLLING = ("add-factor", "confirm", "sign-out")  # all that somebody who must add a second factor may reach
_OWN_SIGN_IN = ("sign-in", "second-factor", "join", "connect-sso", "remove-factor", "new-recovery-codes")
_OWN_ACCOUNT = ("account", *_WHILE_ENROLLING, *_OWN_SIGN_IN, *_OWN_CHANNELS)  # all that a viewer may post to
_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@async_only_middleware
def security_headers(get_response: Handler) -> Handler:
    async def add_headers(request: HttpRequest) -> HttpResponseBase:
        response = await get_response(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return add_headers


def abilities(request: HttpRequest) -> dict[str, Any]:
    """Gives templates `who`, and `can.run`, `can.approve` and `can.admin`."""
    user = getattr(request, "user", None)
    who = person(user) if user and user.is_authenticated else None
    return {"who": who, "can": dict.fromkeys(sorted(who.scopes), True) if who else {}}


def _explain(request: HttpRequest, refusal: Refused) -> HttpResponse:
    """Render a refusal. htmx gets plain text, which the page shows beside the form that was sent."""
    if "HX-Request" in request.headers:
        return HttpResponse(str(refusal), "text/plain; charset=utf-8", refusal.status)
    return render(request, "dashboard/refused.html", {"problem": refusal}, status=refusal.status)


def _unavailable(request: HttpRequest, outage: str) -> HttpResponse:
    """Report an outage. The page is rendered without the request, whose user would take a query."""
    headers = outages.headers_for(outage)
    if "HX-Request" in request.headers:
        return HttpResponse(outage, "text/plain; charset=utf-8", 503, headers=headers)
    return HttpResponse(render_to_string("dashboard/refused.html", {"problem": outage}), status=503, headers=headers)


def failed(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`. It also gets the errors of middleware, which `process_exception` does not."""
    if (error := sys.exception()) and (outage := outages.explain(error)):
        return _unavailable(request, outage)
    return server_error(request)


class Authentication(AuthenticationMiddleware):
    """Sets `request.user` as Django does, but only for a cookie that the rules of signing in admit."""

    def process_request(self, request: Any) -> None:
        request.user = SimpleLazyObject(lambda: cookies.admitted(request))
        request.auser = sync_to_async(lambda: cookies.admitted(request))


class SignInRequired(LoginRequiredMiddleware):
    """Requires a sign-in. Also, a viewer may change nothing, and a session is shown only to those who may see it."""

    def process_view(self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any) -> Any:
        user: Any = request.user
        route = request.resolver_match and request.resolver_match.url_name
        if not user.is_authenticated:
            if route in _WHILE_ENROLLING and cookies.enrolling(request):
                return None
            return super().process_view(request, view_func, view_args, view_kwargs)
        who = user.principal = person(user)

        async def same_user() -> Any:
            return user

        request.auser = same_user
        try:
            if request.method not in ("GET", "HEAD") and route not in _OWN_ACCOUNT:
                who.require("run")
            user.principal = guard.check(who, view_kwargs)
        except Refused as refusal:
            return _explain(request, refusal)
        return None

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        """Redirect to sign-in or enrolment. htmx gets HX-Redirect, or it would put that page inside the current one."""
        first = "add-factor" if cookies.enrolling(request) else "sign-in"
        if "HX-Request" not in request.headers:
            return redirect_to_login(request.get_full_path(), first)
        page = urlsplit(request.headers.get("HX-Current-URL", "/")).path
        response: HttpResponse = HttpResponseClientRedirect(redirect_to_login(page, first).url)
        return response


class ExplainRefusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, ValidationError):
            exception = Refused.for_input(exception.errors())
        elif outage := outages.explain(exception):
            return _unavailable(request, outage)
        return _explain(request, exception) if isinstance(exception, Refused) else None

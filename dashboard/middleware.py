"""What holds for every HTTP response."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from pydantic import ValidationError

from dashboard.access import Refused

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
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


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        """htmx would follow a redirect, and put the sign-in page inside the current one."""
        if "HX-Request" not in request.headers:
            return super().handle_no_permission(request, view_func)
        page = urlsplit(request.headers.get("HX-Current-URL", "/")).path
        response: HttpResponse = HttpResponseClientRedirect(redirect_to_login(page).url)
        return response


class ExplainRefusals(MiddlewareMixin):
    """htmx gets plain text, which the page shows beside the form that was sent."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, ValidationError):
            exception = Refused.for_input(exception.errors())
        if not isinstance(exception, Refused):
            return None
        if "HX-Request" in request.headers:
            return HttpResponse(str(exception), "text/plain; charset=utf-8", exception.status)
        return render(request, "dashboard/refused.html", {"problem": exception}, status=exception.status)

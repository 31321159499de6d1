"""The OpenAPI page. It needs a sign-in, not a token, and loads nothing from a CDN."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from dashboard.api.base import describe_api
from dashboard.middleware import CONTENT_POLICY


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    response = render(request, "dashboard/api_docs.html")
    response["Content-Security-Policy"] = CONTENT_POLICY.replace("img-src 'self'", "img-src 'self' data:")  # its icons
    return response


@require_GET
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(describe_api())

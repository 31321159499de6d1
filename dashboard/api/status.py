"""Health, metrics and the OpenAPI schema."""

import asyncio
from typing import Any

from django.http import HttpRequest, HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from agentcore import states
from dashboard import bus
from dashboard.api.base import api, caller, describe_api
from dashboard.config import load_config
from dashboard.lib import outages
from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.services.notifications import metrics

_HEALTH_SECONDS = 3


@api.get("/health", auth=None, summary="Whether the server is up", tags=["status"])
async def health(request: HttpRequest) -> dict[str, Any]:
    active = Session.objects.filter(state__in=("idle", "queued", *states.UNDER_WAY))
    try:
        count = await asyncio.wait_for(bus.db(active.count), _HEALTH_SECONDS if load_config().clustered else None)
    except TimeoutError:
        raise Refused(503, outages.DATABASE_AWAY) from None
    return {"ok": True, "browser_mode": load_config().browser_mode, "sessions": count}


@api.get("/metrics", summary="Metrics for Prometheus", tags=["status"])
def prometheus(request: HttpRequest) -> HttpResponse:
    if "admin" not in (who := caller(request)).scopes:
        who.require("approve")
    return HttpResponse(metrics.of_service(), CONTENT_TYPE_PLAIN_0_0_4)


@api.get("/browser/mode", summary="Whether the browser has a window", tags=["status"])
async def browser_mode(request: HttpRequest) -> dict[str, str]:
    return {"mode": load_config().browser_mode}


@api.get("/v1/openapi.json", include_in_schema=False)
def openapi(request: HttpRequest) -> dict[str, Any]:
    return describe_api()

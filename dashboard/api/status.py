from typing import Any

from django.http import HttpRequest

from dashboard import bus
from dashboard.api.base import api, describe_api
from dashboard.config import load_config
from dashboard.models import Session
from dashboard.models.sessions import UNDER_WAY


@api.get("/health", auth=None, summary="Whether the server is up", tags=["status"])
async def health(request: HttpRequest) -> dict[str, Any]:
    active = await bus.db(Session.objects.filter(state__in=("idle", *UNDER_WAY)).count)
    return {"ok": True, "browser_mode": load_config().browser_mode, "sessions": active}


@api.get("/browser/mode", summary="Whether the browser has a window", tags=["status"])
async def browser_mode(request: HttpRequest) -> dict[str, str]:
    return {"mode": load_config().browser_mode}


@api.get("/v1/openapi.json", include_in_schema=False)
def openapi(request: HttpRequest) -> dict[str, Any]:
    return describe_api()

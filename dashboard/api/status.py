from typing import Any

from django.http import HttpRequest

from dashboard import bus
from dashboard.api.base import api
from dashboard.config import load_config
from dashboard.models import Session
from dashboard.models.sessions import UNDER_WAY


@api.get("/health", auth=None)
async def health(request: HttpRequest) -> dict[str, Any]:
    active = await bus.db(Session.objects.filter(state__in=("idle", *UNDER_WAY)).count)
    return {"ok": True, "browser_mode": load_config().browser_mode, "sessions": active}


@api.get("/browser/mode")
async def browser_mode(request: HttpRequest) -> dict[str, str]:
    return {"mode": load_config().browser_mode}

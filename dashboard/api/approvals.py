"""Lists approvals and decides on them."""

from typing import Any

from django.http import HttpRequest

from agentcore.text import clean
from dashboard import bus
from dashboard.api.base import api, caller
from dashboard.lib.errors import Refused
from dashboard.lib.paging import page
from dashboard.models import Approval
from dashboard.models.approvals import STATUSES
from dashboard.presenters import documents
from dashboard.services import approvals

_PAGE_SIZE = 100


@api.get("/v1/approvals", summary="List approvals", tags=["approvals"])
async def listed(request: HttpRequest, status: str = "", session_id: str = "", cursor: str = "") -> dict[str, Any]:
    if status and status not in STATUSES:
        raise Refused(400, f"status: must be one of {', '.join(STATUSES)}")
    filters = {name: clean(value) for name, value in (("status", status), ("session_id", session_id)) if value}
    matching = caller(request).visible(Approval.objects.filter(**filters), "session__owner")

    def read() -> dict[str, Any]:
        rows, following = page(matching, cursor, _PAGE_SIZE)
        return {"items": list(map(documents.approval, rows)), "next": following}

    return await bus.db(read)


@api.post("/v1/approvals/{approval_id}", summary="Approve or deny", tags=["approvals"])
async def decide(request: HttpRequest, approval_id: str, body: approvals.Answer) -> dict[str, Any]:
    """Where two people must agree, the first yes leaves it `pending`, with `votes` and `required`."""
    return await bus.db(lambda: documents.approval(approvals.decide(approval_id, caller(request), body)))

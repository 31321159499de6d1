"""Lists, imports and revokes known reads."""

from typing import Any

from django.http import HttpRequest, JsonResponse

from dashboard.api.base import api, caller
from dashboard.lib.paging import page
from dashboard.models import KnownRead
from dashboard.services.permits import grants, import_export

_PAGE_SIZE = 1000
_CONTENT = {"application/json": {"schema": {"type": ["array", "object"]}}}
_A_LIST = {"requestBody": {"required": True, "content": _CONTENT}}


@api.get("/v1/known-reads", summary="List known reads", tags=["approvals"])
def list_known_reads(request: HttpRequest, cursor: str = "") -> dict[str, Any]:
    caller(request).require("approve")
    rows, following = page(caller(request).without_private(KnownRead.objects.all()), cursor, _PAGE_SIZE)
    return {"items": list(map(import_export.as_item, rows)), "next": following}


@api.post("/v1/known-reads", summary="Import known reads, as listed", tags=["approvals"], openapi_extra=_A_LIST)
def import_known_reads(request: HttpRequest) -> JsonResponse:
    result = import_export.import_file(request.body, caller(request))
    counts = {"added": result.added, "known": result.known, "left_out": result.left_out}
    return JsonResponse({"items": list(map(import_export.as_item, result.reads)), **counts}, status=201)


@api.delete("/v1/known-reads/{read_id}", summary="Revoke a known read", tags=["approvals"])
def revoke_known_read(request: HttpRequest, read_id: str) -> dict[str, bool]:
    grants.revoke_read(read_id, caller(request))
    return {"ok": True}

"""Grants, lists, shares and revokes allowances."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, JsonResponse
from pydantic import BaseModel, Field

from dashboard.api.base import api, caller
from dashboard.lib.paging import page
from dashboard.presenters import documents
from dashboard.services.allowances import grants, sharing, usage
from dashboard.services.team import sharing as team

_PAGE_SIZE = 100
_ONE = "/v1/allowances/{allowance_id}"


class NewAllowance(grants.Terms):
    shared_with: list[str] = Field([], max_length=1000)


class Audience(BaseModel, extra="forbid"):
    """`everyone`, or the names of people and tokens."""

    shared_with: list[str] = Field(max_length=1000)


def _document(allowance_id: str, request: HttpRequest) -> dict[str, Any]:
    return documents.allowance(usage.of(sharing.seen_by(caller(request), allowance_id)), team.Directory())


@api.post("/v1/allowances", summary="Grant an allowance", tags=["approvals"])
def grant_allowance(request: HttpRequest, body: NewAllowance) -> JsonResponse:
    with transaction.atomic():
        allowance = grants.grant(body, caller(request))
        if body.shared_with:
            team.share(allowance, team.Directory().keys_of(body.shared_with), caller(request))
    return JsonResponse(_document(allowance.pk, request), status=201)


@api.get("/v1/allowances", summary="List allowances, with what is used and left", tags=["approvals"])
def list_allowances(request: HttpRequest, cursor: str = "") -> dict[str, Any]:
    (rows, following), directory = page(sharing.visible_to(caller(request)), cursor, _PAGE_SIZE), team.Directory()
    return {"items": [documents.allowance(usage.of(each), directory) for each in rows], "next": following}


@api.get(_ONE, summary="Get an allowance", tags=["approvals"])
def get_allowance(request: HttpRequest, allowance_id: str) -> dict[str, Any]:
    return _document(allowance_id, request)


@api.patch(_ONE, summary="Say who else may use an allowance", tags=["approvals"])
def share_allowance(request: HttpRequest, allowance_id: str, body: Audience) -> dict[str, Any]:
    (who := caller(request)).require("approve")
    team.share(sharing.seen_by(who, allowance_id), team.Directory().keys_of(body.shared_with), who)
    return _document(allowance_id, request)


@api.delete(_ONE, summary="Revoke an allowance", tags=["approvals"])
def revoke_allowance(request: HttpRequest, allowance_id: str) -> dict[str, bool]:
    grants.revoke(allowance_id, caller(request))
    return {"ok": True}

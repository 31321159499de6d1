"""Lists, sets and lifts requirements for two people, and adds a person's agreement to a stored permission."""

from typing import Any

from django.http import HttpRequest, JsonResponse

from dashboard.api.base import api, caller
from dashboard.models import Requirement
from dashboard.services.team import agreements, requirements


def _document(row: Requirement) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("id", "site", "author_may_agree", "set_by", "created_at")},
        "profile": row.profile and row.profile.label,
        "warning": requirements.warning(row) or None,
    }


@api.get("/v1/requirements", summary="List where two people must agree", tags=["approvals"])
def list_requirements(request: HttpRequest) -> dict[str, Any]:
    return {"items": list(map(_document, requirements.listed(caller(request)))), "next": None}


@api.post("/v1/requirements", summary="Require two people for a site or a profile", tags=["approvals"])
def set_requirement(request: HttpRequest, body: requirements.NewRequirement) -> JsonResponse:
    return JsonResponse(_document(requirements.put(body, caller(request))), status=201)


@api.delete("/v1/requirements/{requirement_id}", summary="Lift a requirement for two people", tags=["approvals"])
def lift_requirement(request: HttpRequest, requirement_id: str) -> dict[str, bool]:
    requirements.lift(requirement_id, caller(request))
    return {"ok": True}


@api.post("/v1/agreements/{kind}/{permission_id}", summary="Agree to a stored permission", tags=["approvals"])
def agree(request: HttpRequest, kind: agreements.Kind, permission_id: str) -> dict[str, Any]:
    """Where two people must agree, a known read, a rule, an allowance or a release's rules hold only once two have."""
    agreed = agreements.agree(kind, permission_id, caller(request))
    return {"votes": len(agreed), "agreed_by": list(map(str, agreed))}

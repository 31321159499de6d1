"""Lists, clears, renames and deletes profiles."""

from dataclasses import asdict
from typing import Annotated, Any

from django.http import HttpRequest
from pydantic import BaseModel, Field

from dashboard.api.base import api, caller
from dashboard.models import Profile
from dashboard.services import profile_changes
from dashboard.services.vault import profiles

Id = Annotated[int, Field(ge=0, lt=2**63)]


class Renaming(BaseModel, str_strip_whitespace=True):
    name: str


def _described(profile: Profile) -> dict[str, Any]:
    about = {"id": profile.pk, "name": profile.label, "own": profile.key.startswith("own:"), "ceiling": profile.ceiling}
    return about | {"used_by": asdict(profile_changes.uses(profile))}


@api.get("/v1/profiles", summary="List profiles, with what uses each", tags=["profiles"])
def list_profiles(request: HttpRequest) -> dict[str, Any]:
    if not (who := caller(request)).is_admin:
        who.require("run")
    return {"items": list(map(_described, profiles.listed(who))), "next": None}


@api.post("/v1/profiles/{profile_id}/clear", summary="Sign a profile out, in its open tabs too", tags=["profiles"])
def clear_profile(request: HttpRequest, profile_id: Id) -> dict[str, Any]:
    return {"ok": True, "open_sessions": profile_changes.clear(profile_id, caller(request))}


@api.patch("/v1/profiles/{profile_id}", summary="Rename a profile", tags=["profiles"])
def rename_profile(request: HttpRequest, profile_id: Id, body: Renaming) -> dict[str, Any]:
    return _described(profile_changes.rename(profile_id, body.name, caller(request)))


@api.delete("/v1/profiles/{profile_id}", summary="Delete a profile, and pause its schedules", tags=["profiles"])
def delete_profile(request: HttpRequest, profile_id: Id) -> dict[str, Any]:
    return {"ok": True, "used_by": asdict(profile_changes.delete(profile_id, caller(request)))}

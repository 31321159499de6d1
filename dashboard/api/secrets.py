"""Stores, lists and removes secrets."""

from typing import Any

from django.http import HttpRequest, JsonResponse

from dashboard.api.base import api, caller
from dashboard.models import Secret
from dashboard.services.vault import secrets


def _without_value(secret: Secret) -> dict[str, Any]:
    return {"name": secret.name, "kind": secret.kind, "sites": secret.sites}


@api.post("/v1/secrets", summary="Store a secret", tags=["secrets"])
def store_secret(request: HttpRequest, body: secrets.NewSecret) -> JsonResponse:
    return JsonResponse(_without_value(secrets.store(body, caller(request))), status=201)


@api.get("/v1/secrets", summary="List secrets, without values", tags=["secrets"])
def list_secrets(request: HttpRequest) -> dict[str, Any]:
    return {"items": list(map(_without_value, secrets.listed(caller(request)))), "next": None}


@api.delete("/v1/secrets/{name}", summary="Remove a secret", tags=["secrets"])
def remove_secret(request: HttpRequest, name: str) -> dict[str, bool]:
    secrets.remove(secrets.called(name, caller(request)).pk, caller(request))
    return {"ok": True}

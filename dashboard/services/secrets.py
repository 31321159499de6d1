"""The vault. Values go in here, and come out only into a worker."""

import re
from typing import Literal

from django.db import transaction
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from agentcore.security import secrets
from agentcore.security.sites import check_host_pattern
from dashboard import bus
from dashboard.access import Principal, Refused
from dashboard.models import Secret


class NewSecret(BaseModel):
    name: str
    kind: Literal["text", "totp"] = "text"
    value: str = Field(min_length=secrets.SHORTEST_SECRET, max_length=4096)
    sites: list[str] = Field(min_length=1, max_length=50)

    @field_validator("name")
    @classmethod
    def _fits_a_placeholder(cls, name: str) -> str:
        if not re.fullmatch(secrets.NAME, name):
            raise ValueError("use up to 64 letters, digits, dots, hyphens and underscores")
        return name

    @field_validator("value")
    @classmethod
    def _is_usable(cls, value: str, info: ValidationInfo) -> str:
        if len(value.strip()) < secrets.SHORTEST_SECRET:
            raise ValueError(f"needs {secrets.SHORTEST_SECRET} characters besides spaces")
        return secrets.totp_seed(value) if info.data.get("kind") == "totp" else value

    @field_validator("sites")
    @classmethod
    def _are_hosts(cls, sites: list[str]) -> list[str]:
        return list(map(check_host_pattern, sites))


@transaction.atomic
def store(new: NewSecret, who: Principal) -> Secret:
    """A name that exists gets the new value, which is how a secret is rotated."""
    who.require("admin")
    bus.wake_worker("secrets")
    return Secret.objects.update_or_create(name=new.name, defaults=new.model_dump())[0]


def remove(name: str, who: Principal) -> None:
    who.require("admin")
    if not Secret.objects.filter(name=name).delete()[0]:
        raise Refused(404, "There is no such secret.")
    bus.wake_worker("secrets")


def listed() -> list[Secret]:
    return list(Secret.objects.defer("value").order_by("name"))


def for_session(session_id: str) -> list[secrets.Secret]:
    rows = Secret.objects.order_by("name")
    return [secrets.Secret(row.name, row.value, row.sites, "totp" if row.kind == "totp" else "text") for row in rows]

"""The vault. Values go in here, and come out only into a worker."""

import re
from typing import Literal

from django.db import transaction
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from agentcore.security import secrets
from agentcore.security.network.sites import check_host_pattern
from agentcore.text import clean
from dashboard import bus
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import Guest, Secret, Session
from dashboard.models.vault import EVERYONE
from dashboard.services import audit

# Redaction tells a caller that a guess was right, so only a value too long to guess is hidden from strangers.
SHORTEST_WITHHELD = 12


class NewSecret(BaseModel):
    name: str
    kind: Literal["text", "totp"] = "text"
    value: str = Field(min_length=secrets.SHORTEST_SECRET, max_length=4096)
    sites: list[str] = Field(min_length=1, max_length=50)
    shared: bool | None = None  # with everyone; None leaves that as it is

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


def _require_keeper(who: Principal) -> None:
    """Not a `run` token: a secret is redacted from approval cards, so it could hide there what it sends."""
    if not who.is_admin:
        who.require("approve")


def _own(name: str, who: Principal) -> Secret | None:
    owners = [who.key, ""] if who.is_admin else [who.key]
    return Secret.objects.defer("value").filter(name=clean(name), owner__in=owners).order_by("-owner").first()


@transaction.atomic
def store(new: NewSecret, who: Principal) -> Secret:
    """A name that the caller has used gets the new value, which is how a secret is rotated."""
    _require_keeper(who)
    known = _own(new.name, who)
    details = new.model_dump(exclude={"shared"})
    if new.shared is not None:
        details["shared_with"] = [EVERYONE] if new.shared else []
    secret = Secret.objects.update_or_create(name=new.name, owner=known.owner if known else who.key, defaults=details)[
        0
    ]
    check_name_is_free(secret)
    sharing = {None: "", True: ", shared with everyone", False: ", shared with nobody"}[new.shared]
    verb = "Replaced" if known else "Stored"
    audit.record(who, "secret", f"{verb} the secret {new.name} for {', '.join(new.sites)}{sharing}")
    bus.wake_worker("secrets")
    return secret


def check_name_is_free(secret: Secret) -> None:
    """Else sharing one would change what somebody's task types."""
    namesakes = Secret.objects.defer("value").filter(name=secret.name).exclude(pk=secret.pk)
    if secret.shared_with and any(each.shared_with for each in namesakes):
        raise Refused(409, f"Somebody already shares a secret named {secret.name}. Store yours under another name.")


@transaction.atomic
def remove(secret_id: int, who: Principal) -> None:
    _require_keeper(who)
    if (secret := get(secret_id, who)).owner != who.key:
        who.require("admin")
    audit.record(who, "secret", f"Removed the secret {secret.name}")
    secret.delete()
    bus.wake_worker("secrets")


def listed(who: Principal) -> list[Secret]:
    """An admin sees every secret's name, and still types only those that are shared with them."""
    rows = Secret.objects.defer("value").order_by("name", "pk")
    return [each for each in rows if who.is_admin or each.is_open_to(who.key)]


def get(secret_id: int, who: Principal) -> Secret:
    if not (secret := next((each for each in listed(who) if each.pk == secret_id), None)):
        raise Refused(404, "There is no such secret.")
    return secret


def called(name: str, who: Principal) -> Secret:
    """The caller's own, else the only one of that name."""
    _require_keeper(who)
    if own := _own(name, who):
        return own
    found = [each for each in listed(who) if each.name == name]
    if len(found) > 1:
        raise Refused(409, f"Several people have a secret named {name}. Choose in Settings.")
    if not found:
        raise Refused(404, "There is no such secret.")
    return found[0]


def for_session(session_id: str) -> list[secrets.Secret]:
    """A session types what is open to its owner and to each of its guests. The rest is only redacted."""
    if not (rows := list(Secret.objects.order_by("name", "pk"))):
        return []
    owner = Session.objects.filter(pk=session_id).values_list("owner", flat=True).first() or ""
    guests = list(Guest.objects.filter(session_id=session_id).values_list("key", flat=True))
    owners_own = {row.name for row in rows if row.owner == owner != ""}
    found = []
    for row in rows:
        shadowed = row.name in owners_own and row.owner != owner
        typed = not shadowed and all(row.is_open_to(key) for key in (owner, *guests))
        if row.is_open_to(owner) or len(row.value) >= SHORTEST_WITHHELD:
            kind: Literal["text", "totp"] = "totp" if row.kind == "totp" else "text"
            found.append(secrets.Secret(row.name if typed else secrets.WITHHELD, row.value, row.sites, kind, not typed))
    return found

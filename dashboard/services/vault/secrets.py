"""Stores secrets, encrypted. Their values are read only for a worker and for redaction."""

import re
from typing import Literal

from django.db import transaction
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from agentcore.security import secrets
from agentcore.security.network.sites import check_host_pattern
from agentcore.security.totp import read_seed
from agentcore.text import clean
from dashboard import bus
from dashboard.access import Principal
from dashboard.audiences import EVERYONE
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Guest, Secret, Session
from dashboard.services import audit

# Redaction confirms a guess, so other people's sessions redact only a value that is too long to guess.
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
        return read_seed(value).spelt() if info.data.get("kind") == "totp" else value

    @field_validator("sites")
    @classmethod
    def _are_hosts(cls, sites: list[str]) -> list[str]:
        return list(map(check_host_pattern, sites))


def _check_may_manage(who: Principal) -> None:
    """Require an admin or an approver. Cards redact secrets, so a `run` token could use one to hide what it sends."""
    if not who.is_admin:
        who.require("approve")


def _own(name: str, who: Principal) -> Secret | None:
    owners = [who.key, ""] if who.is_admin else [who.key]
    return Secret.objects.defer("value").filter(name=clean(name), owner__in=owners).order_by("-owner").first()


@transaction.atomic
def store(new: NewSecret, who: Principal) -> Secret:
    """Store a secret. A name that the caller has used gets the new value, which is how a secret is rotated."""
    _check_may_manage(who)
    known = _own(new.name, who)
    details = new.model_dump(exclude={"shared"})
    if new.shared is not None:
        details["shared_with"] = [EVERYONE] if new.shared else []
    owner = known.owner if known else who.key
    secret, _ = Secret.objects.update_or_create(name=new.name, owner=owner, defaults=details)
    check_name_is_free(secret)
    sharing = {None: "", True: ", shared with everyone", False: ", shared with nobody"}[new.shared]
    verb = "Replaced" if known else "Stored"
    audit.record(who, "secret", f"{verb} the secret {new.name} for {', '.join(new.sites)}{sharing}")
    bus.wake_worker("secrets")
    return secret


def check_name_is_free(secret: Secret) -> None:
    """Refuse a second shared secret of the same name, which would change what somebody's task types."""
    namesakes = Secret.objects.defer("value").filter(name=secret.name).exclude(pk=secret.pk)
    if secret.shared_with and any(each.shared_with for each in namesakes):
        raise Refused(409, f"Somebody already shares a secret named {secret.name}. Store yours under another name.")


@transaction.atomic
def remove(secret_id: int, who: Principal) -> None:
    _check_may_manage(who)
    secret = get(secret_id, who)
    if secret.owner != who.key:
        who.require("admin")
    audit.record(who, "secret", f"Removed the secret {secret.name}")
    secret.delete()
    bus.wake_worker("secrets")


def listed(who: Principal) -> list[Secret]:
    """The secrets that the caller sees. An admin sees all names, but can type only those shared with them."""
    rows = Secret.objects.defer("value").order_by("name", "pk")
    return [each for each in rows if who.is_admin or each.is_open_to(who.key)]


def get(secret_id: int, who: Principal) -> Secret:
    return or_404(next((each for each in listed(who) if each.pk == secret_id), None), "There is no such secret.")


def called(name: str, who: Principal) -> Secret:
    """Find a secret by name: the caller's own, or else the only one of that name."""
    _check_may_manage(who)
    if own := _own(name, who):
        return own
    found = [each for each in listed(who) if each.name == name]
    if len(found) > 1:
        raise Refused(409, f"Several people have a secret named {name}. Choose in Settings.")
    return or_404(next(iter(found), None), "There is no such secret.")


def for_session(session_id: str) -> list[secrets.Secret]:
    """A session's secrets. It types those open to its owner and all its guests. The rest are only redacted."""
    if not (rows := list(Secret.objects.order_by("name", "pk"))):
        return []
    owner = Session.objects.filter(pk=session_id).values_list("owner", flat=True).first() or ""
    return _for_people(rows, owner, list(Guest.objects.filter(session_id=session_id).values_list("key", flat=True)))


def _for_people(rows: list[Secret], owner: str, guests: list[str]) -> list[secrets.Secret]:
    owners_own = {row.name for row in rows if row.owner == owner != ""}
    found = []
    for row in rows:
        shadowed = row.name in owners_own and row.owner != owner
        typed = not shadowed and all(row.is_open_to(key) for key in (owner, *guests))
        if row.is_open_to(owner) or len(row.value) >= SHORTEST_WITHHELD:
            kind: Literal["text", "totp"] = "totp" if row.kind == "totp" else "text"
            found.append(secrets.Secret(row.name if typed else secrets.WITHHELD, row.value, row.sites, kind, not typed))
    return found


def redact(text: str, session_id: str) -> str:
    vault = secrets.Vault()
    vault.replace(for_session(session_id) if text else [])
    return clean(vault.redact(text))


def redact_for(owner: str, text: str) -> str:
    """Redact a text as a session of this person or token would."""
    vault = secrets.Vault()
    vault.replace(_for_people(list(Secret.objects.order_by("name", "pk")), owner, []) if text else [])
    return clean(vault.redact(text))

"""Which ways of signing in are open: the OpenID provider, and what admins require."""

import csv
from collections.abc import Collection
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import QuerySet
from pydantic import BaseModel, Field

from dashboard.access import Role
from dashboard.config import AwayDays, Issuer, SignInHours, load_config
from dashboard.lib.errors import Refused
from dashboard.models import Identity, SignInSettings

_ONE_LINE = r"^[^\x00-\x1f]*$"


def _listed(text: str) -> set[str]:
    """The names between commas. One that has commas of its own, as LDAP's do, is written in double quotes."""
    return {name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row} - {""}


class Provider(BaseModel, str_strip_whitespace=True):
    issuer: Issuer
    client_id: str = Field(min_length=1, max_length=500, pattern=_ONE_LINE)
    client_secret: str = Field("", max_length=2000, pattern=_ONE_LINE, repr=False)
    scopes: str = Field("", max_length=500, pattern=_ONE_LINE)
    groups_claim: str = Field("groups", min_length=1, max_length=200, pattern=_ONE_LINE)
    admin_groups: str = Field("", max_length=2000, pattern=_ONE_LINE)
    operator_groups: str = Field("", max_length=2000, pattern=_ONE_LINE)
    viewer_groups: str = Field("", max_length=2000, pattern=_ONE_LINE)
    default_role: Literal["none", "viewer", "operator"] = "none"
    hours: SignInHours = 12
    away_days: AwayDays = 30  # 0 is never

    @property
    def groups(self) -> dict[Role, set[str]]:
        """The groups of each role, the highest first."""
        return {
            "admin": _listed(self.admin_groups),
            "operator": _listed(self.operator_groups),
            "viewer": _listed(self.viewer_groups),
        }

    @property
    def maps_groups(self) -> bool:
        return any(self.groups.values())

    def role_for(self, groups: Collection[str], present: Role | None = None) -> Role | None:
        """The role of somebody in those groups, or None to keep them out. If no group is mapped, a role stays."""
        if present and not self.maps_groups:
            return present
        default = None if self.default_role == "none" else self.default_role
        return next((role for role, mapped in self.groups.items() if mapped.intersection(groups)), default)


def saved() -> SignInSettings:
    return SignInSettings.objects.first() or SignInSettings()


def provider() -> Provider | None:
    """The environment's provider, or else the one in Settings."""
    config = load_config()
    if config.oidc_issuer:
        given = {name: getattr(config, f"oidc_{name}") for name in Provider.model_fields}
        return Provider.model_construct(**{name: value for name, value in given.items() if value not in (None, "")})
    return Provider.model_validate(values) if (values := saved().provider) else None


def sso_required() -> bool:
    return load_config().oidc_required or (saved().sso_required and provider() is not None)


def identities() -> QuerySet[Identity]:
    """The accounts at the present provider. One at an earlier provider counts for nothing."""
    return Identity.objects.filter(issuer=present.issuer) if (present := provider()) else Identity.objects.none()


def identity_of(user: User) -> Identity | None:
    return identities().filter(user=user).first()


def not_connected() -> QuerySet[User]:
    return User.objects.filter(is_active=True).exclude(pk__in=identities().values("user")).order_by("username")


def why_no_password(user: User | None = None) -> str:
    """Why that person, or a new one, can have no password. Empty if they can."""
    if user and identity_of(user):
        return f"{user} signs in by single sign-on, and so has no password here."
    return "Single sign-on is required here, so passwords and invitations are turned off." if sso_required() else ""


def check_password_allowed(user: User | None = None) -> None:
    if reason := why_no_password(user):
        raise Refused(403, reason)

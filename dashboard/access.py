"""Who is asking, and what they may do."""

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from django.apps import apps

from dashboard.audiences import admits
from dashboard.config import load_config
from dashboard.lib.errors import Refused

if TYPE_CHECKING:  # `pilothouse exec` imports this module, and has to start quickly
    from django.db.models import QuerySet

Scope = Literal["run", "approve", "admin"]
Role = Literal["viewer", "operator", "admin"]
Rows = TypeVar("Rows", bound="QuerySet[Any]")

EVERYTHING: frozenset[Scope] = frozenset({"run", "approve", "admin"})
ROLES: dict[Role, frozenset[Scope]] = {
    "viewer": frozenset(),
    "operator": frozenset({"run", "approve"}),
    "admin": EVERYTHING,
}
# The tokens that come with an installation. They belong to its admins.
BUILT_IN_KEYS = API_TOKEN_KEY, TERMINAL_KEY = "api-token", "terminal"


class SessionAccess(NamedTuple):
    """What decides who may see a session and work in it."""

    id: str
    owner: str
    audience: str | None
    policy: str
    write_origin: str
    profile_key: str | None  # None once its sandbox is deleted
    profile: str | None
    profile_ceiling: str | None
    profile_owner: str
    shared_with: str  # as JSON


@dataclass(frozen=True)
class Principal:
    """A person or a token. `key` never changes and marks what they own. `ceiling` is their loosest allowed policy."""

    name: str
    key: str
    scopes: frozenset[Scope]
    role: Role | None = None  # a token has none
    ceiling: str = "open"
    # The session in this request's address, which the guard has looked up and found visible.
    addressed: SessionAccess | None = field(default=None, compare=False, repr=False)

    def require(self, scope: Scope) -> None:
        if scope in self.scopes:
            return
        if self.role is None:
            raise Refused(403, f"This needs the {scope} scope.")
        raise Refused(403, "Viewers only watch." if self.role == "viewer" else "Only an admin can do this.")

    @property
    def is_admin(self) -> bool:
        return "admin" in self.scopes

    @property
    def sees_all(self) -> bool:
        """Whether they see sessions that others started, unless those are private."""
        return self.role is not None or self.is_admin or "approve" in self.scopes

    def sees(self, owner: str, audience: str | None) -> bool:
        """Whether they see a session with that owner. `audience` is its `Audience.keys`, if it is private."""
        return admits(audience, self.key) and (self.sees_all or owner == self.key)

    def visible(self, rows: Rows, owner_column: str = "owner") -> Rows:
        """The rows that they see: sessions, or with `session__owner` rows that belong to a session."""
        rows = self.without_private(rows)
        return rows if self.sees_all else rows.filter(**{owner_column: self.key})

    def without_private(self, rows: Rows) -> Rows:
        """Leave out the rows that come from a profile which is private to others, themselves or by their session."""
        from dashboard.models.privacy import hidden_from  # only here, since the command line imports no models

        return rows.exclude(hidden_from(self.key, rows.model))


def key_of(user: Any) -> str:
    return f"user-{user.pk}"


def role_of(user: Any) -> Role:
    """The highest of their groups. Django's superusers are admins, and somebody in no group only watches."""
    if user.is_superuser:
        return "admin"
    groups = {group.name for group in user.groups.all()}
    return next((role for role in reversed(ROLES) if role in groups), "viewer")


def person(user: Any) -> Principal:
    """The user's principal. The middleware caches it on the request's user, so that async views need no query."""
    if known := getattr(user, "principal", None):
        return known  # type: ignore[no-any-return]
    role = role_of(user)
    # By name, since the command line imports this module before Django is set up.
    limit = apps.get_model("dashboard", "RoleCeiling").objects.filter(role=role).first()
    return Principal(user.get_username(), key_of(user), ROLES[role], role, limit.ceiling if limit else "open")


@cache
def terminal_token() -> str:
    """The token of `pilothouse exec`, which whoever can read the data folder has."""
    return load_config().key("terminal")

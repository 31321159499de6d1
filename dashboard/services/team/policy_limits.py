"""Sets the loosest policy that each role, token and profile may use. permissions.py enforces it."""

from django.db import transaction

from agentcore.policies import Policy
from dashboard.access import Principal, Role
from dashboard.models import Profile, RoleCeiling, Token
from dashboard.services import audit
from dashboard.services.team import revocation, tokens
from dashboard.services.vault import profiles

LIMITED_ROLES: tuple[Role, ...] = ("operator", "admin")  # viewers start nothing


def of_roles() -> dict[Role, str]:
    saved = dict(RoleCeiling.objects.values_list("role", "ceiling"))
    return {role: saved.get(role, "open") for role in LIMITED_ROLES}


@transaction.atomic
def limit_role(role: Role, ceiling: Policy, who: Principal) -> None:
    who.require("admin")
    RoleCeiling.objects.update_or_create(role=role, defaults={"ceiling": ceiling})
    audit.record(who, "rule", f"Set the loosest policy of {role}s to {ceiling}")
    revocation.announce()


@transaction.atomic
def limit_token(token_id: int, ceiling: Policy, who: Principal) -> None:
    who.require("admin")
    token = tokens.get(token_id)
    Token.objects.filter(pk=token.pk).update(ceiling=ceiling)
    audit.record(who, "rule", f"Set the loosest policy of the token {token.name} to {ceiling}")
    revocation.announce()


@transaction.atomic
def limit_profile(profile_id: int, ceiling: Policy, who: Principal) -> None:
    who.require("admin")
    profile = profiles.get(profile_id, who)
    Profile.objects.filter(pk=profile.pk).update(ceiling=ceiling)
    audit.record(who, "rule", f"Set the loosest policy of the profile {profile} to {ceiling}")

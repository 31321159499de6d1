"""What admins change in Settings → Sign-in. rules.py reads it."""

from django.contrib.auth.models import User
from django.db import transaction

from dashboard.access import Principal, person
from dashboard.config import load_config
from dashboard.lib.errors import Refused
from dashboard.models import SignInSettings
from dashboard.services import audit
from dashboard.services.team import revocation
from dashboard.services.team.sign_in import cookies, rules
from dashboard.services.team.sign_in.rules import Provider


def _locked() -> SignInSettings:
    return SignInSettings.objects.select_for_update().get_or_create(pk=1)[0]


def _save(row: SignInSettings, who: Principal, summary: str) -> None:
    row.save()
    audit.record(who, "settings", summary)
    revocation.announce()


def _check_editable() -> None:
    if load_config().oidc_issuer:
        raise Refused(409, "The provider is set by BROWSER_AGENT_OIDC_ISSUER. Change it in the environment.")


def with_saved_secret(new: Provider) -> Provider:
    """Fill in an empty secret. It is kept only for the same client, or another issuer would be sent it."""
    old = rules.provider()
    if old and not new.client_secret and (old.issuer, old.client_id) == (new.issuer, new.client_id):
        return new.model_copy(update={"client_secret": old.client_secret})
    return new


def _describe(provider: Provider) -> str:
    mapped = [f"{role}s: {', '.join(sorted(groups))}" for role, groups in provider.groups.items() if groups]
    terms = [
        f"claim: {provider.groups_claim}",
        *mapped,
        f"others: {provider.default_role}",
        f"{provider.hours:g} hours",
        f"lapses after {provider.away_days:g} days away" if provider.away_days else "never lapses",
    ]
    return f"{provider.issuer} as the client {provider.client_id} ({'; '.join(terms)})"


@transaction.atomic
def save_provider(new: Provider, admin: User) -> None:
    (who := person(admin)).require("admin")
    _check_editable()
    row = _locked()
    if not rules.sso_required():
        row.sso_required = False  # which may be left from a provider in the environment
    elif new.issuer != row.provider["issuer"]:
        raise Refused(409, "Issuer: stop requiring single sign-on before you change it, or nobody could sign in.")
    elif (own := rules.identity_of(admin)) and not new.role_for(own.groups, "admin"):
        groups = ", ".join(own.groups) or "none"
        raise Refused(409, f"Admin groups: this would lock you out. At your last sign-in, your groups were: {groups}.")
    row.provider = new.model_dump()
    _save(row, who, f"Set single sign-on to {_describe(new)}")


@transaction.atomic
def remove_provider(who: Principal) -> None:
    who.require("admin")
    _check_editable()
    if (row := _locked()).provider:
        row.provider, row.sso_required = {}, False
        _save(row, who, "Turned single sign-on off")


@transaction.atomic
def require_sso(required: bool, who: Principal, way: cookies.Way) -> None:
    """`way` is how the admin signed in. Only one who came by single sign-on has shown that it lets an admin in."""
    who.require("admin")
    row = _locked()
    if load_config().oidc_required:
        raise Refused(409, "Single sign-on is required by BROWSER_AGENT_OIDC_REQUIRED. Change it in the environment.")
    if required and way != "sso":
        raise Refused(
            409, "Connect your own account, or sign in by single sign-on, first. Else you could be locked out."
        )
    if row.sso_required != required:
        row.sso_required = required
        if required:  # for good, so that allowing passwords again brings no cookie back
            for user in rules.not_connected():
                cookies.end_all(user)
        _save(row, who, "Required single sign-on" if required else "Stopped requiring single sign-on")


@transaction.atomic
def require_factor(required: bool, who: Principal) -> None:
    who.require("admin")
    if (row := _locked()).factor_required != required:
        row.factor_required = required
        _save(row, who, "Required a second factor" if required else "Stopped requiring a second factor")

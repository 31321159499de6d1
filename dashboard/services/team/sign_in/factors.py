"""Second factors for a password: adding and removing them, and checking an app's code or a recovery code."""

import base64
import re
import secrets

import pyotp
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from pyotp.exceptions import OTPVerificationError

from dashboard.access import Principal, key_of
from dashboard.config import load_config
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Factor, RecoveryCode
from dashboard.services import audit
from dashboard.services.team import accounts, people, tokens
from dashboard.services.team.sign_in import cookies, rules

RECOVERY_CODES = 10
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # without those that look alike


def of(user: User) -> QuerySet[Factor]:
    return Factor.objects.filter(user=user).order_by("pk")


def check_allowed(user: User) -> None:
    rules.check_password_allowed(user)
    if not user.has_usable_password():
        raise Refused(409, "A second factor protects a password. Set one first, in Settings → Account.")


def app_key(seed: str) -> str:
    """The key that is offered to an app. A cookie's session is not encrypted, so it holds only the seed."""
    digest = salted_hmac("authenticator app", seed, load_config().key("vault"), algorithm="sha256").digest()
    return base64.b32encode(digest[:20]).decode()


def app_address(user: User, key: str) -> str:
    return pyotp.TOTP(key).provisioning_uri(name=str(user), issuer_name="Pilothouse")


def _plain(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def _step_of(key: str, code: str) -> int | None:
    """The time step that the code is for. The one before and the one after count too, since clocks differ."""
    try:
        return pyotp.TOTP(key).verify_and_get_timecode(_plain(code), valid_window=1)
    except OTPVerificationError:
        return None


def _new_codes(user: User) -> list[str]:
    """Replace the recovery codes. Each has 79 random bits, so a fast digest protects it."""
    codes = ["".join(secrets.choice(_LETTERS) for _ in range(16)) for _ in range(RECOVERY_CODES)]
    RecoveryCode.objects.filter(user=user).delete()
    RecoveryCode.objects.bulk_create(RecoveryCode(user=user, digest=tokens.digest(code)) for code in codes)
    return ["-".join(re.findall("....", code)) for code in codes]


@transaction.atomic
def add(factor: Factor, generation: int) -> list[str]:
    """Save a factor for the holder of a cookie of that generation. A new app replaces the old one.

    The first factor ends every cookie that was earned without it, and returns recovery codes.
    """
    check_allowed(user := people.locked(factor.user.pk))
    if generation != cookies.generation_of(user):
        raise Refused(409, "You were signed out meanwhile. Sign in again.")
    is_first = not of(user).exists()
    replaces = factor.kind == "app" and of(user).filter(kind="app").delete()[0]
    factor.save()
    audit.record(str(user), "people", f"{user} {'replaced' if replaces else 'added'} a second factor: {factor}")
    if not is_first:
        return []
    cookies.end_all(user)
    return _new_codes(user)


def new_app(user: User, key: str, code: str) -> Factor:
    if (step := _step_of(key, code)) is None:
        raise Refused(400, "Code: it does not match this key. Check the app’s entry and the phone’s clock.")
    return Factor(user=user, kind="app", key=key, counter=step)


def forget(user: User) -> None:
    of(user).delete()
    RecoveryCode.objects.filter(user=user).delete()


@transaction.atomic
def remove(user: User, factor_id: int) -> Factor:
    people.locked(user.pk)
    factor = or_404(of(user).filter(pk=factor_id).first(), "There is no such second factor.")
    if of(user).count() > 1:
        of(user).filter(pk=factor_id).delete()
    elif rules.saved().factor_required:
        raise Refused(409, "A second factor is required here. Add another before you remove this one.")
    else:
        forget(user)
    audit.record(str(user), "people", f"{user} removed a second factor: {factor}")
    return factor


@transaction.atomic
def renew_codes(user: User) -> list[str]:
    if not of(people.locked(user.pk)).exists():
        raise Refused(409, "Recovery codes stand in for a second factor. Add one first.")
    audit.record(str(user), "people", f"{user} made new recovery codes")
    return _new_codes(user)


@transaction.atomic
def reset(user_id: int, who: Principal) -> User:
    """Remove the factors of somebody who has lost them. It signs them out, since the lost phone may be signed in."""
    who.require("admin")
    if key_of(user := people.locked(user_id)) == who.key:  # which would skip confirming who they are
        raise Refused(409, "Change your own second factor in Settings → Account.")
    if of(user).exists():
        forget(user)
        cookies.end_all(user)
        audit.record(who, "people", f"Reset the second factor of {user}")
    return user


@transaction.atomic
def _spend(user: User, code: str) -> bool:
    """Use a code up. The row's condition lets only one of two who send it at once succeed."""
    if (app := of(user).filter(kind="app").first()) and (step := _step_of(app.key, code)) is not None:
        return bool(of(user).filter(pk=app.pk, counter__lt=step).update(counter=step, used_at=timezone.now()))
    codes = RecoveryCode.objects.filter(user=user)
    if not codes.filter(digest=tokens.digest(_plain(code))).delete()[0]:
        return False
    audit.record(str(user), "people", f"{user} used a recovery code, and has {codes.count()} left")
    return True


def check_code(user: User, code: str) -> None:
    """Accept the app's code or a recovery code, once, or refuse."""
    attempt = accounts.begin_proof(user)
    if not _spend(user, code):
        accounts.note_failed_proof(attempt, user, "second factor")
        raise Refused(400, "Code: it is wrong, or was used already.")
    accounts.note_success(attempt)

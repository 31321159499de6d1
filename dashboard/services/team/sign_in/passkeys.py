"""Passkeys as a second factor, through fido2. None signs anybody in by itself.

Import it where it is used: most servers never need fido2, and it would slow every start.
"""

import contextlib
import ipaddress
import json
import struct
from collections.abc import Iterator
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.contrib.sessions.backends.base import SessionBase
from django.utils import timezone
from django.utils.crypto import salted_hmac
from fido2.rpid import verify_rp_id
from fido2.server import Fido2Server, reject_cross_origin
from fido2.utils import websafe_decode, websafe_encode
from fido2.webauthn import (
    AttestedCredentialData,
    AuthenticationResponse,
    PublicKeyCredentialRpEntity,
    PublicKeyCredentialUserEntity,
    ResidentKeyRequirement,
    UserVerificationRequirement,
)

from agentcore.text import clean, shorten
from dashboard.lib.errors import Refused
from dashboard.models import Factor
from dashboard.services.team.sign_in import factors

_CHALLENGE = "passkey_challenge"
_NO_PIN = UserVerificationRequirement.DISCOURAGED  # the password has been given already


def why_unusable(origin: str) -> str:
    """Why browsers allow no passkey at that origin. Empty if they do."""
    parts = urlsplit(origin)
    with contextlib.suppress(ValueError):
        if ipaddress.ip_address(parts.hostname or "").is_loopback:
            local = f"http://localhost:{parts.port or 80}"
            return f"Passkeys need a host name, not an IP address. Open Pilothouse at {local} to use one."
        return "Passkeys need HTTPS and a host name, not an IP address."
    if not verify_rp_id(parts.hostname or "", origin):
        return "Passkeys need HTTPS, with that address in BROWSER_AGENT_PUBLIC_URL."
    return ""


def _server(origin: str) -> Fido2Server:
    return Fido2Server(
        PublicKeyCredentialRpEntity(name="Pilothouse", id=urlsplit(origin).hostname),
        verify_origin=lambda given: given == origin,
        verify_top_origin=reject_cross_origin,
    )


def _credentials(user: User) -> list[tuple[AttestedCredentialData, Factor]]:
    return [(AttestedCredentialData(websafe_decode(row.key)), row) for row in factors.of(user).filter(kind="passkey")]


@contextlib.contextmanager
def _checking() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, NotImplementedError, struct.error):
        raise Refused(400, "The passkey was not accepted. Try again.") from None


def offer(user: User, origin: str, session: SessionBase) -> str:
    """The options, as JSON, with which the browser makes a passkey."""
    handle = salted_hmac("passkey", str(user.pk), algorithm="sha256").digest()  # two servers on one host differ in it
    options, session[_CHALLENGE] = _server(origin).register_begin(
        PublicKeyCredentialUserEntity(id=handle, name=str(user), display_name=str(user)),
        credentials=[credential for credential, _ in _credentials(user)],
        resident_key_requirement=ResidentKeyRequirement.DISCOURAGED,
        user_verification=_NO_PIN,
    )
    return json.dumps(dict(options.public_key))


def new_passkey(user: User, origin: str, session: SessionBase, answer: str, name: str) -> Factor:
    with _checking():
        made = _server(origin).register_complete(session.pop(_CHALLENGE), json.loads(answer))
    key, name = websafe_encode(made.credential_data or b""), shorten(clean(name.strip()), 60)
    return Factor(user=user, kind="passkey", name=name, key=key, counter=made.counter)


def challenge(user: User, origin: str, session: SessionBase) -> str:
    """The options, as JSON, with which the browser signs by one of the person's passkeys."""
    known = [credential for credential, _ in _credentials(user)]
    options, session[_CHALLENGE] = _server(origin).authenticate_begin(known, user_verification=_NO_PIN)
    return json.dumps(dict(options.public_key))


def check(user: User, origin: str, session: SessionBase, answer: str) -> None:
    """Accept the answer to the session's challenge, once, or refuse."""
    known = _credentials(user)
    with _checking():
        state, response = session.pop(_CHALLENGE), AuthenticationResponse.from_dict(json.loads(answer))
        used = _server(origin).authenticate_complete(state, [credential for credential, _ in known], response)
    row = next(row for credential, row in known if credential is used)
    count = response.response.authenticator_data.counter
    # A passkey that is synchronised between devices always counts 0.
    unspent = factors.of(user).filter(pk=row.pk, counter__lt=max(count, 1))
    if not unspent.update(counter=count, used_at=timezone.now()):
        raise Refused(400, "The passkey was not accepted: its count of uses went back, so it may have been copied.")

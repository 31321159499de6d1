"""Web Push: messages that only the subscribed browser can read, sent through its vendor's push service."""

import base64
import json
import time
from typing import Annotated, Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import BaseModel, Field, field_validator

from agentcore.config import WebUrl
from dashboard.config import load_config
from dashboard.models import PushKey
from dashboard.services.notifications import posting
from dashboard.services.notifications.notices import Notice
from dashboard.services.notifications.outbox import Outcome

_KEPT_SECONDS = 24 * 3600  # by the push service, for a device that is offline
_SIGNED_SECONDS = 12 * 3600
_AUTH_BYTES = 16


def _decoded(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


class Subscription(BaseModel):
    """What a browser gives when it subscribes."""

    endpoint: Annotated[WebUrl, Field(max_length=2000)]
    p256dh: str = Field(max_length=200)
    auth: str = Field(max_length=50)

    @field_validator("p256dh")
    @classmethod
    def _is_a_public_key(cls, key: str) -> str:
        try:
            ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), _decoded(key))
        except ValueError:
            raise ValueError("its public key is not valid") from None
        return key

    @field_validator("auth")
    @classmethod
    def _is_a_secret(cls, secret: str) -> str:
        if len(_decoded(secret)) != _AUTH_BYTES:
            raise ValueError("its secret is not valid")
        return secret


def _new_pem() -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(*form).decode()


def private_key() -> Any:
    """The installation's VAPID key, made on first use. Every subscription is bound to it."""
    row, _ = PushKey.objects.get_or_create(pk=1, defaults={"pem": _new_pem})
    return serialization.load_pem_private_key(row.pem.encode(), None)


def public_key() -> str:
    form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    return base64.urlsafe_b64encode(private_key().public_key().public_bytes(*form)).decode().rstrip("=")


def _contact() -> str:
    """Push services demand one, and Apple's refuses localhost."""
    public = urlsplit(load_config().public_url or "")
    return f"https://{public.hostname}" if public.scheme == "https" else "mailto:pilothouse@example.com"


async def send(subscription: dict[str, str], notice: Notice, key: Any, egress_port: int | None) -> Outcome:
    import http_ece
    from py_vapid import Vapid

    message = {"title": notice.title, "text": notice.text, "path": notice.path, "tag": notice.approval_id}
    body = http_ece.encrypt(
        json.dumps(message, ensure_ascii=False).encode(),
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=_decoded(subscription["p256dh"]),
        auth_secret=_decoded(subscription["auth"]),
    )
    service = urlsplit(subscription["endpoint"])
    claims = {
        "aud": f"{service.scheme}://{service.netloc}",
        "sub": _contact(),
        "exp": int(time.time()) + _SIGNED_SECONDS,
    }
    headers = {"Content-Encoding": "aes128gcm", "TTL": str(_KEPT_SECONDS), "Urgency": "high"}
    headers |= Vapid(key, {"no-strict": True}).sign(claims)
    status = await posting.post(subscription["endpoint"], body, headers, egress_port)
    return Outcome(f"HTTP {status}", gone=True) if status in (404, 410) else Outcome.of_status(status)

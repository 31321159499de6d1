"""Single sign-on and second factors."""

from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from dashboard.models.fields import EncryptedJSONField


class SignInSettings(models.Model):
    """What admins have set in Settings → Sign-in; at most one row."""

    provider: Any = EncryptedJSONField(default=dict)  # empty without single sign-on
    sso_required = models.BooleanField(default=False)
    factor_required = models.BooleanField(default=False)


class Identity(models.Model):
    """A person's account at an OpenID provider. It stays when they are removed, so that they cannot join anew."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    groups = models.JSONField(default=list)  # as of the last sign-in
    lapsed_at = models.DateTimeField(null=True)  # when they were last shut out for staying away

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="an_identity_is_one_person")]


class Factor(models.Model):
    """An authenticator app with its key, or a passkey with its id and public key."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10)  # app or passkey
    name = models.CharField(max_length=60, blank=True)
    key: Any = EncryptedJSONField()
    counter = models.BigIntegerField(default=0)  # the last code's time step, or the passkey's count of signatures
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return "authenticator app" if self.kind == "app" else f"passkey {self.name}".strip()


class RecoveryCode(models.Model):
    """The digest of a code that stands in for a second factor, once."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)


class CookieGeneration(models.Model):
    """Raising the number signs a person out everywhere. Without a row it is 0."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    number = models.PositiveIntegerField(default=0)

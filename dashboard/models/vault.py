"""Credentials: profiles, secrets, the model's key and sign-in links."""

from typing import Any

from django.conf import settings
from django.db import models

from dashboard.audiences import EVERYONE
from dashboard.models.fields import EncryptedJSONField
from dashboard.models.privacy import Audience


def is_open_to(key: str, owner: str, shared_with: list[str]) -> bool:
    return EVERYONE in shared_with or key in filter(None, (owner, *shared_with))


class Owned(models.Model):
    """Shareable. `owner` and `shared_with` hold keys of people and tokens. Admins manage what has no owner."""

    owner = models.CharField(max_length=100, blank=True, default="")
    shared_with = models.JSONField(default=list)

    class Meta:
        abstract = True

    def is_open_to(self, key: str) -> bool:
        return is_open_to(key, self.owner, self.shared_with)


class Profile(Owned):
    """A login state. `key` is `name:…` when named, `own:…` for a person or token, and `session:…` for one session."""

    key = models.CharField(max_length=100, unique=True)
    label = models.CharField(max_length=200)
    login: Any = EncryptedJSONField(default=dict)
    ceiling = models.CharField(max_length=10, default="open")  # the loosest policy that it may be used under
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.label

    @property
    def members(self) -> str:
        """Its owner and those it is shared with, as `Audience.keys`."""
        return f" {' '.join(filter(None, (self.owner, *self.shared_with)))} "

    @property
    def audience(self) -> str | None:
        """The keys of those who see its sessions, if they are private."""
        return Audience.of(self.pk)


class Secret(Owned):
    name = models.CharField(max_length=64)
    kind = models.CharField(max_length=8)
    sites = models.JSONField()
    value: Any = EncryptedJSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="an_owner_names_a_secret_once")]

    def __str__(self) -> str:
        return self.name


class ModelSettings(models.Model):
    """The models chosen in Settings; at most one row. While it exists, it replaces the environment's."""

    base_url = models.URLField(max_length=500)
    api_key: Any = EncryptedJSONField(default=str)
    main_model = models.CharField(max_length=200)
    security_model = models.CharField(max_length=200, blank=True)
    max_output_tokens = models.PositiveIntegerField(null=True)
    reasoning_effort = models.CharField(max_length=10, blank=True, default="", db_default="")

    def __str__(self) -> str:
        return self.main_model


class ModelRecheck(models.Model):
    """When the models were last saved or tested; at most one row. Workers then forget what a server had refused."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.at.isoformat()


class LoginLink(models.Model):
    """A one-time sign-in link. Without a user, it creates the first admin."""

    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Link for {self.user or 'the first admin'}"

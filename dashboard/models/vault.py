"""Credentials of every kind."""

from typing import Any

from django.conf import settings
from django.db import models

from dashboard.models.fields import EncryptedJSONField


class Profile(models.Model):
    """A login state. `key` is `name:…` when shared, `own:…` for a person or token, and `session:…` for one session."""

    key = models.CharField(max_length=100, unique=True)
    label = models.CharField(max_length=200)
    login: Any = EncryptedJSONField(default=dict)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.label


class Secret(models.Model):
    name = models.CharField(max_length=64, unique=True)
    kind = models.CharField(max_length=8)
    sites = models.JSONField()
    value: Any = EncryptedJSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class ModelSettings(models.Model):
    """At most one row. While it exists, it replaces the environment's model."""

    base_url = models.URLField(max_length=500)
    api_key: Any = EncryptedJSONField(default=str)
    main_model = models.CharField(max_length=200)
    security_model = models.CharField(max_length=200, blank=True)

    def __str__(self) -> str:
        return self.main_model


class LoginLink(models.Model):
    """Without a user, it creates the first admin."""

    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Link for {self.user or 'the first admin'}"

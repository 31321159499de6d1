"""Tokens, invitations, limits, notifications and the audit record."""

from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from dashboard.models.fields import EncryptedJSONField, new_id
from dashboard.models.privacy import FromProfile
from dashboard.models.sessions import Session


class Token(models.Model):
    """An API token, stored as a digest. A revoked token's row stays, so that its key is never reused."""

    name = models.CharField(max_length=60)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    scopes = models.JSONField()
    ceiling = models.CharField(max_length=10)
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.name} (token)"  # no user name has a space, so the two cannot be mistaken

    @property
    def key(self) -> str:
        return f"token-{self.pk}"

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Invitation(models.Model):
    """A link for a new person to join, or with a `user`, for that person to choose a new password."""

    digest = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=10)
    note = models.CharField(max_length=150, blank=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.user or self.note or "somebody new")


class RoleCeiling(models.Model):
    """The loosest policy that a role may use. A role without a row may use any."""

    role = models.CharField(primary_key=True, max_length=10)
    ceiling = models.CharField(max_length=10)


class Guest(models.Model):
    """A person or a token, other than its owner, that has given a session work."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="guests", db_index=False)
    key = models.CharField(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "key"], name="a_guest_is_listed_once")]


class SignInAttempt(models.Model):
    """A sign-in that failed, or is being checked. The name is a digest, since people type passwords there."""

    name = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)


class Webhook(models.Model):
    """The webhook's address and secret; at most one row. The address is encrypted too, since it often holds a key."""

    url: Any = EncryptedJSONField()
    secret: Any = EncryptedJSONField()


class Channel(models.Model):
    """Where one person is notified, and of what. `address` is an Apprise address, or a browser's push subscription."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10)  # apprise or push
    name = models.CharField(max_length=100)
    hint = models.CharField(max_length=100)  # all that is shown of the address
    address: Any = EncryptedJSONField()
    digest = models.CharField(max_length=64, db_index=True)  # to find an address again
    events = models.JSONField(default=list)
    of_everyone = models.BooleanField(default=False)  # also of sessions and schedules that are not theirs
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "digest"], name="an_address_is_listed_once")]

    def __str__(self) -> str:
        return self.name


class PushKey(models.Model):
    """The private key that identifies this installation to push services (VAPID); at most one row."""

    pem: Any = EncryptedJSONField()


class Delivery(FromProfile):
    """One message for a channel or, without one, for the webhook. `due_at` is null once delivered or given up."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="deliveries")
    type = models.CharField(max_length=30)
    body = models.TextField()
    attempts = models.PositiveIntegerField(default=0)
    delivered = models.BooleanField(default=False)
    answer = models.CharField(max_length=200, blank=True)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)


class AuditEntry(models.Model):
    """An entry of the audit record. It refers to no other row, so it outlives sessions, people and tokens.

    Write it only through services/records/audit_chain.py. Its hash covers every column, so a new one starts empty.
    """

    kind = models.CharField(max_length=20)
    actor = models.TextField()
    summary = models.TextField()
    answer = models.TextField(blank=True)  # the site's answer to a write, or the reason for a denial
    site = models.CharField(max_length=300, blank=True)
    session_id = models.CharField(max_length=32, blank=True)
    session_title = models.CharField(max_length=200, blank=True)
    started_by = models.CharField(max_length=150, blank=True)
    write_id = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # A write's reason code, or how far an approval reaches: its scope, or `read` for a known read.
    code = models.CharField(max_length=20, blank=True, default="", db_default="")
    approval_id = models.CharField(max_length=32, blank=True, default="", db_default="")
    grant_id = models.CharField(max_length=32, blank=True, default="", db_default="")  # a rule, release or allowance
    approvers = models.TextField(blank=True, default="", db_default="")  # who approved or granted it, one on each line

    link = models.PositiveBigIntegerField(null=True)  # its place in the chain
    hash = models.CharField(max_length=64, blank=True, default="", db_default="")
    answer_link = models.PositiveBigIntegerField(null=True)  # the same, for an answer that came later
    answer_hash = models.CharField(max_length=64, blank=True, default="", db_default="")

    class Meta:
        indexes = [
            models.Index(fields=["session_id", "write_id"], name="audit_by_session"),
            models.Index(fields=["kind", "created_at"], name="audit_by_kind"),
        ]

    @property
    def went_wrong(self) -> bool:
        is_good = self.answer == "Replied" or (self.answer.isdecimal() and int(self.answer) < 400)
        return self.kind == "write" and bool(self.answer) and not is_good


class AuditHead(models.Model):
    """The end of the audit record's chain; one row. Its lock puts the writers in order."""

    began = models.CharField(max_length=16, default="")  # when the chain was begun, in UTC
    link = models.PositiveBigIntegerField(default=0)
    seal = models.CharField(max_length=64, default="")

"""Decisions, and the rules that came of them."""

from django.db import models
from django.utils import timezone

from dashboard.models.fields import new_id
from dashboard.models.sessions import Session

STATUSES = ("pending", "approved", "denied", "expired", "withdrawn", "void")


class Approval(models.Model):
    """Binds one action or request. `question` is the card as it was shown."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    session = models.ForeignKey(Session, models.CASCADE, related_name="approvals")
    question = models.JSONField()
    status = models.CharField(max_length=10, default="pending", db_index=True)
    scope = models.CharField(max_length=10, default="once")
    note = models.TextField(blank=True)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.id} {self.status}"


class Rule(models.Model):
    """Without a session it is a standing rule, and holds for all of them."""

    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="rules")
    origin = models.CharField(max_length=300)
    method = models.CharField(max_length=10)
    path = models.TextField()
    operation = models.TextField(blank=True)
    granted_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.method} {self.origin}{self.path}"

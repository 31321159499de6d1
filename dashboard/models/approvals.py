"""The cards that were shown, and what was decided."""

from functools import cached_property

from django.db import models
from django.utils import timezone

from agentcore.security.gate.cards import Question
from dashboard.models.fields import new_id
from dashboard.models.sessions import Session
from dashboard.models.votes import Voted

STATUSES = ("pending", "approved", "denied", "expired", "withdrawn", "void")


class Approval(Voted):
    """A request to allow one action or its calls. `question` is the card as it was shown."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    session = models.ForeignKey(Session, models.CASCADE, related_name="approvals")
    question = models.JSONField()
    status = models.CharField(max_length=10, default="pending", db_index=True)
    scope = models.CharField(max_length=10, default="once")
    effect = models.CharField(max_length=10, default="write")
    note = models.TextField(blank=True)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    # For a card that outlasts its browser: `live` while its calls are held, `aside` while the run waits without a
    # browser, and `resumed` from then until the run ends.
    hold = models.CharField(max_length=10, blank=True, default="", db_default="")
    digests = models.JSONField(null=True)  # keyed, of the calls that a late yes would still cover
    quorum = models.PositiveSmallIntegerField(default=0, db_default=0)  # the `Quorum` that it requires

    @cached_property
    def card(self) -> Question:
        question = Question.model_validate(self.question)
        if question.request and not question.requests:  # a stored card may have only `request`
            question.requests = [question.request]
        return question

"""Allowances: so many writes of a kind may go unasked, within limits on their values."""

from datetime import datetime, timedelta
from functools import cached_property

from django.db import models
from django.utils import timezone

from agentcore.security.gate.allowances.lines import Line
from agentcore.security.gate.allowances.ties import RowLine
from dashboard.models.fields import new_id
from dashboard.models.privacy import FromProfile
from dashboard.models.vault import Owned
from dashboard.models.votes import Vote, Voted

DEFAULT_DAYS = 30


def default_expiry() -> datetime:
    return timezone.now() + timedelta(days=DEFAULT_DAYS)


class Allowance(Owned, FromProfile, Voted):
    """Its owner granted it. Its lines never change. `period` is all, run, day or week, or row for a job's rows."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    title = models.CharField(max_length=200)
    granted_by = models.CharField(max_length=150, default="")
    content = models.JSONField(default=list)
    period = models.CharField(max_length=4, default="all")
    # One that was granted on a card holds in that card's session, and nowhere else.
    only_in = models.ForeignKey("dashboard.Session", models.CASCADE, null=True, related_name="own_allowances")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(default=default_expiry)
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    revoked_by = models.CharField(max_length=150, default="")

    def __str__(self) -> str:
        return self.title

    @property
    def all_votes(self) -> list[Vote]:
        return list(self.votes) or [Vote(key=self.owner, name=self.granted_by)]

    @cached_property
    def lines(self) -> list[Line]:
        return list(map((RowLine if self.period == "row" else Line).model_validate, self.content))


class AllowanceUse(models.Model):
    """What one line has spent in one period."""

    allowance = models.ForeignKey(Allowance, models.CASCADE, related_name="uses", db_index=False)
    period = models.CharField(max_length=60)  # which day, week, run or row
    line = models.PositiveSmallIntegerField()
    count = models.PositiveIntegerField(default=0)
    amount = models.CharField(max_length=60, default="0")  # as text, since SQLite would round a decimal
    used_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["allowance", "period", "line"], name="one_count_for_a_period")]


class AllowedRow(models.Model):
    """A row of a job that an allowance covers: with the values that it had then, and the first time that it runs."""

    allowance = models.ForeignKey(Allowance, models.CASCADE, related_name="rows")
    run_id = models.CharField(max_length=32, db_index=True)
    digest = models.CharField(max_length=64)
    starts = models.PositiveIntegerField(default=0)

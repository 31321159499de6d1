"""Schedules, and what became of each time that one was due."""

from typing import Any

from django.db import models
from django.utils import timezone

from dashboard.models.fields import EncryptedJSONField, new_id
from dashboard.models.privacy import FromProfile
from dashboard.models.sessions import Session
from dashboard.models.skills import Skill


class Schedule(FromProfile):
    """A task or a skill that starts by itself. `next_at` is null while it is paused."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    title = models.CharField(max_length=200)
    owner = models.CharField(max_length=100)  # the key of the person or token whose rights its runs have
    cron = models.CharField(max_length=200)
    zone = models.CharField(max_length=64)
    next_at = models.DateTimeField(null=True, db_index=True)
    pause_code = models.CharField(max_length=10, blank=True)  # by_hand, failures, owner, profile or times
    pause_reason = models.TextField(blank=True)

    message: Any = EncryptedJSONField(default=str)  # as typed, so it can hold a secret
    output_schema = models.JSONField(null=True)
    scripted = models.BooleanField(default=False)  # it plays the demo
    skill = models.ForeignKey(Skill, models.SET_NULL, null=True, related_name="+")
    skill_key = models.CharField(max_length=64, blank=True)  # it stays when the skill is deleted
    params: Any = EncryptedJSONField(default=dict)
    sensitive = models.JSONField(default=list)  # the names of the params that are never shown
    repair = models.BooleanField(default=True)
    options = models.JSONField(default=dict)  # a session's `Options`
    own_profile = models.BooleanField(default=True)  # if the options name none; else each run starts signed out

    failures_since = models.DateTimeField(default=timezone.now)  # earlier failures do not count towards a pause
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.title

    @property
    def paused(self) -> bool:
        return self.next_at is None


class ScheduleRun(FromProfile):
    """One time that a schedule was due. While it has a session, the state and the cost are that session's."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="runs", db_index=False)
    due_at = models.DateTimeField()
    missed_until = models.DateTimeField(null=True)  # on the row that stands for the rest of a long outage
    started_by = models.CharField(max_length=150, blank=True)  # who pressed Run now
    session = models.OneToOneField(Session, models.SET_NULL, null=True, related_name="schedule_run")
    is_open = models.BooleanField(default=False, db_index=True)  # its ending has not been counted yet
    state = models.CharField(max_length=12, blank=True)  # skipped, missed, failed, or a deleted session's last
    code = models.CharField(max_length=10, blank=True)  # busy, down, refused, abandoned or deleted
    reason = models.TextField(blank=True)
    cost = models.FloatField(null=True, default=0)
    write_count = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["schedule", "due_at", "id"], name="schedule_runs_in_order")]

    @property
    def outcome(self) -> str:
        if self.session is None:
            return self.state
        return "queued" if self.session.state == "idle" else self.session.state  # no worker has taken it yet

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("failed", "interrupted") or self.code == "abandoned"

"""A session is a numbered log of events. The columns of `Session` are a summary of that log."""

from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from agentcore import states
from agentcore.stored_events import with_facts
from dashboard.audiences import ANYBODY, admits
from dashboard.models.fields import EncryptedJSONField, new_id
from dashboard.models.privacy import Audience, FromProfile
from dashboard.models.vault import Profile


class Session(FromProfile):
    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    title = models.CharField(max_length=200, blank=True)
    started_by = models.CharField(max_length=150)
    owner = models.CharField(max_length=100, blank=True)  # the key of the person or token that started it
    policy = models.CharField(max_length=10)
    profile = models.ForeignKey(Profile, models.SET_NULL, null=True)  # null once a sandbox is deleted
    allowance = models.ForeignKey("Allowance", models.SET_NULL, null=True, related_name="sessions")
    schedule = models.ForeignKey("Schedule", models.SET_NULL, null=True, related_name="sessions")  # that started it
    write_origin = models.CharField(max_length=300, blank=True)
    allowed_sites = models.JSONField(default=list)
    blocked_sites = models.JSONField(default=list)
    named_servers = models.JSONField(default=list)
    trusted_certificates = models.JSONField(default=list)
    scripted = models.BooleanField(default=False)
    default_of = models.CharField(max_length=100, blank=True, db_index=True)  # whose default sandbox it is

    epoch = models.PositiveIntegerField(default=0)
    last_seq = models.PositiveIntegerField(default=0)
    state = models.CharField(max_length=12, default="idle", db_index=True)
    reason = models.TextField(blank=True)
    pending_approvals = models.PositiveIntegerField(default=0)
    step_count = models.PositiveIntegerField(default=0)
    last_step = models.CharField(max_length=300, blank=True)
    url = models.TextField(blank=True)
    picture = models.CharField(max_length=80, blank=True)
    input_tokens = models.PositiveBigIntegerField(default=0)
    cached_tokens = models.PositiveBigIntegerField(default=0)
    cache_write_tokens = models.PositiveBigIntegerField(default=0, db_default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    security_tokens = models.PositiveBigIntegerField(default=0, db_default=0)  # the security model's share of those
    cost = models.FloatField(null=True, default=0)  # null once a step's cost is unknown
    model_ms = models.PositiveBigIntegerField(default=0)
    browser_ms = models.PositiveBigIntegerField(default=0)

    teaching = models.BooleanField(default=False)
    job_id = models.CharField(max_length=32, blank=True)  # the skill job, if the last thing to run was a skill
    has_own_folder = models.BooleanField(default=False)  # its pictures are in a folder named by its id, unclaimed

    waiter_until = models.DateTimeField(null=True)  # while a chat call waits
    unanswered_message = models.CharField(max_length=64, blank=True)  # a digest, to detect a repeat after a 504

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    updated_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["created_at", "id"], name="sessions_in_order"),
            models.Index(fields=["state", "created_at", "id"], name="sessions_by_state"),
            models.Index(fields=["started_by", "created_at", "id"], name="sessions_by_person"),
            models.Index(fields=["owner", "created_at", "id"], name="sessions_by_owner"),
            models.Index(fields=["state", "updated_at", "source_profile"], name="sessions_by_activity"),
            models.Index(fields=["pending_approvals"], name="sessions_by_cards"),
        ]

    def __str__(self) -> str:
        return self.title or "Sandbox"

    def save(self, **options: Any) -> None:
        self.source_profile = self.source
        super().save(**options)

    @property
    def source(self) -> int | None:
        """The id of the profile that it was started with. An old row names none until that profile is made private."""
        return self.source_profile or self.profile_id

    @cached_property
    def audience(self) -> str | None:
        """The keys of those who may see it, if its profile is private."""
        return Audience.of(self.source)

    @property
    def is_private(self) -> bool:
        return not admits(self.audience, ANYBODY)

    @property
    def status(self) -> str:
        return "approval" if self.pending_approvals else self.state

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def needs_someone(self) -> bool:
        return self.status in ("approval", *states.HALTED)

    @property
    def is_set_aside(self) -> bool:
        """Whether its run waits for a card without a browser."""
        return self.state == "paused" and self.approvals.filter(hold="aside").exists()

    @property
    def is_at_limit(self) -> bool:
        change = self.events.filter(type="state").order_by("seq").last() if self.state == "paused" else None
        return change is not None and with_facts("state", change.data)["code"] == "limit"


class Event(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=20)
    data = models.JSONField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="events_are_numbered")]

    def as_json(self) -> dict[str, Any]:
        return {"seq": self.seq, "type": self.type, "at": self.at.isoformat(), **self.data}


class Step(models.Model):
    """An index from a step's number to its event."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    event = models.OneToOneField(Event, models.CASCADE)
    later = models.JSONField(null=True)  # fields that were known only after the event was written

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "number"], name="steps_are_numbered")]

    def as_json(self) -> dict[str, Any]:
        return self.event.as_json() | (self.later or {})


class Term(models.Model):
    """A word that History finds the session by. Bytes sort alike in every database, so a prefix is a range."""

    pk = models.CompositePrimaryKey("session_id", "term")
    session = models.ForeignKey(Session, models.CASCADE, related_name="terms", db_index=False)
    term = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["term", "session"], name="sessions_by_term")]


class FileClaim(models.Model):
    """A session's reference to a picture or a transcript. The file is deleted with its last claim."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="file_claims", db_index=False)
    name = models.CharField(max_length=80, db_index=True)
    is_picture = models.BooleanField()
    used_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "name"], name="files_are_claimed_once")]
        indexes = [models.Index(fields=["is_picture", "used_at"], name="pictures_by_age")]


class Retention(models.Model):
    """How long pictures and sessions are kept. At most one row; null means for ever."""

    picture_days = models.PositiveIntegerField(null=True)
    session_days = models.PositiveIntegerField(null=True)


class Instruction(models.Model):
    """Something for the session's worker to do. The row is removed once it has taken effect."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="instructions")
    kind = models.CharField(max_length=20)
    by = models.CharField(max_length=150)
    payload: Any = EncryptedJSONField(default=dict)


class Execution(models.Model):
    """A finished command or batch. Its output is encrypted, since it can hold cookies."""

    id = models.CharField(primary_key=True, max_length=32)
    session = models.ForeignKey(Session, models.CASCADE, related_name="executions")
    kind = models.CharField(max_length=10)
    description = models.TextField(blank=True)
    tags = models.JSONField(default=list)
    learn = models.BooleanField()
    results: Any = EncryptedJSONField()
    success = models.BooleanField()
    duration_ms = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)


class OpenCall(models.Model):
    """An MCP call whose client does not have its result yet."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True)
    call = models.JSONField()
    results: Any = EncryptedJSONField()  # empty until it has finished

"""Skills, their versions, releases and runs."""

from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from agentcore.skills.definition import Definition
from dashboard.models.fields import EncryptedJSONField, new_id
from dashboard.models.privacy import FromProfile
from dashboard.models.sessions import Session
from dashboard.models.votes import Voted


class Skill(models.Model):
    key = models.CharField(max_length=64, unique=True)
    active = models.ForeignKey("Release", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.key


class SkillVersion(FromProfile):
    """An immutable version of a skill. The baseline is the time and the tokens that the recorded original took."""

    skill = models.ForeignKey(Skill, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    content = models.JSONField()
    origin = models.CharField(max_length=20)  # agent, commands, demonstration, edit or repair
    parent = models.PositiveIntegerField(null=True)  # the number of the version that it was made from
    note = models.TextField(blank=True)
    author = models.CharField(max_length=150)
    session = models.ForeignKey(Session, models.SET_NULL, null=True, related_name="+")
    baseline_ms = models.PositiveBigIntegerField(default=0)
    baseline_tokens = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["skill", "number"], name="versions_are_numbered")]

    def __str__(self) -> str:
        return f"Version {self.number}"

    @cached_property
    def definition(self) -> Definition:
        return Definition.model_validate(self.content)


class Release(Voted):
    """A version that was made active. Its rules were granted by whoever released it, and pass to no other release."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    version = models.ForeignKey(SkillVersion, models.CASCADE, related_name="releases")
    released_by = models.CharField(max_length=150)
    rules = models.JSONField(default=list)
    rules_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def new_job(self, **columns: Any) -> "SkillJob":
        hidden = [each.name for each in self.version.definition.parameters if each.sensitive]
        return SkillJob.objects.create(skill=self.version.skill, release=self, sensitive=hidden, **columns)

    @property
    def live_rules(self) -> list[dict[str, str]]:
        return list(self.rules) if self.rules_until and self.rules_until > timezone.now() else []


class SkillJob(FromProfile):
    """One request to replay a skill: one run, or one for each row of a file."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="jobs")
    release = models.ForeignKey(Release, models.CASCADE, related_name="+")
    session = models.ForeignKey(Session, models.SET_NULL, null=True, related_name="skill_jobs")
    started_by = models.CharField(max_length=150)
    file_name = models.CharField(max_length=200, blank=True)
    notes = models.JSONField(default=list)  # on how the file was read
    options = models.JSONField(default=dict)
    sensitive = models.JSONField(default=list)  # the names of the values that are never shown
    skip_done = models.BooleanField(default=False, db_default=False)  # whether rows that were sent before are left out
    planned = models.JSONField(null=True)  # while it has been checked and not started: how to make its session
    created_at = models.DateTimeField(default=timezone.now)

    def shown(self, values: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in values.items() if name not in self.sensitive}


class SkillJobFile(models.Model):
    """A file for a job that has no session yet. A large one is several rows, in the order of their ids."""

    job = models.ForeignKey(SkillJob, models.CASCADE, related_name="files")
    path = models.TextField()  # in the workspace
    content = models.BinaryField()


class SkillRun(models.Model):
    """One replay of a skill. `state` is a `RunState`, or for a row that nobody has started `ready` or `held`."""

    UNDER_WAY = ("queued", "running")
    REPEATS = ("done", "doubtful")  # held since an earlier job has sent the row, or may have

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    job = models.ForeignKey(SkillJob, models.CASCADE, related_name="runs", db_index=False)
    row = models.PositiveIntegerField(null=True)  # as the spreadsheet numbers it
    version = models.ForeignKey(SkillVersion, models.CASCADE, null=True, related_name="+")  # null until it has run
    state = models.CharField(max_length=10)
    error = models.TextField(blank=True)
    # Why it is or was held: faulty, total, units, footer or one of `REPEATS`. It is `included` once a person overrules.
    held = models.CharField(max_length=10, default="", db_default="")
    digest = models.CharField(max_length=32, default="", db_default="")  # see services/skills/repeats.py
    sensitive_digest = models.CharField(max_length=32, default="", db_default="")
    given: Any = EncryptedJSONField(default=dict)  # sensitive values are removed once it cannot be resumed
    progress: Any = EncryptedJSONField(default=dict)
    milliseconds = models.PositiveBigIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    repairs = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["job", "state", "row"], name="runs_by_state"),
            models.Index(fields=["digest"], name="runs_by_digest"),
        ]

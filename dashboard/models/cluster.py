"""Where sessions are placed, the processes of a cluster, and the files that they share."""

from typing import Any

from django.db import models
from django.utils import timezone

from dashboard.models.fields import EncryptedJSONField
from dashboard.models.sessions import Session


class Placement(models.Model):
    """A worker's lease on a session. Until `worker` is set, it is the session's entry in the queue."""

    session = models.OneToOneField(Session, models.CASCADE)
    worker = models.CharField(max_length=200, blank=True, db_index=True)
    job_id = models.BigIntegerField(null=True)  # Procrastinate's
    place = models.PositiveIntegerField(default=0)  # the position in the queue, as last shown
    first_seq = models.PositiveIntegerField(default=0)  # the events after this one belong to this lease
    batches = models.IntegerField(default=0)  # command batches that the worker has taken and not finished


class LastAddress(models.Model):
    """The page that a session was on when it lost its browser, which its next browser opens."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True)
    url: Any = EncryptedJSONField()


class Routing(models.Model):
    """The proxy and the mocks that a session's commands have set."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True)
    chosen: Any = EncryptedJSONField()


class Node(models.Model):
    """A process of a cluster, as it last reported."""

    name = models.CharField(primary_key=True, max_length=200)
    role = models.CharField(max_length=10)  # server or worker
    version = models.CharField(max_length=50)
    capacity = models.PositiveIntegerField(default=0)
    draining = models.BooleanField(default=False)
    addresses = models.JSONField(default=list)  # a server's, with its port, which no browser may reach
    port = models.PositiveIntegerField(default=0)
    public_url = models.TextField(blank=True)
    metrics = models.TextField(blank=True)  # in Prometheus's text format
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField()


class WorkspaceFile(models.Model):
    """In a cluster, a file of a session's workspace. Each new content gets a new name in Django's storage."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+", db_index=False)
    path = models.TextField()
    stored_as = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "path"], name="one_file_a_path")]


class StoredFile(models.Model):
    name = models.CharField(primary_key=True, max_length=300)
    content = models.BinaryField()
    size = models.PositiveBigIntegerField()
    saved_at = models.DateTimeField(default=timezone.now)


class StoredPart(models.Model):
    """A further part of a `StoredFile` whose `content` is shorter than its `size`."""

    name = models.CharField(max_length=300)
    number = models.PositiveIntegerField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "number"], name="parts_are_numbered")]

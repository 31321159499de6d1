"""A session's visited pages and downloads."""

from pathlib import PurePosixPath

from django.db import models
from django.utils import timezone

from dashboard.models.sessions import Session


class Visit(models.Model):
    """The latest visit to an address."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="visits")
    url = models.TextField()
    title = models.CharField(max_length=300, blank=True)
    at = models.DateTimeField(default=timezone.now)


class Download(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="downloads")
    path = models.TextField()
    url = models.TextField()
    received = models.PositiveBigIntegerField()
    expected = models.PositiveBigIntegerField()  # 0 if the site does not say
    complete = models.BooleanField()
    failure = models.TextField(blank=True)

    def __str__(self) -> str:
        return PurePosixPath(self.path).name

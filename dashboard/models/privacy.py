"""Who may see what was done with a private profile."""

from django.db import models
from django.db.models import QuerySet

EVERYONE = "everyone"


class Audience(models.Model):
    """The people and tokens who may see the sessions of a private profile. Only a private profile has a row.

    It is no foreign key, so that the row outlives its profile and the sessions stay private. Ids are never reused.
    """

    profile_id = models.BigIntegerField(primary_key=True)
    keys = models.TextField()  # with a space before and after each, which every database can search alike

    @staticmethod
    def without(key: str) -> "QuerySet[Audience]":
        """The audiences that the person or token is not in."""
        return Audience.objects.exclude(keys__contains=f" {key} ").exclude(keys__contains=f" {EVERYONE} ")


class FromProfile(models.Model):
    """A row that shows what is done with a profile, and so is private while that profile is."""

    source_profile = models.BigIntegerField(null=True)  # the profile's id; it stays when the profile goes

    class Meta:
        abstract = True

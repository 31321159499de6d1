"""Who may see what was done with a private profile."""

from functools import cache

from django.db import models
from django.db.models import Q, QuerySet

from dashboard.audiences import EVERYONE


class Audience(models.Model):
    """The people and tokens who may see the sessions of a private profile. Only a private profile has a row.

    It is no foreign key, so that the row outlives its profile and the sessions stay private. Ids are never reused.
    """

    profile_id = models.BigIntegerField(primary_key=True)
    keys = models.TextField()  # with a space before and after each, which every database can search alike
    profile_keys = models.JSONField(default=list)  # each `Profile.key` that it has had while it was private

    @staticmethod
    def of(profile_id: int | None) -> str | None:
        return Audience.objects.filter(pk=profile_id or 0).values_list("keys", flat=True).first()

    @staticmethod
    def without(key: str) -> "QuerySet[Audience]":
        """The audiences that the person or token is not in."""
        return Audience.objects.exclude(keys__contains=f" {key} ").exclude(keys__contains=f" {EVERYONE} ")


class FromProfile(models.Model):
    """A row that shows what is done with a profile, and so is private while that profile is."""

    source_profile = models.BigIntegerField(null=True)  # the profile's id; it stays when the profile goes

    class Meta:
        abstract = True


@cache
def _source_columns(model: type[models.Model]) -> list[str]:
    fields = model._meta.concrete_fields
    columns = [each.name for each in fields if each.name == "source_profile"]
    columns += [f"{each.name}__source_profile" for each in fields if each.name in ("session", "only_in")]
    if not columns:
        raise TypeError(f"{model.__name__} belongs to no session and comes from no profile")
    return columns


def hidden_from(key: str, model: type[models.Model]) -> Q:
    """Matches the model's rows that come from a profile which is private to others, themselves or by their session."""
    closed = Audience.without(key).values("pk")
    return Q(*((f"{column}__in", closed) for column in _source_columns(model)), _connector=Q.OR)

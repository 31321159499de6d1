"""The votes that a card or a stored permission has."""

from typing import Any, NotRequired, TypedDict

from django.db import models


class Vote(TypedDict):
    """A yes, by the key and the name of the person or token that gave it. On a card it has their whole answer."""

    key: str
    name: str
    answer: NotRequired[dict[str, Any]]


class Voted(models.Model):
    """Something that people agree to. Whether a vote still counts is looked up each time, in services/voters.py."""

    votes: Any = models.JSONField(default=list, db_default=models.Value([], models.JSONField()))

    class Meta:
        abstract = True

    @property
    def all_votes(self) -> list[Vote]:
        return list(self.votes)

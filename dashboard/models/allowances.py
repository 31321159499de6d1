"""Allowances: so many writes of a kind may go unasked, within limits on their values."""

from django.db import models

from dashboard.models.fields import new_id


class Allowance(models.Model):
    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    title = models.CharField(max_length=200)
    owner = models.CharField(max_length=100)  # the key of the person or token that granted it

    def __str__(self) -> str:
        return self.title

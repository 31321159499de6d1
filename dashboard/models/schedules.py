"""Schedules, and what became of each time that one was due."""

from django.db import models

from dashboard.models.fields import new_id


class Schedule(models.Model):
    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    title = models.CharField(max_length=200)
    owner = models.CharField(max_length=100)  # the key of the person or token whose rights its runs have

    def __str__(self) -> str:
        return self.title

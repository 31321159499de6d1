"""What models cost."""

from django.db import models


class Price(models.Model):
    """A model's prices, in dollars for a million tokens."""

    model = models.CharField(max_length=200, unique=True)
    input = models.FloatField()
    cached = models.FloatField()
    cache_write = models.FloatField(null=True)  # null for the price of other input
    output = models.FloatField()

    def __str__(self) -> str:
        return self.model

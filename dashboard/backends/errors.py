"""The backends' own errors. Importing them needs none of a cluster's packages."""

from django.db import OperationalError


class Busy(OperationalError):
    """No connection to the database came free in time."""

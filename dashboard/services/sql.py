"""Plain SQL for the few lookups on the path of every command. The ORM takes longer to build them than they run."""

from typing import Any

from django.db import connection


def first_row(query: str, *values: Any) -> tuple[Any, ...] | None:
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        return cursor.fetchone() if cursor.description else None

"""Plain SQL for the queries on the path of every command, event and decision.

The ORM takes longer to build them than they run. Django documents `_meta` and `_default_manager` as public.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

M = TypeVar("M", bound=Model)


def first_row(query: str, *values: Any) -> tuple[Any, ...] | None:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(query, values)
        return cursor.fetchone() if cursor.description else None


def get(model: type[M], key: Any) -> M | None:
    meta = model._meta
    query = f"SELECT * FROM {meta.db_table} WHERE {meta.pk.column} = %s"
    return next(iter(model._default_manager.raw(query, [key])), None)


def _columns(model: type[Model], values: Mapping[str, Any]) -> dict[str, Any]:
    """Map quoted column names to database values. Names come only from the model, so they are safe in SQL."""
    connection, converted = connections[DEFAULT_DB_ALIAS], {}
    for name, value in values.items():
        field: Any = model._meta.get_field(name)
        converted[f'"{field.column}"'] = field.get_db_prep_save(value, connection)
    return converted


def insert(model: type[Model], on_conflict: str = "", /, **values: Any) -> Any:
    """Returns the new row's key. Fields that are left out take their defaults."""
    meta = model._meta
    left_out = (field for field in meta.concrete_fields if field.attname not in values and field is not meta.auto_field)
    columns = _columns(model, values | {field.attname: field.get_default() for field in left_out})
    places = ", ".join(["%s"] * len(columns))
    query = f"INSERT INTO {meta.db_table} ({', '.join(columns)}) VALUES ({places}) {on_conflict}"
    return (first_row(f"{query} RETURNING {meta.pk.column}", *columns.values()) or [None])[0]


def update(
    model: type[Model], key: Any, values: Mapping[str, Any], added: Mapping[str, float], returning: str
) -> tuple[Any, ...] | None:
    """Sets `values`, and increments the columns of `added` by their amounts."""
    meta, columns, raised = model._meta, _columns(model, values), _columns(model, dict.fromkeys(added, 0))
    changes = [*(f"{name} = %s" for name in columns), *(f"{name} = {name} + %s" for name in raised)]
    query = f"UPDATE {meta.db_table} SET {', '.join(changes)} WHERE {meta.pk.column} = %s RETURNING {returning}"
    return first_row(query, *columns.values(), *added.values(), key)

"""Writes audit entries as a chain of keyed hashes. audit_check.py verifies it.

An entry is one link. The answer to a write comes later, and is a second link in the same row. A link's hash covers its
content and the seal of the link before. Only the newest seal is stored, in `AuditHead`, so without the key nobody can
cut the chain short, and a link that follows a forged head never verifies.
"""

import hmac
import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from agentcore.text import clean, shorten
from dashboard.config import load_config
from dashboard.lib import sql
from dashboard.models import AuditEntry, AuditHead

Row = Mapping[str, Any]
_OF_THE_CHAIN = ("id", "link", "hash", "answer_link", "answer_hash")


@cache
def _key() -> bytes:
    return hmac.digest(load_config().key("vault").encode(), b"the audit record", "sha256")


def _canonical(value: object) -> str:
    """A value as it reads on any database. Django's dumps keep milliseconds, and PostgreSQL stores no NUL."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="milliseconds")
    return clean(str(value))


def _digest(*parts: object) -> str:
    return hmac.digest(_key(), json.dumps(parts, sort_keys=True, default=repr).encode(), "sha256").hex()


def seal_of(began: str, link: int, link_hash: str) -> str:
    return _digest("seal", began, link, link_hash)


def entry_hash(seal: str, link: int, row: Row) -> str:
    """Hash an entry as it was written. Empty columns are left out, so that a later version can add some."""
    left_out = (*_OF_THE_CHAIN, "answer") if row.get("answer_link") else _OF_THE_CHAIN
    content = {name: _canonical(value) for name, value in row.items() if name not in left_out and value != ""}
    return _digest("entry", seal, link, content)


def answer_hash(seal: str, link: int, hash_of_entry: str, answer: str) -> str:
    return _digest("answer", seal, link, hash_of_entry, _canonical(answer))


def _last_in_transaction(work: Callable[[], None]) -> None:
    """Do work that locks the head. Nothing is locked after it, so writers cannot deadlock, and they wait briefly."""
    with transaction.atomic(savepoint=False):
        if before_commit := getattr(connection, "before_commit", None):
            before_commit(work)
        else:
            work()  # SQLite has one lock, which the transaction holds already


def _lock_head() -> tuple[str, int, str]:
    """When the chain began, the next link's number, and the seal before it."""
    query = "UPDATE dashboard_audithead SET link = link WHERE id = 1 RETURNING began, link + 1, seal"
    while not (head := sql.first_row(query)):  # it was removed: work goes on, and the next link shows the break
        AuditHead.objects.bulk_create([AuditHead(pk=1)], ignore_conflicts=True)
    return head


def _move_head(began: str, link: int, link_hash: str) -> None:
    query = "UPDATE dashboard_audithead SET link = %s, seal = %s WHERE id = 1"
    sql.first_row(query, link, seal_of(began, link, link_hash))


def _storable(name: str, text: str) -> str:
    field: Any = AuditEntry._meta.get_field(name)
    return shorten(clean(text), field.max_length or len(text))


def _append(columns: Mapping[str, str]) -> None:
    began, link, seal = _lock_head()
    row = {name: _storable(name, text) for name, text in columns.items()} | {"created_at": timezone.now()}
    link_hash = entry_hash(seal, link, row)
    sql.insert(AuditEntry, **row, link=link, hash=link_hash)
    _move_head(began, link, link_hash)


def append(**columns: str) -> None:
    """Add an entry, if the transaction commits."""
    _last_in_transaction(partial(_append, columns))


def _answer(session_id: str, write_id: str, answer: str) -> None:
    query = "SELECT id, hash, answer FROM dashboard_auditentry WHERE session_id = %s AND write_id = %s ORDER BY id DESC"
    began, link, seal = _lock_head()
    if not (found := sql.first_row(query, session_id, write_id)) or found[2] == answer:
        return
    if found[2]:  # an answer never changes, so a second one is an entry of its own
        kept = ("actor", "site", "session_id", "session_title", "started_by", "write_id", "summary")
        write = AuditEntry.objects.values(*kept).get(pk=found[0])
        _append({**write, "kind": "write", "code": "later_answer", "answer": answer})
        return
    link_hash = answer_hash(seal, link, found[1], answer)
    sql.update(AuditEntry, found[0], {"answer": answer, "answer_link": link, "answer_hash": link_hash}, {}, "id")
    _move_head(began, link, link_hash)


def add_answer(session_id: str, write_id: str, answer: str) -> None:
    """Add the outcome to a write's entry, if the transaction commits."""
    _last_in_transaction(partial(_answer, session_id, write_id, clean(answer)))


def beginnings_file() -> Path:
    """Migration 0012 adds a line whenever it begins a chain, since SQL alone can have it run again."""
    return load_config().folder / "audit.began"

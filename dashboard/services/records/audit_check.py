"""Verifies the audit record's chain, in one pass over one snapshot. audit_chain.py says how it is made."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import DatabaseError, connection
from django.db.models import Subquery

from agentcore.text import clean, shorten
from dashboard.config import load_config
from dashboard.models import AuditEntry, AuditHead
from dashboard.services.records.audit_chain import Row, answer_hash, beginnings_file, entry_hash, seal_of

_HEAD = ("began", "link", "seal")


@dataclass
class Report:
    """`problem` is the first of `problems`. `head` is the newest link, as `NUMBER:HASH`."""

    entries: int = 0
    problem: str = ""
    problems: int = 0
    began: str = ""
    head: str = ""


def _named(row: Row) -> str:
    when = f"{row['created_at']:%Y-%m-%d %H:%M:%S} UTC" if row["created_at"] else "no time"
    return f"entry {row['id']} ({when}, “{shorten(' '.join(clean(str(row['summary'])).split()), 80)}”)"


@dataclass
class _Walk:
    """Follows the links in order. After a fault it goes on from the stored hash, so that later faults count too."""

    kept_head: str
    began: str = ""
    report: Report = field(default_factory=Report)
    link: int = 0
    hash: str = ""
    sound: int = 0
    last: Row | None = None
    answers: dict[int, Row] = field(default_factory=dict)  # by their links, which are still to come
    has_kept_head: bool = False

    @property
    def seal(self) -> str:
        return seal_of(self.began, self.link, self.hash)

    def fault(self, text: str) -> None:
        self.report.problem = self.report.problem or text[0].upper() + text[1:]
        self.report.problems += 1

    def visit(self, row: Row) -> None:
        self.report.entries += 1
        link, answer_link = row["link"], row["answer_link"]
        if not (isinstance(link, int) and row["hash"]):
            self.fault(f"{_named(row)} has no hash: it was inserted, or its hash was removed.")
            return
        self._pass_answers(before=link)
        if link <= self.link:
            self.fault(f"{_named(row)} is out of its place: it was moved or inserted.")
            return
        self._step(link, row["hash"], entry_hash(self.seal, link, row), row, "")
        self.last = row
        if isinstance(answer_link, int) and answer_link > link and answer_link not in self.answers:
            self.answers[answer_link] = row
        elif answer_link is not None or row["answer_hash"]:
            self.fault(f"the answer of {_named(row)} was changed.")

    def finish(self, head: Row | None) -> None:
        self._pass_answers(before=float("inf"))
        after = f"after {_named(self.last)}" if self.last else "from the start"
        if head is None:
            self.fault(f"The chain's head was removed, so entries may be missing {after}.")
        elif isinstance(head["link"], int) and head["link"] > self.link:
            self.fault(
                f"The end was cut off {after}: the chain had {head['link']:,} links, and {self.link:,} are left."
            )
        elif (head["link"], head["seal"]) != (self.link, self.seal):
            self.fault(f"The chain's head was changed, so entries may be missing {after}.")
        if self.kept_head and not self.has_kept_head:
            self.fault(f"The head that you kept is not in the chain, which ends {after}. It was cut short or replaced.")
        if self.report.problem and self.report.entries and not self.sound:
            self.report.problem += " No entry matches, so the key may not be the one that the record was written with."

    def _pass_answers(self, before: float) -> None:
        for link in sorted(each for each in self.answers if each < before):
            row = self.answers.pop(link)
            expected = answer_hash(self.seal, link, row["hash"], row["answer"])
            self._step(link, row["answer_hash"], expected, row, "the answer of ")

    def _step(self, link: int, stored: str, expected: str, row: Row, part: str) -> None:
        if link != self.link + 1:
            after = f"entry {self.last['id']}" if self.last else "the start"
            self.fault(f"An entry or an answer was deleted or moved between {after} and {part}{_named(row)}.")
        elif stored != expected:
            self.fault(f"{part}{_named(row)} was changed or inserted, or follows an end that was cut off.")
        else:
            self.sound += 1
        self.link, self.hash = link, stored
        self.has_kept_head |= self.kept_head in (f"{link}:{stored}", stored)


def _beginnings() -> list[str]:
    file = beginnings_file()
    return file.read_text(errors="replace").splitlines() if file.exists() and not load_config().clustered else []


def was_begun() -> bool:
    """Whether there should be a chain, whatever the database says of its migrations."""
    try:
        return bool(_beginnings()) or AuditHead.objects.exists()
    except DatabaseError:
        return False


def _stored_columns() -> list[str]:
    """Before its first start, a later version has columns that the table has not."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM dashboard_auditentry LIMIT 0")
        stored = {column[0] for column in cursor.description}
    return [each.name for each in AuditEntry._meta.concrete_fields if each.column in stored]


def _rows() -> Iterator[tuple[Row | None, Row]]:
    """Each entry with the head. One query reads both, so that what is written meanwhile raises no alarm."""
    head = {f"head_{name}": Subquery(AuditHead.objects.filter(pk=1).values(name)) for name in _HEAD}
    row: Any
    for row in AuditEntry.objects.annotate(**head).order_by("pk").values(*_stored_columns(), *head).iterator():
        found = {name: row.pop(f"head_{name}") for name in _HEAD}
        yield None if found["link"] is None else found, row


def verify(kept_head: str = "") -> Report:
    """Check every link. A `kept_head`, from an earlier report or a hash in an export, must be one of them."""
    walk = _Walk(kept_head)
    if len(times := _beginnings()) > 1:
        walk.fault(
            f"The chain of {times[0]} UTC was begun anew at {times[-1]}, so entries may have been changed or removed. "
            f"If you replaced the database yourself, delete {beginnings_file()}."
        )
    try:
        head: Row | None = AuditHead.objects.filter(pk=1).values(*_HEAD).first()
        walk.began = head["began"] if head else ""
        for head, row in _rows():  # noqa: B007  (the last head is used below)
            walk.visit(row)
    except (DatabaseError, ValueError, TypeError, AttributeError, KeyError) as error:  # SQLite stores anything
        after = f" after entry {walk.last['id']}" if walk.last else ""
        walk.fault(f"The record{after} cannot be read: {shorten(clean(str(error)), 200)}.")
    else:
        walk.finish(head)
    walk.report.began, walk.report.head = walk.began, f"{walk.link}:{walk.hash}" if walk.link else ""
    return walk.report

"""Imports a browser's bookmarks file into a person's bookmarks, and exports them."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

from django.db import transaction
from django.utils import timezone

from agentcore.text import shorten
from agentcore.userinfo import hide_passwords
from dashboard.formats import bookmark_file
from dashboard.formats.bookmark_file import Entry
from dashboard.models import Bookmark
from dashboard.services.bookmarks import tree

# No browser exports these, and they would run when the exported file is opened as a page.
_ACTIVE_ATTRIBUTE = re.compile(r"on[a-z]+|style")
_DATES = ("add_date", "last_modified", "last_visit")
_DETAILS = ("toolbar", "description", "attributes", "folded")
_NAMED = 5


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass
class Report:
    added: int = 0
    folders: int = 0
    never_opened: int = 0
    duplicates: int = 0
    completed: int = 0
    encoding_note: str = ""
    losses: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # titles, by what was not kept

    def __str__(self) -> str:
        lines = [f"Imported {_counted(self.added, 'bookmark')} and {_counted(self.folders, 'folder')}."]
        if self.never_opened:
            lines.append(f"Kept, but never opened here: {self.never_opened:,}, such as bookmarklets and local files.")
        if self.duplicates:
            lines.append(f"You already had {_counted(self.duplicates, 'bookmark')}.")
        if self.completed:
            lines.append(f"Added missing details to {self.completed:,}.")
        for loss, titles in self.losses.items():
            named = ", ".join(f"“{shorten(title or 'Untitled', 40)}”" for title in titles[:_NAMED])
            lines.append(f"{loss.format(f'{len(titles):,}')}: {named}{' and more' if len(titles) > _NAMED else ''}.")
        return " ".join([*lines, self.encoding_note]).strip()


def _storable(entries: list[Entry], report: Report) -> list[Entry]:
    """Take out what is never stored, and note it in the report."""
    for entry in entries:
        given = entry.title, entry.url, entry.description, entry.attributes
        entry.title, entry.description = hide_passwords(entry.title), hide_passwords(entry.description)
        entry.url = entry.url and tree.without_password(entry.url)
        entry.attributes = {name: value and hide_passwords(value) for name, value in entry.attributes.items()}
        title = entry.title or hide_passwords(entry.url or "")
        if given != (entry.title, entry.url, entry.description, entry.attributes):
            report.losses["Left out the sign-in name or password in {}"].append(title)
        if active := set(filter(_ACTIVE_ATTRIBUTE.fullmatch, entry.attributes)):
            report.losses["Left out the event handlers or styles of {}"].append(title)
            entry.attributes = {name: value for name, value in entry.attributes.items() if name not in active}
        if entry.url == "":
            report.losses["Skipped {} with no address"].append(title)
        entry.children = _storable(entry.children, report)
    return [entry for entry in entries if entry.url != ""]


def _stored(user_id: int) -> tuple[list[Entry], dict[int, Bookmark]]:
    """The user's top-level entries, and the row of every entry by its `id()`."""
    rows, top = list(tree.of(user_id)), Entry()
    entries = {
        row.pk: Entry(
            row.title,
            row.url or None,
            row.created_at,
            row.toolbar,
            separator=row.separator,
            description=row.description,
            attributes=row.attributes or {},
        )
        for row in rows
    }
    for row in rows:
        (entries[row.parent_id] if row.parent_id else top).children.append(entries[row.pk])
    return top.children, {id(entries[row.pk]): row for row in rows}


def _name(entry: Entry) -> tuple[bool, str | None, str]:
    title = " ".join(entry.title.split())
    return entry.separator, entry.url, title if entry.url else title or "Untitled"


def _contents(entry: Entry) -> int:
    details = entry.toolbar, entry.description, frozenset(entry.attributes.items())
    return hash((_name(entry), details, *sorted(map(_contents, entry.children))))


def _pair(given: list[Entry], stored: list[Entry]) -> dict[int, Entry]:
    """Find each given entry's stored twin, by its `id()`. Among namesakes, those with equal contents pair first."""
    twins: dict[int, Entry] = {}
    for key in (_contents, _name):
        paired, free = set(map(id, twins.values())), defaultdict[object, deque[Entry]](deque)
        for entry in stored:
            if id(entry) not in paired:
                free[key(entry)].append(entry)
        for entry in given:
            if free and id(entry) not in twins and (alike := free.get(key(entry))):
                twins[id(entry)] = alike.popleft()
    return twins


def _complete(row: Bookmark, entry: Entry, report: Report) -> bool:
    """Give a row the details that only the file has, and say if there were any. Where they differ, the row's stay."""
    own = row.attributes or {}
    given = {name: value for name, value in entry.attributes.items() if name not in _DATES}
    merged = row.toolbar or entry.toolbar, row.description or entry.description, given | own
    if gained := merged != (row.toolbar, row.description, own):
        row.toolbar, row.description, row.attributes = merged
        row.name(row.title, row.url)
    if entry.description not in ("", row.description) or any(own.get(name, it) != it for name, it in given.items()):
        report.losses["Kept your own description, tags, keyword or icon for {}"].append(str(row))
    return gained


def _new_row(entry: Entry) -> Bookmark:
    row = Bookmark(toolbar=entry.toolbar, separator=entry.separator, created_at=entry.added or timezone.now())
    row.description, row.attributes = entry.description, entry.attributes or None
    return row.name(entry.title, entry.url or "")


@transaction.atomic
def _merge(user_id: int, entries: list[Entry], report: Report) -> None:
    """Add the entries that their folder does not have yet, after those that it has."""
    tree.lock(user_id)
    top, rows = _stored(user_id)
    places = tree.with_deleted(user_id).values_list("parent_id", "position")
    last_places: dict[int | None, int] = dict(places)  # they are sorted, so the last stays
    level: list[tuple[Bookmark | None, list[Entry], list[Entry]]] = [(None, entries, top)]
    while level:  # a level at a time, since a row needs its folder's key
        new, completed, below = [], [], list[tuple[Bookmark | None, list[Entry], list[Entry]]]()
        for parent, given, stored in level:
            parent_id, twins = parent.pk if parent else None, _pair(given, stored)
            for place, entry in enumerate(given, last_places.get(parent_id, 0) + 1):
                if twin := twins.get(id(entry)):
                    if _complete(row := rows[id(twin)], entry, report):
                        completed.append(row)
                    report.duplicates += bool(row.url)
                else:
                    new.append(row := _new_row(entry))
                    row.user_id, row.parent_id, row.position = user_id, parent_id, place
                if entry.children:
                    below.append((row, entry.children, twin.children if twin else []))
        Bookmark.objects.bulk_create(new, batch_size=1000)
        Bookmark.objects.bulk_create(  # many times faster than bulk_update
            completed, batch_size=1000, update_conflicts=True, unique_fields=["pk"], update_fields=_DETAILS
        )
        report.completed += len(completed)
        report.added += sum(bool(row.url) for row in new)
        report.never_opened += sum(bool(row.url) and not row.opens for row in new)
        report.folders += sum(row.is_folder for row in new)
        level = below


def import_file(user_id: int, content: bytes) -> Report:
    entries, note = bookmark_file.read(content)
    report = Report(encoding_note=note)
    _merge(user_id, _storable(entries, report), report)
    return report


def export(user_id: int) -> str:
    return bookmark_file.write(_stored(user_id)[0])

"""Imports a browser's bookmarks file into a person's bookmarks, and exports them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from django.db import transaction
from django.utils import timezone

from agentcore.text import shorten
from dashboard.formats import bookmark_file
from dashboard.formats.bookmark_file import Entry
from dashboard.models import Bookmark
from dashboard.services.bookmarks import tree

_SCRIPT = re.compile(r"(javascript|vbscript|data):", re.IGNORECASE)
_NAMED = 5


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass
class Report:
    added: int = 0
    folders: int = 0
    duplicates: int = 0
    encoding_note: str = ""
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # titles, by the reason

    def __str__(self) -> str:
        lines = [f"Imported {_counted(self.added, 'bookmark')} and {_counted(self.folders, 'folder')}."]
        if self.duplicates:
            lines.append(f"Left out {_counted(self.duplicates, 'duplicate')}.")
        for reason, titles in self.skipped.items():
            named = ", ".join(f"“{shorten(title, 40)}”" for title in titles[:_NAMED])
            lines.append(f"Skipped {len(titles):,} {reason}: {named}{' and more' if len(titles) > _NAMED else ''}.")
        return " ".join([*lines, self.encoding_note]).strip()


def _skip_reason(url: str) -> str:
    if _SCRIPT.match(re.sub(r"\s", "", url[:100])):
        return "with a script for an address"
    if not tree.is_web_address(url):
        return "with no web address"
    return "with too long an address" if len(url) > tree.MAX_URL_CHARACTERS else ""


@transaction.atomic
def _merge(user_id: int, entries: list[Entry]) -> Report:
    """Add the entries. Folders with the same name are merged, and an address that a folder has is not added again."""
    report, known = Report(), dict[tuple[int | None, str, str], Bookmark]()
    last_places: dict[int | None, int] = defaultdict(int)
    for row in tree.of(user_id):
        known[row.parent_id, row.url, "" if row.url else row.title] = row
        last_places[row.parent_id] = row.position
    level: list[tuple[Bookmark | None, list[Entry]]] = [(None, entries)]
    while level:  # a level at a time, since a row needs its folder's key
        new, below = [], list[tuple[Bookmark | None, list[Entry]]]()
        for parent, inside in level:
            parent_id = parent.pk if parent else None
            for entry in inside:
                title = shorten(tree.tidy_title(entry.title), tree.MAX_TITLE_CHARACTERS)
                url = entry.url and tree.tidy_address(entry.url)
                if url is not None and (reason := _skip_reason(url)):
                    report.skipped[reason].append(title or tree.tidy_title(url))
                    continue
                title = title if url else title or "Untitled"
                if (key := (parent_id, url or "", "" if url else title)) in known:
                    report.duplicates += bool(url)
                else:
                    last_places[parent_id] += 1
                    row = Bookmark(user_id=user_id, parent_id=parent_id, position=last_places[parent_id])
                    row.toolbar, row.created_at = entry.toolbar, entry.added or timezone.now()
                    new.append(known.setdefault(key, row.name(title, url or "")))
                if not url:
                    below.append((known[key], entry.children))
        Bookmark.objects.bulk_create(new, batch_size=1000)
        report.added += sum(bool(row.url) for row in new)
        report.folders += sum(not row.url for row in new)
        level = below
    return report


def import_file(user_id: int, content: bytes) -> Report:
    entries, note = bookmark_file.read(content)
    return replace(_merge(user_id, entries), encoding_note=note)


def export(user_id: int) -> str:
    rows, top = list(tree.of(user_id)), Entry()
    entries = {row.pk: Entry(row.title, row.url or None, row.created_at, row.toolbar) for row in rows}
    for row in rows:
        (entries[row.parent_id] if row.parent_id else top).children.append(entries[row.pk])
    return bookmark_file.write(top.children)

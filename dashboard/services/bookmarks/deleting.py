"""Deletes bookmarks so that it can be undone: a deleted row is hidden, and keeps its folder and its place."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from dashboard.formats.bookmark_file import MAX_DEPTH
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Bookmark
from dashboard.services.bookmarks import tree

KEPT_FOR = timedelta(days=1)
_MOST_LISTED = 300
_BATCH = 500


def _folders_in(user_id: int, folder_id: int) -> list[int]:
    return [each.id for each in tree.folders(user_id).values() if folder_id in each.ancestors]


def count_inside(user_id: int, folder_id: int) -> tuple[int, int]:
    """Count the bookmarks and the folders in a folder, at any depth."""
    below = set(_folders_in(user_id, folder_id))
    parents = tree.of(user_id).exclude(url="").values_list("parent_id", flat=True)
    return sum(parent in below or parent == folder_id for parent in parents), len(below)


def _hide(rows: QuerySet[Bookmark], deleted_with: Bookmark) -> None:
    rows.update(deleted_at=timezone.now(), deleted_with=deleted_with.pk)


def _erase_old(user_id: int) -> None:
    tree.with_deleted(user_id).filter(deleted_at__lt=timezone.now() - KEPT_FOR).only("pk").delete()


@transaction.atomic
def remove(user_id: int, bookmark_id: int) -> Bookmark:
    """Delete an entry, with all that is in it."""
    tree.lock(user_id)
    _erase_old(user_id)
    entry = tree.get(user_id, bookmark_id)
    emptied = [entry.pk, *_folders_in(user_id, entry.pk)] if entry.is_folder else []
    for at in range(0, len(emptied), _BATCH):
        _hide(tree.of(user_id).filter(parent_id__in=emptied[at : at + _BATCH]), entry)
    _hide(tree.of(user_id).filter(pk=entry.pk), entry)
    return entry


@transaction.atomic
def remove_address(user_id: int, url: str) -> None:
    """Delete every bookmark of an address, as one deletion."""
    tree.lock(user_id)
    _erase_old(user_id)
    if first := (copies := tree.with_address(user_id, tree.checked_address(url))).first():
        _hide(copies, first)


def _undoable(user_id: int) -> QuerySet[Bookmark]:
    return tree.with_deleted(user_id).filter(deleted_at__gte=timezone.now() - KEPT_FOR)


def recent(user_id: int) -> list[Bookmark]:
    """The entries whose deletion can be undone, the latest first."""
    deletions = _undoable(user_id).values("deleted_with").annotate(at=Max("deleted_at")).order_by("-at")
    ids = [each["deleted_with"] for each in deletions[:_MOST_LISTED]]
    entries = tree.with_deleted(user_id).select_related("parent").in_bulk(ids)
    return [entries[each] for each in ids if each in entries]


@transaction.atomic
def restore(user_id: int, bookmark_id: int) -> None:
    """Undo an entry's deletion. A folder above it that was deleted since comes back too, without its other contents."""
    tree.lock(user_id)
    rows, too_late = tree.with_deleted(user_id), "This deletion can no longer be undone."
    entry = or_404(rows.filter(pk=bookmark_id).first(), too_late)
    taken = _undoable(user_id).filter(deleted_with=entry.pk)
    if entry.deleted_at and not taken.exists():
        raise Refused(404, too_late)
    above = set(taken.exclude(parent__deleted_with=entry.pk).values_list("parent_id", flat=True))
    taken.update(deleted_at=None, deleted_with=None)
    while missing := dict(rows.filter(pk__in=above, deleted_at__isnull=False).values_list("pk", "parent_id")):
        rows.filter(pk__in=missing).update(deleted_at=None, deleted_with=None)
        above = set(missing.values())
    if any(len(each.path) > MAX_DEPTH for each in tree.folders(user_id).values()):
        raise Refused(413, f"Folders may be nested {MAX_DEPTH} deep. Move the folder that held it further up.")

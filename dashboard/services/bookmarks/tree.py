"""Each person's own bookmarks and folders."""

import re
from collections import defaultdict
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max, QuerySet

from agentcore.security.network.sites import endpoint_of, has_known_suffix
from agentcore.text import clean
from agentcore.userinfo import hide_passwords, with_plain_userinfo, without_userinfo
from dashboard.formats.bookmark_file import MAX_DEPTH
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Bookmark

MAX_URL_CHARACTERS = 8000
MAX_TITLE_CHARACTERS = 2000
MOST_FOUND = 200


@dataclass(frozen=True)
class Folder:
    """A folder of bookmarks. `path` has the titles from the top down to its own."""

    id: int
    path: tuple[str, ...]
    ancestors: frozenset[int]

    def __str__(self) -> str:
        return " / ".join(self.path)


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://")) and endpoint_of(url) is not None


def tidy_title(title: str) -> str:
    return hide_passwords(" ".join(clean(title).split()))


def tidy_address(url: str) -> str:
    """The address without a name and password, which a bookmark would show and export."""
    return without_userinfo(with_plain_userinfo(url))


def _checked(title: str, url: str | None) -> tuple[str, str]:
    if len(title := tidy_title(title)) > MAX_TITLE_CHARACTERS or len(url or "") > MAX_URL_CHARACTERS:
        raise Refused(413, f"A name may have {MAX_TITLE_CHARACTERS} characters, and an address {MAX_URL_CHARACTERS}.")
    if url is None:
        if not title:
            raise Refused(400, "A folder needs a name.")
        return title, ""
    url = tidy_address(clean(url).strip())
    if not re.match(r"[a-z][a-z0-9+.-]*:(?!\d)", url, re.IGNORECASE) and (server := endpoint_of(f"http://{url}")):
        url = f"{'https' if has_known_suffix(server[0]) else 'http'}://{url}"
    if not is_web_address(url) or re.search(r"\s", url.split("/")[2]):
        raise Refused(400, "A bookmark needs a web address, such as https://example.com.")
    return title, url


def of(user_id: int) -> QuerySet[Bookmark]:
    return Bookmark.objects.filter(user_id=user_id)


def get(user_id: int, bookmark_id: int) -> Bookmark:
    return or_404(of(user_id).filter(pk=bookmark_id).first(), "There is no such bookmark.")


def folders(user_id: int) -> dict[int, Folder]:
    """The user's folders by id, in depth-first order."""
    inside = defaultdict(list)
    for row in of(user_id).filter(url=""):
        inside[row.parent_id].append(row)
    found: dict[int, Folder] = {}

    def descend(parent: Folder | None) -> None:
        for row in inside[parent.id if parent else None]:
            above = parent.ancestors | {parent.id} if parent else frozenset()
            found[row.pk] = Folder(row.pk, (*(parent.path if parent else ()), row.title), above)
            descend(found[row.pk])

    descend(None)
    return found


def search(user_id: int, words: str) -> list[Bookmark]:
    found = of(user_id)
    for word in clean(words).casefold().split()[:10]:
        found = found.filter(folded__contains=word)
    return list(found.order_by("-created_at", "-pk")[:MOST_FOUND])


def _check_place(user_id: int, parent_id: int | None, moved: Bookmark) -> None:
    known = folders(user_id)
    if parent_id is not None and parent_id not in known:
        raise Refused(404, "There is no such folder.")
    within = known[parent_id].ancestors | {parent_id} if parent_id else set()
    if moved.pk in within:
        raise Refused(400, "A folder cannot go inside itself.")
    below = [len(each.path) - len(known[moved.pk].path) for each in known.values() if moved.pk in each.ancestors]
    if not moved.url and len(within) + 1 + max(below, default=0) > MAX_DEPTH:
        raise Refused(413, f"Folders may be nested {MAX_DEPTH} deep.")


def _last_place(user_id: int, parent_id: int | None) -> int:
    return (of(user_id).filter(parent_id=parent_id).aggregate(last=Max("position"))["last"] or 0) + 1


@transaction.atomic
def add(user_id: int, title: str, url: str | None, parent_id: int | None = None) -> Bookmark:
    """Add a bookmark, or a folder if `url` is None."""
    new = Bookmark(user_id=user_id, parent_id=parent_id, position=_last_place(user_id, parent_id))
    _check_place(user_id, parent_id, new.name(*_checked(title, url)))
    new.save()
    return new


def is_saved(user_id: int, url: str) -> bool:
    return bool(url) and of(user_id).filter(url=clean(url)).exists()


@transaction.atomic
def set_saved(user_id: int, title: str, url: str, *, saved: bool) -> None:
    if not saved:
        of(user_id).filter(url=_checked("", url)[1]).delete()
    elif not is_saved(user_id, url):
        add(user_id, title, url)


@transaction.atomic
def edit(user_id: int, bookmark_id: int, title: str, url: str, parent_id: int | None) -> None:
    bookmark = get(user_id, bookmark_id)
    bookmark.name(*_checked(title, url if bookmark.url else None)).save()
    if parent_id != bookmark.parent_id:
        move(user_id, bookmark_id, parent_id, None)


@transaction.atomic
def move(user_id: int, bookmark_id: int, parent_id: int | None, before_id: int | None) -> None:
    """Move an entry into a folder: before `before_id`, or else to the end."""
    _check_place(user_id, parent_id, moved := get(user_id, bookmark_id))
    siblings = list(of(user_id).filter(parent_id=parent_id).exclude(pk=moved.pk).only("position", "parent"))
    siblings.insert(next((at for at, each in enumerate(siblings) if each.pk == before_id), len(siblings)), moved)
    changed = [(each, place) for place, each in enumerate(siblings, 1) if each.position != place or each is moved]
    for each, place in changed:
        each.position, each.parent_id = place, parent_id
    Bookmark.objects.bulk_update([each for each, _ in changed], ["position", "parent"], batch_size=500)


def count_inside(user_id: int, folder_id: int) -> tuple[int, int]:
    """Count the bookmarks and the folders in a folder, at any depth."""
    below = {each.id for each in folders(user_id).values() if folder_id in each.ancestors}
    parents = of(user_id).exclude(url="").values_list("parent_id", flat=True)
    return sum(parent in below or parent == folder_id for parent in parents), len(below)


@transaction.atomic
def remove(user_id: int, bookmark_id: int) -> None:
    get(user_id, bookmark_id).delete()

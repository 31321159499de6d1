"""Each person's own bookmarks and folders."""

import re
from collections import defaultdict
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Max, Q, QuerySet

from agentcore.security.network.sites import endpoint_of, has_known_suffix
from agentcore.text import clean, shorten
from agentcore.userinfo import hide_passwords, with_plain_userinfo, without_userinfo
from dashboard.formats.bookmark_file import MAX_DEPTH
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Bookmark
from dashboard.models.bookmarks import MAX_TITLE_CHARACTERS, MAX_URL_CHARACTERS, is_web_address

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d)", re.IGNORECASE)
_PASSWORD = re.compile(r"\A(?!javascript:|data:)((?:[\w+.-]+:){1,3}//[^\s/?#:]*):[^\s/?#]*@", re.IGNORECASE)


@dataclass(frozen=True)
class Folder:
    """A folder of bookmarks. `path` has the titles from the top down to its own."""

    id: int
    path: tuple[str, ...]
    ancestors: frozenset[int]

    def __str__(self) -> str:
        return " / ".join(self.path)


def without_password(url: str) -> str:
    """The address without its password, which a bookmark would show and export. A web address loses the name too."""
    if url.lower().startswith(("http://", "https://")):
        return without_userinfo(with_plain_userinfo(url))
    return _PASSWORD.sub(r"\1@", url)


def _checked_title(title: str, *, of_folder: bool) -> str:
    if len(title := hide_passwords(" ".join(clean(title).split()))) > MAX_TITLE_CHARACTERS:
        raise Refused(413, f"A name may have {MAX_TITLE_CHARACTERS} characters.")
    if of_folder and not title:
        raise Refused(400, "A folder needs a name.")
    return title


def checked_address(url: str, *, any_scheme: bool = False) -> str:
    """Read a typed address. It must be on the web, unless `any_scheme`."""
    if len(url) > MAX_URL_CHARACTERS:
        raise Refused(413, f"An address may have {MAX_URL_CHARACTERS} characters.")
    url = clean(url).strip()
    if any_scheme and _SCHEME.match(url):
        return without_password(url)
    url = without_password(with_plain_userinfo(url))
    if not _SCHEME.match(url) and (server := endpoint_of(f"http://{url}")):
        url = without_password(f"{'https' if has_known_suffix(server[0]) else 'http'}://{url}")
    if not is_web_address(url) or re.search(r"\s", url.split("/")[2]):
        raise Refused(400, "A bookmark needs a web address, such as https://example.com.")
    return url


def lock(user_id: int) -> None:
    """Make the user's other changes to their bookmarks wait for this transaction."""
    User.objects.select_for_update(no_key=True).filter(pk=user_id).values("pk").first()


def with_deleted(user_id: int) -> QuerySet[Bookmark]:
    return Bookmark.objects.filter(user_id=user_id)


def of(user_id: int) -> QuerySet[Bookmark]:
    return with_deleted(user_id).filter(deleted_at=None)


def with_address(user_id: int, url: str) -> QuerySet[Bookmark]:
    url = without_password(clean(url))
    site = re.fullmatch(r"(https?://[^/?#]+)/?", url)  # a browser adds the slash that a person leaves out
    return of(user_id).exclude(url="").filter(url__in=[site[1], f"{site[1]}/"] if site else [url])


def get(user_id: int, bookmark_id: int) -> Bookmark:
    return or_404(of(user_id).filter(pk=bookmark_id).first(), "There is no such bookmark.")


def folders(user_id: int) -> dict[int, Folder]:
    """The user's folders by id, in depth-first order."""
    inside = defaultdict(list)
    for row in of(user_id).filter(url="", separator=False):
        inside[row.parent_id].append(row)
    found: dict[int, Folder] = {}

    def descend(parent: Folder | None) -> None:
        for row in inside[parent.id if parent else None]:
            above = parent.ancestors | {parent.id} if parent else frozenset()
            found[row.pk] = Folder(row.pk, (*(parent.path if parent else ()), str(row)), above)
            descend(found[row.pk])

    descend(None)
    return found


def search(user_id: int, words: str) -> QuerySet[Bookmark]:
    found = of(user_id)
    for word in clean(words).casefold().split()[:10]:
        found = found.filter(folded__contains=word)
    return found.order_by("-created_at", "-pk")


def _check_place(user_id: int, parent_id: int | None, moved: Bookmark) -> None:
    known = folders(user_id)
    if parent_id is not None and parent_id not in known:
        raise Refused(404, "There is no such folder.")
    within = known[parent_id].ancestors | {parent_id} if parent_id else set()
    if moved.pk in within:
        raise Refused(400, "A folder cannot go inside itself.")
    below = [len(each.path) - len(known[moved.pk].path) for each in known.values() if moved.pk in each.ancestors]
    if moved.is_folder and len(within) + 1 + max(below, default=0) > MAX_DEPTH:
        raise Refused(413, f"Folders may be nested {MAX_DEPTH} deep.")


def _last_place(user_id: int, parent_id: int | None) -> int:
    return (with_deleted(user_id).filter(parent_id=parent_id).aggregate(last=Max("position"))["last"] or 0) + 1


@transaction.atomic
def add(user_id: int, title: str, url: str | None, parent_id: int | None = None) -> Bookmark:
    """Add a bookmark, or a folder if `url` is None."""
    lock(user_id)
    new = Bookmark(user_id=user_id, parent_id=parent_id, position=_last_place(user_id, parent_id))
    new.name(_checked_title(title, of_folder=url is None), "" if url is None else checked_address(url))
    _check_place(user_id, parent_id, new)
    new.save()
    return new


@transaction.atomic
def save_page(user_id: int, title: str, url: str) -> None:
    """Add a bookmark, unless some folder has the address."""
    lock(user_id)
    if not with_address(user_id, checked_address(url)).exists():
        add(user_id, shorten(title, MAX_TITLE_CHARACTERS), url)


def _is_unchanged(typed: str, stored: str) -> bool:
    return typed == re.sub(r"[\r\n]", "", stored)  # a text field drops line breaks


@transaction.atomic
def edit(user_id: int, bookmark_id: int, title: str, url: str, parent_id: int | None) -> None:
    """Change an entry. Only a changed value is checked, since an import keeps what could not be typed."""
    lock(user_id)
    entry = get(user_id, bookmark_id)
    if not _is_unchanged(title, entry.title):
        entry.title = _checked_title(title, of_folder=entry.is_folder)
    if entry.url and not _is_unchanged(url, entry.url):
        entry.url = checked_address(url, any_scheme=not is_web_address(entry.url))
    entry.name(entry.title, entry.url).save()
    if parent_id != entry.parent_id:
        move(user_id, bookmark_id, parent_id, None)


@transaction.atomic
def move(
    user_id: int, bookmark_id: int, parent_id: int | None, before_id: int | None, after_id: int | None = None
) -> None:
    """Move an entry into a folder: before `before_id`, after `after_id`, or else to the end."""
    lock(user_id)
    _check_place(user_id, parent_id, moved := get(user_id, bookmark_id))
    place = _last_place(user_id, parent_id)
    if beside_id := before_id or after_id:
        siblings = with_deleted(user_id).filter(parent_id=parent_id)  # the deleted keep their places, for an undo
        if not (beside := siblings.filter(pk=beside_id).first()):
            raise Refused(409, "This folder has changed. Reload the page and try again.")
        first_pushed = beside.pk if before_id else beside.pk + 1
        pushed = Q(position__gt=beside.position) | Q(position=beside.position, pk__gte=first_pushed)
        siblings.filter(pushed).update(position=F("position") + 2)
        place = beside.position + 1
    of(user_id).filter(pk=moved.pk).update(parent_id=parent_id, position=place)


@transaction.atomic
def shift(user_id: int, bookmark_id: int, *, down: bool) -> int:
    """Move an entry past its neighbour, if it has one on that side. Return how many entries are then before it."""
    lock(user_id)
    parent_id = get(user_id, bookmark_id).parent_id
    order = list(of(user_id).filter(parent_id=parent_id).values_list("pk", flat=True))
    at = order.index(bookmark_id)
    if not 0 <= (to := at + (1 if down else -1)) < len(order):
        return at
    move(user_id, bookmark_id, parent_id, *((None, order[to]) if down else (order[to], None)))
    return to

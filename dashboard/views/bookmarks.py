"""The bookmarks page, and the bookmarks of the live view."""

from typing import Annotated, Any, Literal

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import trigger_client_event
from pydantic import BaseModel, BeforeValidator

from agentcore.text import shorten
from dashboard.formats import bookmark_file
from dashboard.formats.csv_export import attachment
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.services.bookmarks import deleting, import_export, tree
from dashboard.views.common import nothing, refreshed

_PAGE_SIZE = 300


def _user(request: HttpRequest) -> int:
    return int(request.user.pk or 0)


def _row_id(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 18):
        raise Refused(404, "There is no such folder or bookmark.")
    return int(text)


class _Form(BaseModel):
    title: str = ""
    url: str | None = None  # a folder has none
    folder: Annotated[int | None, BeforeValidator(_row_id)] = None
    before: Annotated[int | None, BeforeValidator(_row_id)] = None
    after: Annotated[int | None, BeforeValidator(_row_id)] = None
    entry: Annotated[int | None, BeforeValidator(_row_id)] = None
    shift: Literal["up", "down"] | None = None
    saved: bool = False


def _listing(request: HttpRequest) -> dict[str, Any]:
    user, words, folder_id = _user(request), request.GET.get("q", "").strip(), forms.read(request, _Form).folder
    folders = tree.folders(user)
    folder = folders.get(folder_id or 0)
    inside = tree.of(user).filter(parent_id=folder.id if folder else None)
    entries = Paginator(tree.search(user, words) if words else inside, _PAGE_SIZE).get_page(request.GET.get("page"))
    above = next((each for each in folders.values() if folder and each.ancestors | {each.id} == folder.ancestors), None)
    opened = folder.ancestors | {folder.id} if folder else frozenset()
    return {
        "q": words,
        "folder": folder,
        "entries": entries,
        "rows": [(each, folders.get(each.parent_id or 0) if words else None) for each in entries],
        "tree": [each for each in folders.values() if each.ancestors <= opened],
        "above": above,
    }


def _announce(response: HttpResponse, event: str, **detail: object) -> HttpResponse:
    """Trigger an event on the body, since a refresh may have replaced the row that asked."""
    return trigger_client_event(response, event, {"target": "body", **detail})


def _changed(**detail: int) -> HttpResponse:
    return _announce(nothing(), "bookmarks-changed", **detail)


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/bookmarks/page.html", _listing(request))


@require_GET
def panel(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/bookmarks/panel.html", _listing(request))


@require_GET
def deleted(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/bookmarks/deleted.html", {"entries": deleting.recent(_user(request))})


@require_GET
def star(request: HttpRequest) -> HttpResponse:
    """The star's editor, for one of an address's bookmarks: `entry`, or else the newest. 204 if there is none."""
    user, form = _user(request), forms.read(request, _Form)
    if not (copies := list(tree.with_address(user, form.url or "").order_by("-created_at", "-pk"))):
        return nothing()
    folders = tree.folders(user)
    context = {
        "entry": next((each for each in copies if each.pk == form.entry), copies[0]),
        "copies": [(each, folders.get(each.parent_id or 0)) for each in copies],
        "places": folders.values(),
    }
    return render(request, "dashboard/bookmarks/star.html", context)


@require_http_methods(["GET", "POST"])
def saved(request: HttpRequest) -> JsonResponse:
    """Get or set whether an address is bookmarked, for the star in the address bar."""
    user, form = _user(request), forms.read(request, _Form)
    url = form.url or ""
    if request.method == "POST" and form.saved:
        tree.save_page(user, form.title, url)
    elif request.method == "POST":
        deleting.remove_address(user, url)
    return JsonResponse({"saved": tree.with_address(user, url).exists()})


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    form = forms.read(request, _Form)
    tree.add(_user(request), form.title, form.url, form.folder)
    return _changed()


@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, bookmark_id: int) -> HttpResponse:
    user, form = _user(request), forms.read(request, _Form)
    if request.method == "POST":
        tree.edit(user, bookmark_id, form.title, form.url or "", form.folder)
        return _changed()
    places = [each for each in tree.folders(user).values() if bookmark_id not in each.ancestors | {each.id}]
    return render(request, "dashboard/bookmarks/edit.html", {"entry": tree.get(user, bookmark_id), "places": places})


@require_POST
def move(request: HttpRequest, bookmark_id: int) -> HttpResponse:
    user, form = _user(request), forms.read(request, _Form)
    if form.shift:
        return _changed(page=tree.shift(user, bookmark_id, down=form.shift == "down") // _PAGE_SIZE + 1)
    tree.move(user, bookmark_id, form.folder, form.before, form.after)
    return _changed()


@require_POST
def remove(request: HttpRequest, bookmark_id: int) -> HttpResponse:
    """Delete an entry. For a folder that is not empty, the form must confirm how many entries it holds."""
    user = _user(request)
    entry = tree.get(user, bookmark_id)
    inside, folders = deleting.count_inside(user, bookmark_id) if entry.is_folder else (0, 0)
    if (inside or folders) and forms.field(request, "confirmed") != str(inside + folders):
        context = {"entry": entry, "inside": inside, "folders": folders}
        return render(request, "dashboard/bookmarks/confirm.html", context)
    deleting.remove(user, bookmark_id)
    offer = {"name": shorten(str(entry), 60), "undo": reverse("restore-bookmark", args=[bookmark_id])}
    return _announce(_changed(), "bookmark-deleted", **offer)


@require_POST
def restore(request: HttpRequest, bookmark_id: int) -> HttpResponse:
    deleting.restore(_user(request), bookmark_id)
    return _changed()


@require_POST
def import_file(request: HttpRequest) -> HttpResponse:
    if not (upload := request.FILES.get("file")):
        raise Refused(400, "Choose the file that your browser exported.")
    report = import_export.import_file(_user(request), upload.read(bookmark_file.MAX_FILE_BYTES + 1))
    return refreshed(request, str(report))


@require_GET
def export(request: HttpRequest) -> HttpResponse:
    return HttpResponse(import_export.export(_user(request)), headers=attachment("bookmarks.html"))

import io
import json
import re
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.db.models import F
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dashboard.formats import bookmark_file
from dashboard.formats.bookmark_file import Entry
from dashboard.lib.errors import Refused
from dashboard.services.bookmarks import deleting, import_export, tree
from dashboard.services.team import people

EXPORTS = Path(__file__).parent / "exports"
CHROME = [
    (
        "Bookmarks bar",
        [
            ("Query", "https://example.com/?a=1&copy=2&b=3"),
            ("Zap", "javascript:void(document.title='x')"),
            ("Work", [("Empty", []), ("Wiki", "https://example.org/wiki"), ("Wiki again", "https://example.org/wiki")]),
            ("", "http://localhost:3000/"),
        ],
    ),
    ("Café & crème", "https://example.net/caf%C3%A9"),
]
FIREFOX = [
    ("Recent Tags", "place:type=6&sort=14&maxResults=10"),
    ("", []),  # a separator
    ("Новости и погода", [("Главные новости сегодня", "https://example.com/news")]),
    ("Other Bookmarks", [("News", "https://example.com/news")]),
]
SAFARI = [
    ("Favourites", [("今天的天气预报和新闻", "https://example.com/")]),
    ("Reading List", []),
    ("Loose", "https://example.org/"),
]


@pytest.fixture
def ann(db):
    people.assign(user := User.objects.create_user("ann"), "operator")
    return user


def outline(user, parent=None):
    return [(each.title, each.url or outline(user, each)) for each in tree.of(user.pk).filter(parent=parent)]


def export(name):
    return (EXPORTS / f"{name}.html").read_text(encoding="utf-8")


def zipped(text):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writing:
        writing.writestr("Safari Export/History.json", "{}")
        writing.writestr("Safari Export/Bookmarks.html", text)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        *((export("chrome").encode(each), CHROME) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        (export("chrome").replace("\n", "\r\n").encode(), CHROME),
        (export("chrome").replace("UTF-8", "ISO-8859-1").encode(), CHROME),
        (export("firefox").encode(), FIREFOX),
        (export("firefox").encode("cp1251"), FIREFOX),
        (export("firefox").replace("UTF-8", "koi8-r").encode("koi8-r"), FIREFOX),
        (export("safari").replace("UTF-8", "gb2312").encode("gbk"), SAFARI),
        (zipped(export("safari")), SAFARI),
    ],
    ids=lambda value: f"{len(value)}",
)
def test_exports_come_in_as_browsers_and_editors_save_them(ann, content, wanted):
    import_export.import_file(ann.pk, content)
    assert outline(ann) == wanted


def test_an_import_names_an_encoding_that_was_a_guess(ann):
    assert "read as Windows-1251" in str(import_export.import_file(ann.pk, export("firefox").encode("cp1251")))


def test_an_import_says_what_it_did_and_a_second_one_adds_nothing(ann):
    assert str(import_export.import_file(ann.pk, export("chrome").encode())) == (
        "Imported 6 bookmarks and 3 folders. Kept, but never opened here: 1, such as bookmarklets and local files."
    )
    import_export.import_file(ann.pk, export("firefox").encode())
    given_out = import_export.export(ann.pk)
    for kept in (
        'LAST_MODIFIED="0" PERSONAL_TOOLBAR_FOLDER="true">Bookmarks bar',
        'ADD_DATE="1700000001" ICON="data:image/png;base64,iVBORw0KGgo=">Query',
        'ICON_URI="https://example.com/favicon.ico" TAGS="daily">',
        'UNFILED_BOOKMARKS_FOLDER="true">Other Bookmarks',
        "<DD>A folder&#39;s description",
        "<DD>A bookmark&#39;s description",
        "<HR>",
    ):
        assert kept in given_out
    assert str(import_export.import_file(ann.pk, given_out.encode())) == (
        "Imported 0 bookmarks and 0 folders. You already had 9 bookmarks."
    )
    assert outline(ann) == CHROME + FIREFOX
    assert [each.title for each in tree.search(ann.pk, "DAILY description")] == ["Главные новости сегодня"]


def test_an_import_completes_a_bookmark_and_names_what_it_does_not_keep(ann):
    tree.add(ann.pk, "Shop", "https://shop.example/")
    shop = '<DT><A HREF="https://shop.example/" TAGS="{}">Shop</A>'
    assert "Added missing details to 1." in str(import_export.import_file(ann.pk, shop.format("lamps").encode()))
    others = '<DT><A>Nowhere</A><DT><A HREF="ftp://ann:Sesame-77@files.example/" ONCLICK="go()">Files</A>'
    report = str(import_export.import_file(ann.pk, (shop.format("bulbs") + others).encode()))
    assert report.split(". ")[3:] == [
        "Skipped 1 with no address: “Nowhere”",
        "Left out the sign-in name or password in 1: “Files”",
        "Left out the event handlers or styles of 1: “Files”",
        "Kept your own description, tags, keyword or icon for 1: “Shop”.",
    ]
    assert [(each.url, each.attributes) for each in tree.of(ann.pk)] == [
        ("https://shop.example/", {"tags": "lamps"}),
        ("ftp://ann@files.example/", None),
    ]


NEVER_OPENED = [
    "javascript:if(a&&top;b&&notes;){c='<b>'}",
    "JaVa\tScript://example.com/%0aalert(1)",
    "javascript:" + "long();" * 2000,
    "file:///home/ann/notes.txt",
    "chrome://settings/",
    "place:tag=ann@example.com",
    "about:blank",
    "data:text/html,<p>\nHello",
    "//example.com/",
    "https://example.com/" + "a" * 8000,
]


def test_other_addresses_are_kept_and_can_be_renamed_but_are_never_opened(ann, client_of):
    client = client_of(ann)
    import_export.import_file(ann.pk, "".join(f'<DT><A HREF="{url}">Kept</A>' for url in NEVER_OPENED).encode())
    for each in tree.of(ann.pk):
        assert (
            client.post(f"/bookmarks/{each.pk}", {"title": "Mine", "url": each.url.replace("\n", "")}).status_code
            == 204
        )
    assert [(each.title, each.url) for each in bookmark_file.read(client.get("/bookmarks/export").content)[0]] == [
        ("Mine", url) for url in NEVER_OPENED
    ]
    for path in ("/bookmarks", "/bookmarks?q=mine", "/bookmarks/panel", "/bookmarks/panel?q=mine"):
        rows = re.findall(r"<li\b.*?</li>", client.get(path).text, re.DOTALL)
        assert ["never opened" in row for row in rows] == [True] * len(NEVER_OPENED)
        assert not re.search(r"<a\b|data-go|Start a task", "".join(rows))


@pytest.mark.parametrize(
    ("content", "status", "why"),
    [
        (b"", 400, "not a bookmarks file"),
        (b'{"guid": "root________"}', 400, "Export bookmarks to HTML"),
        (b"PK\x03\x04 broken", 400, "not a bookmarks file"),
        (b"<DT><H3>a</H3><DL>" * 60, 413, "nested"),
        (b'<DT><A HREF="https://example.com">a</A>' * 50_001, 413, "50,000"),
    ],
    ids=["empty", "json", "zip", "deep", "many"],
)
def test_other_files_are_refused_whole(ann, content, status, why):
    with pytest.raises(Refused, match=why) as refusal:
        import_export.import_file(ann.pk, content)
    assert (refusal.value.status, outline(ann)) == (status, [])


TEXT = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), max_size=8)
TEXT |= st.sampled_from(["", "Same", "<DT><A HREF='\"'>", "&amp; &&copy;"])
STARTS = st.sampled_from(["https://example.com/?", "javascript:", "file:///", "place:", "data:,\n"])
DETAILS = {
    "title": TEXT,
    "added": st.integers(1, 2**32).map(lambda seconds: datetime.fromtimestamp(seconds, UTC)),
    "description": st.tuples(TEXT, TEXT).map(lambda lines: "\n".join(lines).strip()),
    "attributes": st.dictionaries(
        st.sampled_from(["icon", "tags", "shortcuturl", "last_modified", "folded"]), st.none() | TEXT, max_size=2
    ),
}
LINKS = st.builds(Entry, url=st.tuples(STARTS, TEXT).map(lambda parts: "".join(parts).strip()), **DETAILS)
ENTRIES = st.recursive(
    LINKS | st.builds(Entry, separator=st.just(True)),
    lambda inner: st.builds(Entry, toolbar=st.booleans(), children=st.lists(inner, max_size=3), **DETAILS),
    max_leaves=6,
)


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.lists(ENTRIES, max_size=3), st.integers(0, 2))
def test_import_export_and_import_lose_nothing(ann, entries, repeated):
    entries += entries[:repeated]
    content = bookmark_file.write(entries).encode()
    tree.with_deleted(ann.pk).delete()
    assert not import_export.import_file(ann.pk, content).losses
    given_out = import_export.export(ann.pk).encode()
    assert bookmark_file.read(given_out) == (entries, "")
    import_export.import_file(ann.pk, content)
    assert import_export.export(ann.pk).encode() == given_out
    tree.with_deleted(ann.pk).delete()
    import_export.import_file(ann.pk, given_out)
    assert import_export.export(ann.pk).encode() == given_out


def test_folders_of_one_name_are_told_apart_by_their_contents(ann):
    content = "".join(
        f'<DT><H3>Shops</H3><DL><DT><A HREF="https://{each}.example/">A</A></DL>' for each in "ab"
    ).encode()
    import_export.import_file(ann.pk, content)
    tree.shift(ann.pk, tree.of(ann.pk).filter(parent=None)[0].pk, down=True)
    import_export.import_file(ann.pk, content)
    assert outline(ann) == [("Shops", [("A", "https://b.example/")]), ("Shops", [("A", "https://a.example/")])]


def test_a_move_goes_one_place_also_across_pages(ann, client_of):
    client = client_of(ann)
    import_export.import_file(ann.pk, b'<DT><A HREF="https://example.com/">A</A>' * 400)
    ids = list(tree.of(ann.pk).values_list("pk", flat=True))
    for moved, form, place, page in [
        (299, {"shift": "down"}, 300, 2),
        (300, {"shift": "up"}, 299, 1),
        (0, {"shift": "up"}, 0, 1),
        (399, {"shift": "down"}, 399, 2),
        (5, {"after": ids[299]}, 299, None),
        (350, {"before": ids[300]}, 300, None),
        (7, {"before": ids[8]}, 7, None),
        (7, {}, 399, None),
    ]:
        response = client.post(f"/bookmarks/{ids[moved]}/move", form)
        ids.insert(place, ids.pop(moved))
        assert list(tree.of(ann.pk).values_list("pk", flat=True)) == ids
        assert json.loads(response["HX-Trigger"])["bookmarks-changed"].get("page") == page
    assert (
        client.post(
            f"/bookmarks/{ids[0]}/move", {"after": tree.add(ann.pk, "In", None, tree.add(ann.pk, "Out", None).pk).pk}
        ).status_code
        == 409
    )


def test_an_undo_puts_entries_back_where_they_were(ann):
    import_export.import_file(ann.pk, export("chrome").encode())
    before, ids = import_export.export(ann.pk), {each.title: each.pk for each in tree.of(ann.pk)}
    for title in ("Wiki", "Query", "Bookmarks bar"):
        deleting.remove(ann.pk, ids[title])
    assert (outline(ann), tree.search(ann.pk, "wiki").count()) == (CHROME[1:], 0)
    assert [each.title for each in deleting.recent(ann.pk)] == ["Bookmarks bar", "Query", "Wiki"]
    deleting.restore(ann.pk, ids["Wiki"])
    assert outline(ann)[0] == ("Bookmarks bar", [("Work", [("Wiki", "https://example.org/wiki")])])
    deleting.restore(ann.pk, ids["Bookmarks bar"])
    assert outline(ann)[0][1] == CHROME[0][1][1:]
    for down in (True, False):
        tree.shift(ann.pk, ids["Zap"], down=down)
    for _ in range(2):
        deleting.restore(ann.pk, ids["Query"])
    assert (import_export.export(ann.pk), deleting.recent(ann.pk)) == (before, [])


def test_a_deletion_is_final_after_a_day(ann):
    folder, other = tree.add(ann.pk, "Old", None), tree.add(ann.pk, "New", None)
    tree.add(ann.pk, "Inside", "https://example.com/", folder.pk)
    deleting.remove(ann.pk, folder.pk)
    tree.with_deleted(ann.pk).update(deleted_at=F("deleted_at") - deleting.KEPT_FOR)
    with pytest.raises(Refused, match="no longer"):
        deleting.restore(ann.pk, folder.pk)
    deleting.remove(ann.pk, other.pk)
    assert list(tree.with_deleted(ann.pk)) == [other]


def test_the_star_edits_one_of_an_addresss_bookmarks_and_unsaving_can_be_undone(ann, client_of):
    client, page = client_of(ann), {"url": "https://example.com/"}
    assert client.get("/bookmarks/star/panel", page).status_code == 204
    first = tree.add(ann.pk, "First", "example.com", tree.add(ann.pk, "Shops", None).pk)
    second, before = tree.add(ann.pk, "Second", page["url"]), outline(ann)
    for asked, edited in (({}, second), ({"entry": first.pk}, first)):
        editor = client.get("/bookmarks/star/panel", page | asked).text
        assert "has 2 bookmarks" in editor
        assert re.findall(r"/bookmarks/(\d+)/remove", editor) == [str(edited.pk)]
    assert client.post("/bookmarks/saved", page | {"saved": "true"}).json() == {"saved": True}
    assert client.post("/bookmarks/saved", page | {"saved": "false"}).json() == {"saved": False}
    (undo,) = re.findall(r"/bookmarks/\d+/restore", client.get("/bookmarks/deleted").text)
    assert (client.post(undo).status_code, outline(ann)) == (204, before)


def test_a_folder_cannot_go_inside_itself_and_a_script_is_no_address(ann):
    outer = tree.add(ann.pk, "Outer", None)
    inner = tree.add(ann.pk, "Inner", None, outer.pk)
    with pytest.raises(Refused, match="inside itself"):
        tree.move(ann.pk, outer.pk, inner.pk, None)
    for address in ("javascript:alert(1)", " JaVaScRiPt://example.com/%0aalert(1)", "two words", ""):
        with pytest.raises(Refused, match="web address"):
            tree.add(ann.pk, "Bad", address)
    assert [tree.add(ann.pk, "", typed).url for typed in ("example.com/a", "localhost:3000")] == [
        "https://example.com/a",
        "http://localhost:3000",
    ]


def test_bookmarks_are_each_persons_own(ann, client):
    folder = tree.add(ann.pk, "Private", None)
    people.assign(bob := User.objects.create_user("bob"), "admin")
    client.force_login(bob)
    assert all(b"Private" not in client.get(path).content for path in ("/bookmarks?q=private", "/bookmarks/export"))
    for path in ("", "/move", "/remove", "/restore"):
        assert client.post(f"/bookmarks/{folder.pk}{path}", {"title": "Mine"}).status_code == 404
    assert client.post("/bookmarks/new", {"title": "Mine", "folder": folder.pk}).status_code == 404
    assert outline(ann) == [("Private", [])]


def test_a_bookmark_keeps_no_password(ann):
    address = "https://ann:Sesame-77@example.com/a"
    tree.add(ann.pk, address, address)
    import_export.import_file(ann.pk, export("safari").replace("https://example.com/", f"{address}b").encode())
    assert outline(ann)[:2] == [
        ("https://ann:••••••••@example.com/a", "https://example.com/a"),
        ("Favourites", [("今天的天气预报和新闻", "https://example.com/ab")]),
    ]

import io
import zipfile
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from hypothesis import given
from hypothesis import strategies as st

from dashboard.formats import bookmark_file
from dashboard.formats.bookmark_file import Entry
from dashboard.lib.errors import Refused
from dashboard.services.bookmarks import import_export, tree
from dashboard.services.team import people

EXPORTS = Path(__file__).parent / "exports"
CHROME = [
    (
        "Bookmarks bar",
        [
            ("Query", "https://example.com/?a=1&copy=2&b=3"),
            ("Work", [("Empty", []), ("Wiki", "https://example.org/wiki")]),
            ("", "http://localhost:3000/"),
        ],
    ),
    ("Café & crème", "https://example.net/caf%C3%A9"),
]
FIREFOX = [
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


def test_an_import_says_what_it_left_out_and_a_second_one_adds_nothing(ann):
    assert str(import_export.import_file(ann.pk, export("chrome").encode())) == (
        "Imported 4 bookmarks and 3 folders. Left out 1 duplicate. Skipped 1 with a script for an address: “Zap”."
    )
    assert "with no web address: “Recent Tags”" in str(import_export.import_file(ann.pk, export("firefox").encode()))
    given_out = import_export.export(ann.pk)
    assert 'ADD_DATE="1700000000" PERSONAL_TOOLBAR_FOLDER="true">Bookmarks bar' in given_out
    assert import_export.import_file(ann.pk, given_out.encode()).added == 0
    assert outline(ann) == CHROME + FIREFOX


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


TITLES = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), max_size=12)
LINKS = st.builds(Entry, TITLES, TITLES.map(lambda tail: f"https://example.com/?{tail}&x"))
ENTRIES = st.recursive(
    LINKS, lambda inner: st.builds(Entry, TITLES, children=st.lists(inner, max_size=3)), max_leaves=8
)


@given(st.lists(ENTRIES, max_size=3))
def test_what_is_written_is_read_back(entries):
    assert bookmark_file.read(bookmark_file.write(entries).encode()) == (entries, "")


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
    for path in ("", "/move", "/remove"):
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

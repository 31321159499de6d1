"""The HTML file of bookmarks that Chrome, Firefox and Safari write and read."""

import contextlib
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from html import escape
from html.parser import HTMLParser
from zipfile import BadZipFile, ZipFile

from agentcore.decoding import decode
from agentcore.text import clean
from dashboard.lib.errors import Refused

MAX_FILE_BYTES = 30 * 1024 * 1024
MAX_ENTRIES = 50_000
MAX_DEPTH = 50
_ICONS = re.compile(r'\sICON(_URI)?="[^"]*"', re.IGNORECASE)
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")  # browsers leave them in URLs, where "&copy=" is not an entity
_SIGNATURE = re.compile(r"NETSCAPE-Bookmark-file|<DT>\s*<(A|H3)\b", re.IGNORECASE)
_NOT_BOOKMARKS = "This is not a bookmarks file. In your browser's bookmark manager, choose Export bookmarks to HTML."
_HEAD = """<!DOCTYPE NETSCAPE-Bookmark-file-1>
<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=UTF-8">
<TITLE>Bookmarks</TITLE>
<H1>Bookmarks</H1>
"""


@dataclass
class Entry:
    """A bookmark, or a folder if it has no `url`."""

    title: str = ""
    url: str | None = None
    added: datetime | None = None
    toolbar: bool = False
    children: list["Entry"] = field(default_factory=list)


def read(content: bytes) -> tuple[list[Entry], str]:
    """Return the top-level entries, and a note if the encoding was a guess."""
    if len(content) > MAX_FILE_BYTES:
        raise Refused(413, f"The file is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")
    decoded = decode(_unzipped(content) if content.startswith(b"PK\x03\x04") else content)
    if not decoded or not _SIGNATURE.search(decoded.text):
        raise Refused(400, _NOT_BOOKMARKS)
    if len(re.findall(r"<(?:A|H3)\b", decoded.text, re.IGNORECASE)) > MAX_ENTRIES:
        raise Refused(413, f"The file has more than {MAX_ENTRIES:,} bookmarks and folders, which is the limit.")
    reader = _Reader()
    reader.feed(_BARE_AMPERSAND.sub("&amp;", _ICONS.sub("", decoded.text)))
    reader.close()
    return reader.root.children, decoded.note


def write(entries: list[Entry]) -> str:
    return _HEAD + "".join(_lines(entries, ""))


def _unzipped(content: bytes) -> bytes:
    """Take the bookmarks file out of the ZIP archive that Safari exports."""
    with contextlib.suppress(BadZipFile, RuntimeError, EOFError, zlib.error), ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            wanted = member.filename.lower().endswith(".html") and not member.filename.startswith("__MACOSX")
            if wanted and member.file_size <= MAX_FILE_BYTES:
                return archive.read(member)
    raise Refused(400, _NOT_BOOKMARKS)


def _moment(stamp: str | None) -> datetime | None:
    """Parse a Unix time in seconds, milliseconds or microseconds."""
    if stamp and (digits := re.fullmatch(r"([1-9][0-9]{0,9})([0-9]{3}){0,2}", stamp)):
        return datetime.fromtimestamp(int(digits[1]), UTC)
    return None


class _Reader(HTMLParser):
    """Builds the tree. Only DL shows the nesting: DT and P are never closed, and Safari has no outer list."""

    def __init__(self) -> None:
        super().__init__()
        self.root = Entry()
        self._lists = [self.root]
        self._headed: Entry | None = None  # the folder whose list comes next
        self._titled: Entry | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("a", "h3"):
            given = dict(attrs)
            url = clean(given.get("href") or "").strip() if tag == "a" else None
            entry = Entry("", url, _moment(given.get("add_date")), "personal_toolbar_folder" in given)
            self._lists[-1].children.append(entry)
            self._titled, self._headed = entry, entry if tag == "h3" else None
        elif tag in ("dl", "dt", "dd"):
            self._titled = None
        if tag == "dl":
            if len(self._lists) > MAX_DEPTH + 1:
                raise Refused(413, f"The folders are nested more than {MAX_DEPTH} deep, which is the limit.")
            self._lists.append(self._headed or self._lists[-1])
            self._headed = None

    def handle_endtag(self, tag: str) -> None:
        if tag in ("a", "h3", "dl"):
            self._titled = None
        if tag == "dl" and len(self._lists) > 1:
            self._lists.pop()
            self._headed = None

    def handle_data(self, data: str) -> None:
        if self._titled:
            self._titled.title += data


def _lines(entries: list[Entry], indent: str) -> Iterator[str]:
    yield f"{indent}<DL><p>\n"
    for entry in entries:
        added = f' ADD_DATE="{int(entry.added.timestamp())}"' if entry.added else ""
        if entry.url is not None:
            yield f'{indent}    <DT><A HREF="{escape(entry.url)}"{added}>{escape(entry.title)}</A>\n'
        else:
            toolbar = ' PERSONAL_TOOLBAR_FOLDER="true"' if entry.toolbar else ""
            yield f"{indent}    <DT><H3{added}{toolbar}>{escape(entry.title)}</H3>\n"
            yield from _lines(entry.children, f"{indent}    ")
    yield f"{indent}</DL><p>\n"

"""The HTML file of bookmarks that Chrome, Firefox and Safari write and read."""

import contextlib
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from html import escape
from html.entities import html5
from html.parser import HTMLParser
from zipfile import BadZipFile, ZipFile

from agentcore.decoding import decode
from agentcore.text import clean
from dashboard.lib.errors import Refused

MAX_FILE_BYTES = 30 * 1024 * 1024
MAX_ENTRIES = 50_000
MAX_DEPTH = 50
_AMPERSAND = re.compile(r"&(#?\w+;)?")
_BROWSERS_ESCAPES = ("amp;", "lt;", "gt;", "quot;")
_ATTRIBUTE_NAME = re.compile(r"[a-z][a-z0-9_:.-]*")
_SIGNATURE = re.compile(r"NETSCAPE-Bookmark-file|<DT>\s*<(A|H3)\b", re.IGNORECASE)
_NOT_BOOKMARKS = "This is not a bookmarks file. In your browser's bookmark manager, choose Export bookmarks to HTML."
_HEAD = """<!DOCTYPE NETSCAPE-Bookmark-file-1>
<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=UTF-8">
<TITLE>Bookmarks</TITLE>
<H1>Bookmarks</H1>
"""


@dataclass
class Entry:
    """A bookmark, a separator, or else a folder. `attributes` are those that have no field, in lower case."""

    title: str = ""
    url: str | None = None
    added: datetime | None = None
    toolbar: bool = False
    children: list["Entry"] = field(default_factory=list)
    separator: bool = False
    description: str = ""
    attributes: dict[str, str | None] = field(default_factory=dict)


def read(content: bytes) -> tuple[list[Entry], str]:
    """Return the top-level entries, and a note if the encoding was a guess."""
    if len(content) > MAX_FILE_BYTES:
        raise Refused(413, f"The file is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")
    decoded = decode(_unzipped(content) if content.startswith(b"PK\x03\x04") else content)
    if not decoded or not _SIGNATURE.search(decoded.text):
        raise Refused(400, _NOT_BOOKMARKS)
    if len(re.findall(r"<(?:A|H3|HR)\b", decoded.text, re.IGNORECASE)) > MAX_ENTRIES:
        raise Refused(413, f"The file has more than {MAX_ENTRIES:,} entries, which is the limit.")
    reader = _Reader()
    reader.feed(_AMPERSAND.sub(_escape_if_bare, re.sub(r"\r\n?", "\n", decoded.text)))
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


def _escape_if_bare(found: re.Match[str]) -> str:
    """Browsers leave ampersands in addresses, where neither "?a&copy=1" nor a script's "a&&top;" has an entity."""
    name, after_another = found[1] or "", found.string.endswith("&", 0, found.start())
    is_entity = name.startswith("#") or name in (_BROWSERS_ESCAPES if after_another else html5)
    return found[0] if is_entity else f"&amp;{name}"


def _moment(stamp: str | None) -> datetime | None:
    """Parse a Unix time in seconds, milliseconds or microseconds."""
    if stamp and (digits := re.fullmatch(r"([1-9][0-9]{0,9})([0-9]{3}){0,2}", stamp)):
        return datetime.fromtimestamp(int(digits[1]), UTC)
    return None


def _entry(tag: str, attrs: list[tuple[str, str | None]]) -> Entry:
    given = {name: value and clean(value) for name, value in attrs if _ATTRIBUTE_NAME.fullmatch(name)}
    entry = Entry(added=_moment(given.get("add_date")), separator=tag == "hr", attributes=given)
    if tag == "a":
        entry.url = (given.pop("href", "") or "").strip()
    if entry.added and tag != "hr" and given["add_date"] == str(int(entry.added.timestamp())):
        del given["add_date"]  # any other spelling is kept as it is
    if "personal_toolbar_folder" in given and (given["personal_toolbar_folder"] or "").lower() != "false":
        entry.toolbar = True
        del given["personal_toolbar_folder"]
    return entry


class _Reader(HTMLParser):
    """Builds the tree. Only DL shows the nesting: DT, DD and P are never closed, and Safari has no outer list."""

    def __init__(self) -> None:
        super().__init__()
        self.root = Entry()
        self._lists = [self.root]
        self._headed: Entry | None = None  # the folder whose list comes next
        self._reading = ""  # the tag whose text is being read, for the last entry
        self._text: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("a", "h3", "hr", "dl", "dt", "dd"):
            self._end_text()
        if tag in ("a", "h3", "hr"):
            self._lists[-1].children.append(entry := _entry(tag, attrs))
            self._headed = entry if tag == "h3" else None
        if tag in ("a", "h3", "dd") and self._lists[-1].children:
            self._reading = tag
        elif tag == "br":
            self.handle_data("\n")
        elif tag == "dl":
            if len(self._lists) > MAX_DEPTH + 1:
                raise Refused(413, f"The folders are nested more than {MAX_DEPTH} deep, which is the limit.")
            self._lists.append(self._headed or self._lists[-1])
            self._headed = None

    def handle_endtag(self, tag: str) -> None:
        if tag in ("a", "h3", "dl", "dd"):
            self._end_text()
        if tag == "dl" and len(self._lists) > 1:
            self._lists.pop()
            self._headed = None

    def handle_data(self, data: str) -> None:
        if self._reading:
            self._text.append(data)

    def close(self) -> None:
        super().close()
        self._end_text()

    def _end_text(self) -> None:
        text = clean("".join(self._text))
        if self._reading == "dd":
            entry = self._lists[-1].children[-1]
            entry.description = f"{entry.description}\n{text}".strip()
        elif self._reading:
            lines = [line.strip() for line in text.split("\n")] if "\n" in text else [text]  # an editor wrapped it
            self._lists[-1].children[-1].title = " ".join(filter(None, lines))
        self._reading, self._text = "", []


def _escaped(text: str) -> str:
    """Escape as browsers do, which write an apostrophe in decimal."""
    return escape(text).replace("&#x27;", "&#39;").replace("\r", "&#13;")


def _attributes(entry: Entry) -> str:
    known: dict[str, str | None] = {} if entry.url is None else {"href": entry.url}
    if entry.added and not entry.separator:
        known["add_date"] = str(int(entry.added.timestamp()))
    known |= dict(sorted(entry.attributes.items()))  # PostgreSQL does not keep their order
    if entry.toolbar:
        known["personal_toolbar_folder"] = "true"
    return "".join(
        f" {name.upper()}" if value is None else f' {name.upper()}="{_escaped(value)}"' for name, value in known.items()
    )


def _lines(entries: list[Entry], indent: str) -> Iterator[str]:
    yield f"{indent}<DL><p>\n"
    for entry in entries:
        if entry.separator:
            yield f"{indent}    <HR{_attributes(entry)}>\n"
        else:
            tag = "H3" if entry.url is None else "A"
            yield f"{indent}    <DT><{tag}{_attributes(entry)}>{_escaped(entry.title)}</{tag}>\n"
        if entry.description:
            yield f"{indent}    <DD>{_escaped(entry.description)}\n"
        if entry.url is None and not entry.separator:
            yield from _lines(entry.children, f"{indent}    ")
    yield f"{indent}</DL><p>\n"

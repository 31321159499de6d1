"""Reads workspace files for the model, one bounded part at a time."""

import contextlib
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from PIL import Image, ImageOps

from agentcore.decoding import Decoded, decode
from agentcore.errors import ActionError
from agentcore.rendering import as_jpeg, is_pdf, opened_pdf, page_as_jpeg
from agentcore.spreadsheets import csv_files
from agentcore.spreadsheets.as_text import HEADER_WITHIN, header_index, line, sheet_lines
from agentcore.spreadsheets.workbooks import OLD_OFFICE, ZIP, Workbook
from agentcore.text import PART_CHARACTERS, in_parts, shorten

MAX_TEXT_CHARACTERS = 5_000_000
PICTURE_FORMATS = ["PNG", "JPEG", "WEBP", "GIF"]
_HEADER_CHARACTERS = 1000
_SCAN_CHARACTERS = 20  # a page with less text than this is a scan, with at most a stamp on it
Table = tuple[str, Iterator[tuple[str, list[str]]]]  # a title, and each row's line and values


@dataclass(frozen=True)
class Part:
    heading: str
    text: str = ""
    picture: bytes | None = None


def read_part(file: Path, number: int) -> Part:
    """Read one part of a file. Its content decides the type, since downloads often have the wrong extension. Blocks."""
    content = file.read_bytes()
    if content.startswith(ZIP):
        sheets = Workbook(content).sheets
        titles = (f"# {'Hidden sheet' if sheet.is_hidden else 'Sheet'}: {sheet.title}" for sheet in sheets)
        return _pick(_table_parts(zip(titles, map(sheet_lines, sheets), strict=True)), number)
    if content.startswith(OLD_OFFICE):
        raise ActionError("This is an old or password-protected Office file. Save it as XLSX, CSV or PDF.")
    if is_pdf(content):
        return _pdf_part(content, number)
    with (
        contextlib.suppress(OSError, Image.DecompressionBombError),
        Image.open(io.BytesIO(content), formats=PICTURE_FORMATS) as image,
    ):
        return Part("A picture, shown beside this message", picture=as_jpeg(ImageOps.exif_transpose(image)))
    if not (decoded := decode(content)):
        raise ActionError("This file is not text, a PDF, an XLSX workbook or a picture.")
    _check_length(len(decoded.text))
    parts = _csv_parts(decoded) if file.suffix.lower() in csv_files.SUFFIXES else None
    part = _pick(parts or in_parts("\n".join(decoded.text.splitlines())), number)
    return Part(f"{part.heading} ({decoded.note})", part.text) if decoded.note else part


def _check_number(number: int, count: int) -> None:
    if number > count:
        raise ActionError(f"There is no part {number}. The last is {count}.")


def _check_length(characters: int) -> None:
    if characters > MAX_TEXT_CHARACTERS:
        raise ActionError(f"The file has more than {MAX_TEXT_CHARACTERS} characters, which is the limit.")


def _pick(parts: list[str], number: int) -> Part:
    _check_number(number, len(parts))
    return Part(f"Part {number} of {len(parts)}", parts[number - 1] or "The file is empty.")


def _csv_parts(decoded: Decoded) -> list[str] | None:
    """Return None for a file that is not valid CSV, which can still be read as text."""
    file = csv_files.CsvFile(decoded)
    rows = filter(any, file.rows(file.likeliest_delimiter()))
    try:
        return _table_parts([("", ((line(row), row) for row in rows))])
    except ActionError:
        return None


def _table_parts(tables: Iterable[Table]) -> list[str]:
    """Cut tables into parts. A part that starts within a table repeats its title and its header."""
    parts, total = [""], 0
    for title, rows in tables:
        top = list(islice(rows, HEADER_WITHIN))
        header = top[header_index([values for _, values in top])][0] if top else ""
        heading = f"{title}\n" if title else ""
        repeated = ""
        for text in chain([title] if title else [], (text for text, _ in chain(top, rows))):
            _check_length(total := total + len(text) + 1)
            for piece in in_parts(f"{text}\n"):
                if len(parts[-1]) + len(piece) > PART_CHARACTERS:
                    parts.append(repeated)
                parts[-1] += piece
            repeated = f"{heading}{shorten(header, _HEADER_CHARACTERS)}\n" if text == header else repeated or heading
    return [part.rstrip("\n") for part in parts]


def _pdf_part(content: bytes, number: int) -> Part:
    """Read one page. A scan, or a page with too much text for one part, is shown as a picture too."""
    with opened_pdf(content) as document:
        _check_number(number, len(document))
        page, heading = document[number - 1], f"Part {number} of {len(document)}"
        text, *more = in_parts(page.get_textpage().get_text_bounded().replace("\r\n", "\n"))
        if len(text.strip()) >= _SCAN_CHARACTERS and not more:
            return Part(heading, text)
        return Part(f"{heading}, shown as a picture beside this message", text, page_as_jpeg(page))

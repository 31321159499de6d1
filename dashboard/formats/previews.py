"""The beginning of a file, small enough to show in a result: rows, lines or a picture. Nothing in it is markup."""

import contextlib
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from PIL import Image, ImageOps

from agentcore.decoding import Decoded, decode
from agentcore.documents import PICTURE_FORMATS
from agentcore.errors import ActionError
from agentcore.rendering import as_jpeg, is_pdf, opened_pdf, page_as_jpeg
from agentcore.spreadsheets import csv_files
from agentcore.spreadsheets.as_text import HEADER_WITHIN, header_index
from agentcore.spreadsheets.workbooks import OLD_OFFICE, ZIP, Workbook
from agentcore.text import clean, shorten

ROWS = 5
COLUMNS = 12
LINES = 10
MOST_TEXT_BYTES = 2 * 2**20
_MOST_UNPACKED_BYTES = 20 * 2**20
_MOST_PIXELS = 40_000_000
_LONGEST_SIDE = 900
_CELL_CHARACTERS = 60
_LINE_CHARACTERS = 200


@dataclass(frozen=True)
class Preview:
    facts: list[str]  # such as "120 rows"
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    text: str = ""
    has_picture: bool = False


_NONE = Preview(["No preview"])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _shown_of(shown: int, count: int, noun: str, *, is_cut: bool = False) -> str:
    whole = f"{'more than ' if is_cut else ''}{_counted(count, noun)}"
    return f"First {shown} of {whole}" if is_cut or shown < count else whole


def _table(top: list[list[str]], count: int, more: Iterable[str] = (), *, is_cut: bool = False) -> Preview:
    """`top` starts with the header, and `count` is the number of rows under it."""
    top = top[: ROWS + 1]
    width = max((at + 1 for row in top for at, cell in enumerate(row) if cell), default=0)
    padded = ((row + [""] * COLUMNS)[: min(width, COLUMNS)] for row in top or [[]])
    header, *rows = ([shorten(clean(" ".join(cell.split())), _CELL_CHARACTERS) for cell in row] for row in padded)
    size = [_shown_of(len(rows), count, "row", is_cut=is_cut), _shown_of(len(header), width, "column").lower()]
    return Preview([*size, *more], header, rows)


def _of_workbook(content: bytes) -> Preview:
    sheets = Workbook(content, _MOST_UNPACKED_BYTES).sheets
    if not (sheet := next((each for each in sheets if each.filled_rows and not each.is_hidden), None)):
        return Preview(["No rows"])
    shown = set(sheet.filled_rows) - sheet.hidden_rows
    rows = (row for number, row in enumerate(sheet.rows(), 1) if number in shown)
    top = [
        [
            "" if cell.merged_with == "left" else cell.shown
            for at, cell in enumerate(row)
            if at not in sheet.hidden_columns
        ]
        for row in islice(rows, HEADER_WITHIN + ROWS)
    ]
    hidden = {"hidden row": len(sheet.filled_rows) - len(shown), "hidden column": len(sheet.hidden_columns)}
    more = [_counted(count, noun) for noun, count in hidden.items() if count]
    more += [f"“{sheet.title}”, one of {len(sheets)} sheets"] if len(sheets) > 1 else []
    at = header_index(top)
    return _table(top[at:], max(len(shown) - at - 1, 0), more)


def _of_csv(decoded: Decoded, *, is_cut: bool) -> Preview | None:
    file, top, count = csv_files.CsvFile(decoded), list[list[str]](), 0
    try:
        for count, row in enumerate(filter(any, file.rows(file.likeliest_delimiter())), 1):
            if count <= HEADER_WITHIN + ROWS:
                top.append(row)
    except ActionError:
        if not is_cut:  # else the cut may have fallen between quotation marks
            return None
    at = header_index(top)
    return _table(top[at:], count - at - 1, is_cut=is_cut) if top else None


def _json_cell(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _of_json(text: str) -> Preview | None:
    """A table of a list of objects, or of lists of which the first is the header."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text), list) and items:
            if all(isinstance(item, dict) for item in items):
                names = list(dict.fromkeys(name for item in items[:ROWS] for name in item))
                rows = [[_json_cell(item.get(name)) for name in names] for item in items[:ROWS]]
                return _table([names, *rows], len(items))
            if all(isinstance(item, list) for item in items):
                return _table([list(map(_json_cell, item)) for item in items[: ROWS + 1]], len(items) - 1)
    return None


def _of_text(name: str, content: bytes) -> Preview:
    if is_cut := len(content) > MOST_TEXT_BYTES:
        content = content[:MOST_TEXT_BYTES]
        content = content[: max(content.rfind(b"\n"), 0) or content.rfind(b" ")]  # not within a character
    if not (decoded := decode(content)):
        return _NONE
    is_csv = name.lower().endswith(csv_files.SUFFIXES)
    if table := _of_csv(decoded, is_cut=is_cut) if is_csv else _of_json(decoded.text):
        return table
    lines = decoded.text.splitlines()
    top = [clean(shorten(line, _LINE_CHARACTERS)) for line in lines[:LINES]]
    return Preview([_shown_of(len(top), len(lines), "line", is_cut=is_cut)], text="\n".join(top))


@contextlib.contextmanager
def _opened_picture(content: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(content), formats=PICTURE_FORMATS) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise ActionError("This is no picture that can be shown.") from None


def preview(name: str, content: bytes) -> Preview:
    if not content:
        return Preview(["The file is empty"])
    with contextlib.suppress(ActionError):
        if content.startswith((ZIP, OLD_OFFICE)):
            return _of_workbook(content)
        if is_pdf(content):
            with opened_pdf(content) as document:
                return Preview([f"Page 1 of {len(document):,}"], has_picture=True)
        with contextlib.suppress(ActionError), _opened_picture(content) as image:
            return Preview([f"{image.width} × {image.height} pixels"], has_picture=True)
        return _of_text(name, content)
    return _NONE


def picture(content: bytes) -> bytes | None:
    """A small JPEG of a picture, or of a PDF's first page. It is drawn anew, so no byte of the file is served."""
    with contextlib.suppress(ActionError):
        if is_pdf(content):
            with opened_pdf(content) as document:
                return page_as_jpeg(document[0], _LONGEST_SIDE)
        with _opened_picture(content) as image:
            image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            return as_jpeg(ImageOps.exif_transpose(image))
    return None

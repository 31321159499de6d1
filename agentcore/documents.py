"""Reads workspace files for the model, one bounded part at a time."""

import contextlib
import io
import threading
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
import pypdfium2
from PIL import Image, ImageOps

from agentcore.decoding import decode
from agentcore.errors import ActionError
from agentcore.text import in_parts

MAX_TEXT_CHARACTERS = 5_000_000
MAX_UNPACKED_BYTES = 200 * 1024 * 1024
ZIP = b"PK\x03\x04"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_NO_WORKBOOK = "This is a ZIP archive, but not an XLSX workbook that can be read. Save it again, or as CSV."
_LONGEST_SIDE = 1600
_SCAN_CHARACTERS = 20  # a page with less text than this is a scan, with at most a stamp on it
_pdfium = threading.Lock()  # it is not thread-safe


@dataclass(frozen=True)
class Part:
    heading: str
    text: str = ""
    picture: bytes | None = None


def read_part(file: Path, number: int) -> Part:
    """Read one part of a file. Its content decides the type, since downloads often have the wrong extension. Blocks."""
    content = file.read_bytes()
    if b"%PDF-" in content[:1024]:
        return _pdf_part(content, number)
    if content.startswith(ZIP):
        return _text_part("\n".join(_bounded(_workbook_lines(content))), number)
    if content.startswith(OLD_OFFICE):
        raise ActionError("This is an old or password-protected Office file. Save it as XLSX, CSV or PDF.")
    with (
        contextlib.suppress(OSError, Image.DecompressionBombError),
        Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP", "GIF"]) as image,
    ):
        return Part("A picture, shown beside this message", picture=_as_jpeg(ImageOps.exif_transpose(image)))
    if not (decoded := decode(content)):
        raise ActionError("This file is not text, a PDF, an XLSX workbook or a picture.")
    text = "\n".join(_bounded(decoded.text.splitlines()))
    part = _text_part(text, number, repeat_first_line=file.suffix.lower() in (".csv", ".tsv"))
    return Part(f"{part.heading} ({decoded.note})", part.text) if decoded.note else part


def _check_number(number: int, count: int) -> None:
    if number > count:
        raise ActionError(f"There is no part {number}. The last is {count}.")


def _text_part(text: str, number: int, *, repeat_first_line: bool = False) -> Part:
    parts = in_parts(text)
    _check_number(number, len(parts))
    header = text.partition("\n")[0][:1000] + "\n" if repeat_first_line and number > 1 else ""
    return Part(f"Part {number} of {len(parts)}", header + parts[number - 1] or "The file is empty.")


def _bounded(lines: Iterable[str]) -> Iterator[str]:
    total = 0
    for line in lines:
        if (total := total + len(line) + 1) > MAX_TEXT_CHARACTERS:
            raise ActionError(f"The file has more than {MAX_TEXT_CHARACTERS} characters, which is the limit.")
        yield line


@contextlib.contextmanager
def reading_workbook() -> Iterator[None]:
    """Turn any error into an `ActionError`, since openpyxl raises all kinds on markup that it does not expect."""
    try:
        yield
    except ActionError:
        raise
    except Exception:
        raise ActionError(_NO_WORKBOOK) from None


def open_workbook(content: bytes, *, formulas: bool = False) -> Any:
    """Open a workbook read-only. A formula's cell has its last value, or with `formulas` the formula."""
    with reading_workbook():
        with ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ActionError(f"Unpacked, the file is larger than the limit of {MAX_UNPACKED_BYTES // 2**20} MB.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
    return workbook


def _workbook_lines(content: bytes) -> Iterator[str]:
    with reading_workbook():
        for sheet in open_workbook(content).worksheets:
            yield f"# Sheet: {sheet.title}"
            for row in sheet.iter_rows(values_only=True):
                if any(cell is not None for cell in row):
                    yield "| " + " | ".join(map(cell_text, row)).rstrip(" |") + " |"


def cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, float):
        value = f"{value:.15g}"
    return "" if value is None else " ".join(str(value).split())


def _pdf_part(content: bytes, number: int) -> Part:
    """Read one page. A scan, or a page with too much text for one part, is shown as a picture too."""
    try:
        with _pdfium, contextlib.closing(pypdfium2.PdfDocument(content)) as document:
            _check_number(number, len(document))
            document.init_forms()
            page, heading = document[number - 1], f"Part {number} of {len(document)}"
            text, *more = in_parts(page.get_textpage().get_text_bounded().replace("\r\n", "\n"))
            if len(text.strip()) >= _SCAN_CHARACTERS and not more:
                return Part(heading, text)
            picture = page.render(scale=_LONGEST_SIDE / max(page.get_size())).to_pil()
            return Part(f"{heading}, shown as a picture beside this message", text, _as_jpeg(picture))
    except pypdfium2.PdfiumError as error:
        cause = "it needs a password" if "password" in str(error).lower() else "it is damaged"
        raise ActionError(f"This PDF cannot be read: {cause}.") from None


def _as_jpeg(image: Image.Image) -> bytes:
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    on_white.convert("RGB").save(encoded := io.BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()

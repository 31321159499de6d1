"""The sheets and cells of an XLSX workbook."""

import contextlib
import io
import math
import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import repeat, zip_longest
from typing import Any
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from agentcore.errors import ActionError
from agentcore.spreadsheets.cells import Cell

ZIP = b"PK\x03\x04"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
MAX_UNPACKED_BYTES = 200 * 2**20
MOST_COLUMNS = 500
_LAST_ROW = 2**20
_NO_WORKBOOK = "This is a ZIP archive, but not an XLSX workbook that can be read. Save it again, or as CSV."
_ROW = re.compile(rb"<(?:\w+:)?row\b[^>]*>")
_CONTENT = re.compile(rb"<(?:\w+:)?(?:v>[^<]|is>|f[ >])")
_HIDDEN = re.compile(rb"""\b(hidden=["'](1|true)|(ht|width)=["']0(\.0+)?)["']""")
_EMPTY = Cell()


@contextlib.contextmanager
def reading_workbook() -> Iterator[None]:
    """Turn any error into an `ActionError`, since openpyxl raises all kinds on markup that it does not expect."""
    try:
        yield
    except ActionError:
        raise
    except Exception:
        raise ActionError(_NO_WORKBOOK) from None


def _number(tag: bytes, attribute: bytes) -> int:
    return int(found[1]) if (found := re.search(rb"""\b%s=["'](\d+)""" % attribute, tag)) else 0


def _open(content: bytes, *, formulas: bool) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
        reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=not formulas, keep_links=False)
        reader.read()
    for sheet in reader.wb.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
    return reader


class Workbook:
    def __init__(self, content: bytes, most_bytes: int = MAX_UNPACKED_BYTES) -> None:
        self._content = content
        with reading_workbook(), ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > most_bytes:
                raise ActionError(f"Unpacked, the file is larger than the limit of {most_bytes // 2**20} MB.")
            with warnings.catch_warnings(action="ignore"):
                reader = _open(content, formulas=False)
                paths = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
            self.recalculates = b'fullCalcOnLoad="1"' in archive.read(reader.parser.workbook_part_name)
            self.sheets = [Sheet(self, sheet, archive.read(paths[sheet.title])) for sheet in reader.wb.worksheets]

    @cached_property
    def formulas(self) -> Any:
        """The workbook again, since openpyxl gives either a cell's formula or its saved value."""
        return _open(self._content, formulas=True).wb


class Sheet:
    """A worksheet. Rows count from 1 and columns from 0. `filled_rows` are those that hold anything."""

    def __init__(self, book: Workbook, values: Any, markup: bytes) -> None:
        self.title: str = values.title
        self.is_hidden: bool = values.sheet_state != "visible"
        self._book, self._values = book, values
        # In read-only mode openpyxl reports neither what is hidden nor merged cells, so they are read from the XML.
        cells, _, rest = markup.rpartition(b"sheetData>")
        self.filled_rows: list[int] = []
        self.hidden_rows: set[int] = set()
        # Rows that are only formatted can go on to the millionth.
        end = max(cells.rfind(ending) for ending in (b"v>", b"is>", b"f>")) + len(b"is>")
        tags, number = list(_ROW.finditer(cells, 0, end)), 0
        for tag, following in zip_longest(tags, tags[1:]):
            number = _number(tag[0], b"r") or number + 1
            if _CONTENT.search(cells, tag.end(), following.start() if following else end):
                self.filled_rows.append(number)
            if _HIDDEN.search(tag[0]):
                self.hidden_rows.add(number)
        self.last_row = max(self.filled_rows, default=0)
        if self.last_row > _LAST_ROW:
            raise ActionError(_NO_WORKBOOK)
        columns = filter(_HIDDEN.search, re.findall(rb"<(?:\w+:)?col\b[^>]*>", cells.partition(b"sheetData")[0]))
        spans = (range(_number(tag, b"min") - 1, min(_number(tag, b"max"), MOST_COLUMNS)) for tag in columns)
        self.hidden_columns = {at for span in spans for at in span}
        self.is_cut = False  # whether a row that was read went on past `MOST_COLUMNS`
        self._merged = [range_boundaries(ref.decode()) for ref in re.findall(rb"""mergeCell ref=["']([\w:]+)""", rest)]
        self._has_formulas = bool(re.search(rb"<(?:\w+:)?f[ >]", cells))
        # Some libraries save 0 for every formula, and leave the calculating to whoever opens the file.
        self._zeros_stand_in = book.recalculates and not re.search(rb"f>\s*<(?:\w+:)?v>(?!0?<)", cells)

    def _cell(self, saved: Any, source: Any) -> Cell:
        value, formula = saved.value, ""
        if source and source.data_type == "f" and saved.data_type == "n":  # an empty text has another type
            is_missing = value is None or (value == 0 and self._zeros_stand_in)
            formula = str(getattr(source.value, "text", source.value)) if is_missing else ""
        if value is None:
            return Cell(formula=formula) if formula else _EMPTY
        if isinstance(value, str):
            return Cell(unescape(value).replace("\r\n", "\n").strip(), is_error=saved.data_type == "e")
        if isinstance(value, float) and not math.isfinite(value):
            return Cell("#NUM!", is_error=True)
        return Cell(value, saved.number_format or "", formula=formula)

    def _unmerged_rows(self) -> Iterator[list[Cell]]:
        last = self.last_row or 1
        sources = self._book.formulas[self.title].iter_rows(max_row=last) if self._has_formulas else repeat(())
        for saved, source in zip(self._values.iter_rows(max_row=last), sources, strict=False):
            self.is_cut = self.is_cut or any(cell.value is not None for cell in saved[MOST_COLUMNS:])
            yield list(map(self._cell, saved[:MOST_COLUMNS], source or repeat(None)))

    def rows(self) -> Iterator[list[Cell]]:
        """Yield each row's cells, from the first row on. All cells of a merged area have the value of its first."""
        starting: dict[int, list[tuple[int, int, int]]] = {}
        for left, top, right, bottom in self._merged:
            starting.setdefault(top or 0, []).append(((left or 1) - 1, min(right or 1, MOST_COLUMNS), bottom or 0))
        areas: dict[int, tuple[Cell, int, int, int]] = {}  # by first column
        with reading_workbook():
            for number, row in enumerate(self._unmerged_rows(), 1):
                areas = {left: area for left, area in areas.items() if area[3] >= number}
                for left, right, bottom in starting.get(number, ()):
                    if left < len(row) and row[left] != _EMPTY:
                        areas[left] = row[left], right, number, bottom
                for left, (first, right, top, _) in areas.items() if row else ():
                    row += [_EMPTY] * (right - len(row))
                    row[left] = first._replace(merged_with="above") if number > top else first
                    for at in range(left + 1, right):
                        row[at] = first._replace(merged_with="left")
                yield row

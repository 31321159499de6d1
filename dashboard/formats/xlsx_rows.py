"""The cells of an XLSX workbook, as a spreadsheet shows them."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from agentcore.documents import cell_text, open_workbook, reading_workbook

_MOST_COLUMNS = 500
_LITERAL = r'\\.|"[^"]*"'
_ROW = re.compile(rb"<(?:\w+:)?row\b[^>]*>")


@dataclass(frozen=True)
class Unusable:
    """A cell that has no value to type."""

    why: str


def _plain(number: float) -> str:
    return f"{Decimal(f'{number:.15g}'):f}"


def _number(value: float, style: str) -> str:
    """Format a number. Its style counts only where it changes the meaning: a percentage, or the digits of a code."""
    style = style.partition(";")[0]
    if "%" in re.sub(_LITERAL, "", style):
        return f"{_plain(float(f'{value * 100:.13g}'))}%"
    mask = re.sub(_LITERAL, lambda found: found[0].strip('\\"'), style)
    if not (re.fullmatch(r"[(+]?0[0 ()-]*0", mask) and value >= 0 and value == int(value)):
        return _plain(value) + ("%" if mask.endswith("%") else "")
    digits = f"{int(value):0{mask.count('0')}d}"
    first = len(digits) - mask.count("0") + 1  # the first place takes what does not fit
    pieces = iter([digits[:first], *digits[first:]])
    return re.sub("0", lambda _: next(pieces), mask)


def _duration(value: timedelta) -> str:
    minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
    return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")


def _as_shown(cell: Any, formula: Any) -> str | Unusable:
    match value := cell.value:
        case None if formula.data_type == "f" and cell.data_type == "n":
            return Unusable("a formula that was never calculated. Open the file in a spreadsheet and save it")
        case _ if cell.data_type == "e":
            return Unusable(f"the error {value}")
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format or "")
        case timedelta():
            return _duration(value)
        case datetime() | time() if cell_text(value).count(":") == 2:
            return value.isoformat(timespec="seconds" if value.second else "minutes")
        case date() | None:
            return cell_text(value)
    return unescape(str(value)).replace("\r\n", "\n").strip()


def _number_of(row_tag: bytes) -> int | None:
    return int(found[1]) if (found := re.search(rb'\br="(\d+)"', row_tag)) else None


class Sheet:
    """A worksheet. `hidden` has the numbers of the rows that a filter or a person has hidden."""

    def __init__(self, values: Any, formulas: Any, markup: bytes) -> None:
        self.title: str = values.title
        self._values, self._formulas = values, formulas
        # In read-only mode openpyxl reports neither hidden rows nor merged cells, so they are read from the XML.
        cells, _, rest = markup.rpartition(b"sheetData>")
        # Rows that are only formatted can go on to the millionth.
        filled = _ROW.findall(cells, 0, max(cells.rfind(end) for end in (b"v>", b"is>", b"f>")))
        self.last_row = (_number_of(filled[-1]) or len(filled)) if filled else 0
        self.hidden = {_number_of(tag) for tag in filled if re.search(rb'\bhidden="(1|true)"', tag)}
        self._merged = [range_boundaries(each.decode()) for each in re.findall(rb'mergeCell ref="([^"]+)"', rest)]

    def rows(self) -> Iterator[list[str | Unusable]]:
        """Yield each row's cells. A cell that is merged with the one above it has that one's value."""
        starting: dict[int, list[tuple[int, int]]] = {}
        for left, top, _, bottom in self._merged:
            starting.setdefault(top or 0, []).append(((left or 1) - 1, bottom or 0))
        carried: dict[int, tuple[str | Unusable, int]] = {}  # by column, with its last row
        both = (each.iter_rows(max_row=self.last_row or 1) for each in (self._values, self._formulas))
        with reading_workbook():
            for number, (values, formulas) in enumerate(zip(*both, strict=True), 1):
                row = list(map(_as_shown, values[:_MOST_COLUMNS], formulas))
                carried = {at: each for at, each in carried.items() if each[1] >= number}
                for at, (value, _) in carried.items() if row else ():
                    row += [""] * (at + 1 - len(row))
                    row[at] = value
                carried |= {at: (row[at], last) for at, last in starting.get(number, ()) if at < len(row)}
                yield row


def visible_sheets(content: bytes) -> list[Sheet]:
    values, formulas = open_workbook(content), open_workbook(content, formulas=True)
    with reading_workbook(), warnings.catch_warnings(action="ignore"):
        reader = ExcelReader(io.BytesIO(content), read_only=True)
        reader.read_manifest()
        reader.read_workbook()
        paths = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
        shown = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
        return [Sheet(sheet, formulas[sheet.title], reader.archive.read(paths[sheet.title])) for sheet in shown]

"""Writes a table as CSV, XLSX or JSON, or adds rows to one. No cell becomes a formula, and none loses a digit."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from agentcore.errors import ActionError
from agentcore.spreadsheets.workbooks import reading_workbook
from agentcore.text import shorten

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_SIGNED_AMOUNT = re.compile(r"-|-[$€£¥]?\d[\d.,]* ?[%$€£¥]?")
# At most 15 digits, which is all that a spreadsheet keeps. "1.234" is a thousand in much of the world.
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)(?!-?[1-9]\d{0,2}\.\d{3}$|-0$)-?(?:0|[1-9]\d*)(?:\.\d+)?", re.ASCII)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST_XLSX_CELL = 32_767
_MOST_XLSX_COLUMNS = 16_384
_WIDEST_COLUMN = 60


@dataclass(frozen=True)
class Table:
    header: list[str]  # empty if the columns have no names
    rows: list[list[str]]
    header_may_be_data: bool = False  # it is a row if it does not fit the file that it is added to

    @property
    def width(self) -> int:
        return max(map(len, self.lines), default=0)

    @property
    def lines(self) -> list[list[str]]:
        return [self.header, *self.rows] if self.header else self.rows


def as_text(cell: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would run as a formula."""
    is_formula = cell.lstrip().startswith(_FORMULA_STARTS) or cell[:1] in ("\t", "\r", "\n")
    return f"'{cell}" if is_formula else cell


def _csv_cell(cell: str) -> str:
    return cell if _SIGNED_AMOUNT.fullmatch(cell) else as_text(cell)


def as_csv(lines: Iterable[list[str]], delimiter: str = ",") -> str:
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(map(_csv_cell, line) for line in lines)
    return text.getvalue()


def _rows_under(names: list[str], table: Table) -> list[list[str]]:
    """The rows to add to a file whose first line is `names`, in its order of columns."""
    header = table.header
    if not header or _trimmed(names) in (_trimmed(header), _trimmed(list(map(_csv_cell, header)))):
        return table.rows
    if len(set(header)) == len(header) and set(header) <= set(names):
        return [[dict(zip(header, row, strict=False)).get(name, "") for name in names] for row in table.rows]
    if table.header_may_be_data:
        return table.lines
    has, given = (shorten(", ".join(each), 300) for each in (names, header))
    raise ActionError(f"Nothing was added, since the columns differ. The file has: {has}. These rows have: {given}.")


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _to_csv(table: Table, existing: bytes, delimiter: str = ",") -> tuple[bytes, int]:
    try:
        text = existing.decode("utf-8-sig")
        lines = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    except (UnicodeDecodeError, csv.Error):
        raise ActionError("Nothing was added, since the file is not CSV in UTF-8. Write a new file.") from None
    added = _rows_under(lines[0], table) if lines else table.lines
    if text and not text.endswith(("\n", "\r")):
        text += "\r\n"
    # The byte order mark tells Excel that it is UTF-8.
    return (text + as_csv(added, delimiter)).encode("utf-8-sig"), len(lines) + len(added) - bool(table.header)


def _to_json(table: Table, existing: bytes) -> tuple[bytes, int]:
    try:
        records = json.loads(existing or "[]")
    except (ValueError, RecursionError):
        records = None
    if not isinstance(records, list):
        raise ActionError("Nothing was added, since the file is not a JSON list. Write a new file.")
    keys, rows = _as_keys(table.header, table.width) if table.header else [], table.rows
    if records and isinstance(records[0], dict):
        rows = _rows_under(list(records[0]), table if table.header_may_be_data else Table(keys, rows))
        keys = _as_keys(list(records[0]), table.width)
    records += [dict(zip_longest(keys, row, fillvalue="")) if keys else row for row in rows]
    return json.dumps(records, ensure_ascii=False, indent=2).encode() + b"\n", len(records)


def _as_keys(header: list[str], width: int) -> list[str]:
    """Give every column a name of its own."""
    keys: dict[str, None] = {}
    for number, name in enumerate(header + [""] * (width - len(header)), 1):
        key = name or f"Column {number}"
        while key in keys:
            key += f" ({number})"
        keys[key] = None
    return list(keys)


def write_xlsx(table: Table, file: IO[bytes]) -> None:
    """Write a new workbook row by row, without keeping its cells. Blocks."""
    _check_fits_xlsx(table)
    workbook = openpyxl.Workbook(write_only=True)
    sheet, numeric = workbook.create_sheet(), _numeric_columns(table.rows)
    _lay_out(sheet, table)
    if table.header:
        sheet.append([_set_title(WriteOnlyCell(sheet), name) for name in table.header])
    for row in table.rows:
        cells = enumerate(row, 1)
        sheet.append(
            [_set_cell(WriteOnlyCell(sheet), text, numeric=at in numeric) if text else None for at, text in cells]
        )
    workbook.save(file)


def _to_xlsx(table: Table, existing: bytes) -> tuple[bytes, int]:
    content = io.BytesIO()
    if not existing:
        write_xlsx(table, content)
        return content.getvalue(), len(table.rows)
    _check_fits_xlsx(table)
    with reading_workbook():
        workbook = openpyxl.load_workbook(io.BytesIO(existing))
    sheet, rows = workbook.worksheets[0], table.rows
    used = [row for row in sheet.iter_rows() if any(cell.value is not None for cell in row)]
    last = used[-1][0].row or 0 if used else int(bool(table.header))
    if used:
        rows = _rows_under(["" if cell.value is None else str(cell.value) for cell in used[0]], table)
    else:
        _lay_out(sheet, table)
        for column, name in enumerate(table.header, 1):
            _set_title(sheet.cell(1, column), name)
    held_text = {column for row in used[1:] for column, cell in enumerate(row, 1) if isinstance(cell.value, str)}
    numeric = _numeric_columns(rows) - held_text
    for number, texts in enumerate(rows, last + 1):
        for column, text in enumerate(texts, 1):
            if text:
                _set_cell(sheet.cell(number, column), text, numeric=column in numeric)
    workbook.save(content)
    return content.getvalue(), last + len(rows) - bool(table.header)


def _check_fits_xlsx(table: Table) -> None:
    if table.width > _MOST_XLSX_COLUMNS or any(len(cell) > _LONGEST_XLSX_CELL for row in table.lines for cell in row):
        limits = f"{_MOST_XLSX_COLUMNS} columns, and {_LONGEST_XLSX_CELL} characters in a cell"
        raise ActionError(f"XLSX holds {limits}, and this table has more. Write CSV or JSON.")


def _numeric_columns(rows: list[list[str]]) -> set[int]:
    """A whole column is numbers or none of it is: postcodes are text, although only some start with a zero."""
    columns = enumerate(zip_longest(*rows, fillvalue=""), 1)
    return {column for column, texts in columns if all(_PLAIN_NUMBER.fullmatch(text) for text in texts if text)}


def _lay_out(sheet: Worksheet, table: Table) -> None:
    """Size the columns, and keep the header in view."""
    for column, texts in enumerate(zip_longest(*table.lines, fillvalue=""), 1):
        sheet.column_dimensions[get_column_letter(column)].width = min(_WIDEST_COLUMN, max(map(len, texts)) + 3)
    if table.header:
        sheet.freeze_panes = "A2"


def _set_title(cell: Any, name: str) -> Any:
    cell.font = Font(bold=True)
    return _set_cell(cell, name, numeric=False)


def _set_cell(cell: Any, text: str, *, numeric: bool) -> Any:
    if numeric:
        decimals = text.partition(".")[2]
        cell.value = float(text) if decimals else int(text)
        cell.number_format = f"0.{'0' * len(decimals)}".rstrip(".")
    else:
        cell.value = _NOT_IN_XML.sub("\ufffd", text)
        cell.data_type, cell.number_format = "s", "@"  # openpyxl takes text that starts with = for a formula
    return cell


_WRITERS: dict[str, Callable[[Table, bytes], tuple[bytes, int]]] = {
    ".csv": _to_csv,
    ".tsv": partial(_to_csv, delimiter="\t"),
    ".xlsx": _to_xlsx,
    ".json": _to_json,
}
TABLE_SUFFIXES = tuple(_WRITERS)


def table_content(table: Table, suffix: str, existing: bytes = b"") -> tuple[bytes, int]:
    """A file's content with the table added to what it holds, and how many rows it then has. Blocks."""
    return _WRITERS[suffix.lower()](table, existing)

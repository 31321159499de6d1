"""Reads the rows of a CSV or XLSX file as values for a skill's parameters."""

import codecs
import csv
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any
from zipfile import BadZipFile

import charset_normalizer

from agentcore.documents import OLD_OFFICE, ZIP, cell_text, open_workbook
from agentcore.errors import ActionError
from agentcore.skills.definition import Definition
from dashboard.access import Refused

MAX_BYTES = 10 * 2**20
MAX_ROWS = 5000
_HEADER_WITHIN = 30  # rows, under a title and notes
_MOST_COLUMNS = 500
_MOST_LINES = 20 * MAX_ROWS  # empty ones included
_ENCODINGS = ["cp1252", "cp1251", "gb18030", "cp932", "big5", "cp949", "utf_16", "utf_16_le"]


@dataclass(frozen=True)
class Table:
    rows: list[tuple[int, dict[str, str]]]  # each with its number in the spreadsheet
    notes: list[str]


@dataclass(frozen=True)
class _Unusable:
    """A cell that has no value to type."""

    why: str


Cells = list[str | _Unusable]


def _decoded(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = str(charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best() or "\0")
    if "\0" in text:
        raise Refused(400, "This is neither an XLSX workbook nor text in a known encoding. Save it as CSV UTF-8.")
    return text


def _csv_rows(text: str, delimiter: str) -> Iterator[Cells]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            # ="007" is how exports keep Excel from dropping zeros.
            yield [re.sub(r'^="(.*)"$', r"\1", cell.strip()).replace("\r\n", "\n") for cell in row]
    except csv.Error as error:
        raise Refused(400, f"Line {reader.line_num} is not CSV ({error}). Check its quotation marks.") from None


def _as_shown(cell: Any, formula: Any) -> str | _Unusable:
    value, style = cell.value, cell.number_format or ""
    if value is None:
        uncomputed = formula.data_type == "f" and cell.data_type == "n"
        return (
            _Unusable("a formula that was never calculated. Open the file in a spreadsheet and save it")
            if uncomputed
            else ""
        )
    if cell.data_type == "e":
        return _Unusable(f"the error {value}")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if re.fullmatch("0{2,}", style) and value == int(value):
            return f"{int(value):0{len(style)}d}"
        return f"{value * 100:.13g}%" if style.endswith("%") else cell_text(value)
    if isinstance(value, datetime | time) and cell_text(value).count(":") == 2:
        return value.isoformat(timespec="seconds" if value.second else "minutes")
    return cell_text(value) if isinstance(value, date) else str(value).strip()


def _sheets(content: bytes) -> Iterator[tuple[str, Iterable[Cells]]]:
    """Each way to read the file as rows, with a name for it."""
    if content.startswith(OLD_OFFICE):
        raise Refused(400, "This is an old or password-protected Excel file. Save it as XLSX or CSV.")
    if not content.startswith(ZIP):
        text = _decoded(content).rstrip("\x1a")
        if stated := re.match(r'"?sep=(.)"?\r?\n', text):
            yield "", _csv_rows(text[stated.end() :], stated[1])
        else:
            first_lines = text[:5000]
            delimiters = sorted(",;\t|", key=lambda each: -first_lines.count(each))
            yield from (("", _csv_rows(text, delimiter)) for delimiter in delimiters)
        return
    values, formulas = open_workbook(content), open_workbook(content, formulas=True)
    for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True):
        if sheet.sheet_state == "visible":
            rows = zip(sheet.iter_rows(), written.iter_rows(), strict=True)
            yield sheet.title, (list(map(_as_shown, row[:_MOST_COLUMNS], other)) for row, other in rows)


@dataclass(frozen=True)
class _Reading:
    sheet: str
    first_row: int  # the number of the one under the header
    header: list[str]
    columns: dict[int, str]  # the parameter of each column that has one
    rows: Iterable[Cells]


def _with_header(sheet: str, rows: Iterable[Cells], definition: Definition) -> _Reading:
    """The header is the first of the rows that name the most parameters."""

    def named(row: Cells) -> dict[int, str]:
        found = {at: definition.parameter(cell) for at, cell in enumerate(row) if isinstance(cell, str) and cell}
        return {at: parameter.name for at, parameter in found.items() if parameter}

    rest = iter(rows)
    top = list(islice(rest, _HEADER_WITHIN)) or [[]]
    at = max(range(len(top)), key=lambda index: len(set(named(top[index]).values())))
    header = [cell if isinstance(cell, str) else "" for cell in top[at]]
    return _Reading(sheet, at + 2, header, named(top[at]), chain(top[at + 1 :], rest))


def _best_reading(content: bytes, definition: Definition) -> tuple[_Reading, list[str]]:
    readings, problem = [], None
    for sheet, rows in _sheets(content):
        try:
            readings.append(_with_header(sheet, rows, definition))
        except Refused as refusal:  # quotation marks make sense only with the right delimiter
            problem = problem or refusal
    best = max(readings, key=lambda reading: len(reading.columns), default=None)
    if not (best and best.columns):
        names = ", ".join(each.name for each in definition.parameters) or "this skill has none"
        raise problem or Refused(
            400, f"No column is named after a parameter ({names}). Put the names in the first row."
        )
    return best, [f'Only the sheet "{best.sheet}" was read.'] * (bool(best.sheet) and len(readings) > 1)


def _rows(reading: _Reading) -> Iterator[tuple[int, dict[str, str]]]:
    width = max(at for at, title in enumerate(reading.header) if title) + 1
    for number, row in enumerate(reading.rows, reading.first_row):
        if number > _MOST_LINES and any(row):
            raise Refused(413, f"Row {number} lies past the limit of {_MOST_LINES} lines.")
        cells = {name: row[at] if at < len(row) else "" for at, name in reading.columns.items()}
        if not any(cells.values()) or row[:width] == reading.header[:width]:
            continue
        if not reading.sheet and any(row[len(reading.header) :]):
            raise Refused(
                400, f"Row {number} has more cells than the header. Put a value that holds the delimiter in quotes."
            )
        for name, cell in cells.items():
            if isinstance(cell, _Unusable):
                raise Refused(400, f"Row {number}: {name} holds {cell.why}.")
        yield number, {name: str(cell) for name, cell in cells.items()}


def read(content: bytes, definition: Definition) -> Table:
    """An empty cell is an empty value, and never the parameter's default."""
    if len(content) > MAX_BYTES:
        raise Refused(413, f"The file is larger than the limit of {MAX_BYTES // 2**20} MB.")
    try:
        reading, notes = _best_reading(content, definition)
        rows = list(islice(_rows(reading), MAX_ROWS + 1))
    except ActionError as error:
        raise Refused(400, str(error)) from None
    except (ValueError, KeyError, SyntaxError, BadZipFile, zlib.error):
        raise Refused(400, "The workbook is damaged.") from None
    names = list(reading.columns.values())
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise Refused(400, f"Two columns are named {twice}. Rename or remove one.")
    if not rows:
        raise Refused(400, "The file has a header and no rows.")
    if len(rows) > MAX_ROWS:
        raise Refused(413, f"The file has more rows than the limit of {MAX_ROWS}.")
    if unused := [title for at, title in enumerate(reading.header) if title and at not in reading.columns]:
        notes.append(f"No parameter is named after these columns, so they are not used: {', '.join(unused[:20])}.")
    if absent := [each.name for each in definition.parameters if each.name not in names]:
        notes.append(f"These have no column, and are the same in every row: {', '.join(absent)}.")
    return Table(rows, notes)

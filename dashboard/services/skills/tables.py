"""Reads the rows of a CSV or XLSX file as values for a skill's parameters."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from agentcore.decoding import decode
from agentcore.errors import ActionError
from agentcore.skills.definition import Definition
from agentcore.spreadsheets.as_text import HEADER_WITHIN
from agentcore.spreadsheets.csv_files import NO_DELIMITER, CsvFile
from agentcore.spreadsheets.workbooks import OLD_OFFICE, ZIP, Sheet, Workbook
from dashboard.lib.errors import Refused

MAX_BYTES = 10 * 2**20
MAX_ROWS = 5000
_MOST_LINES = 20 * MAX_ROWS  # empty ones included


@dataclass(frozen=True)
class _Unusable:
    """A cell that has no value to type."""

    why: str


Cells = Sequence[str | _Unusable]


@dataclass(frozen=True)
class Table:
    rows: list[tuple[int, dict[str, str]]]  # each with its number in the spreadsheet
    notes: list[str]


@dataclass
class _Reading:
    first_row: int  # the number of the one under the header
    header: list[str]
    columns: dict[int, str]  # the parameter of each column that has one
    rows: Iterable[Cells]
    is_csv: bool = False
    hidden: Collection[int] = ()
    notes: list[str] = field(default_factory=list)


def _with_header(rows: Iterable[Cells], definition: Definition) -> _Reading:
    """Find the header: the first of the top rows that name the most parameters."""

    def named(row: Cells) -> dict[int, str]:
        found = {at: definition.parameter(cell) for at, cell in enumerate(row) if isinstance(cell, str) and cell}
        return {at: parameter.name for at, parameter in found.items() if parameter}

    rest = iter(rows)
    top = list(islice(rest, HEADER_WITHIN)) or [[]]
    at = max(range(len(top)), key=lambda index: len(set(named(top[index]).values())))
    header = [cell if isinstance(cell, str) else "" for cell in top[at]]
    return _Reading(at + 2, header, named(top[at]), chain(top[at + 1 :], rest))


def _of_csv(content: bytes, definition: Definition) -> _Reading | None:
    if not (decoded := decode(content)):
        raise Refused(400, "This is neither an XLSX workbook nor text in a known encoding. Save it as CSV UTF-8.")
    file, readings, problem = CsvFile(decoded), [], None
    for delimiter in file.delimiters:
        try:
            readings.append(_with_header(file.rows(delimiter), definition))
        except ActionError as refusal:  # quotation marks make sense only with the right delimiter
            problem = refusal if delimiter == file.delimiters[0] else problem
    best = max(readings, key=lambda reading: (len(reading.columns), len(reading.header) > 1), default=None)
    if not (best and best.columns):
        if problem:
            raise problem
        return None
    if len(best.header) == 1:
        best = _with_header(file.rows(NO_DELIMITER), definition)
    best.is_csv, best.notes = True, [decoded.note] if decoded.note else []
    return best


def _to_type(sheet: Sheet) -> Iterator[Cells]:
    return ([_Unusable(cell.problem) if cell.problem else cell.plain for cell in row] for row in sheet.rows())


def _of_workbook(content: bytes, definition: Definition) -> _Reading | None:
    shown = (sheet for sheet in Workbook(content).sheets if not sheet.is_hidden)
    readings = [(sheet, _with_header(_to_type(sheet), definition)) for sheet in shown]
    if not readings:
        return None
    sheet, best = max(readings, key=lambda each: len(each[1].columns))
    if best.columns:
        _check_line(sheet.last_row)
    if len(readings) > 1:
        best.notes.append(f'Only the sheet "{sheet.title}" was read.')
    best.hidden = sheet.hidden_rows
    return best


def _check_line(number: int) -> None:
    if number > _MOST_LINES:
        raise Refused(413, f"Row {number} lies past the limit of {_MOST_LINES} lines, empty ones included.")


def _rows(reading: _Reading) -> Iterator[tuple[int, dict[str, str]]]:
    width = max(at for at, title in enumerate(reading.header) if title) + 1
    left_out: dict[str, list[str]] = {"are hidden": [], "repeat the header": []}
    for number, row in enumerate(reading.rows, reading.first_row):
        _check_line(number)
        cells = {name: row[at] if at < len(row) else "" for at, name in reading.columns.items()}
        if not any(cells.values()):
            continue
        if number in reading.hidden or row[:width] == reading.header[:width]:
            left_out["are hidden" if number in reading.hidden else "repeat the header"].append(str(number))
            continue
        if reading.is_csv and any(row[len(reading.header) :]):
            advice = "Put a value that holds the delimiter in quotes."
            raise Refused(400, f"Row {number} has more cells than the header. {advice}")
        for name, cell in cells.items():
            if isinstance(cell, _Unusable):
                raise Refused(400, f"Row {number}: {name} holds {cell.why}.")
        yield number, {name: str(cell) for name, cell in cells.items()}
    for why, numbers in left_out.items():
        if numbers:
            more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
            reading.notes.append(f"These rows {why}, and are left out: {', '.join(numbers[:10])}{more}.")


def read(content: bytes, definition: Definition) -> Table:
    """Read the file's rows. An empty cell is an empty value, and never the parameter's default."""
    if len(content) > MAX_BYTES:
        raise Refused(413, f"The file is larger than the limit of {MAX_BYTES // 2**20} MB.")
    if content.startswith(OLD_OFFICE):
        raise Refused(400, "This is an old or password-protected Excel file. Save it as XLSX or CSV.")
    try:
        reading = (_of_workbook if content.startswith(ZIP) else _of_csv)(content, definition)
        if not (reading and reading.columns):
            known = ", ".join(each.name for each in definition.parameters) or "this skill has none"
            raise Refused(400, f"No column is named after a parameter ({known}). Put the names in the first row.")
        rows = list(islice(_rows(reading), MAX_ROWS + 1))
    except ActionError as error:
        raise Refused(400, str(error)) from None
    names, notes = list(reading.columns.values()), reading.notes
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise Refused(400, f"Two columns are named {twice}. Rename or remove one.")
    if not rows:
        raise Refused(400, " ".join(["The file has a header and no rows.", *notes]))
    if len(rows) > MAX_ROWS:
        raise Refused(413, f"The file has more rows than the limit of {MAX_ROWS}.")
    if unused := [title for at, title in enumerate(reading.header) if title and at not in reading.columns]:
        notes.append(f"No parameter is named after these columns, so they are not used: {', '.join(unused[:20])}.")
    if absent := [each.name for each in definition.parameters if each.name not in names]:
        notes.append(f"These have no column, and are the same in every row: {', '.join(absent)}.")
    return Table(rows, notes)

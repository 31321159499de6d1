"""Reads the rows of a CSV or XLSX file as values for a skill's parameters."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from openpyxl.utils import get_column_letter

from agentcore.decoding import decode
from agentcore.errors import ActionError
from agentcore.skills.definition import Definition
from agentcore.spreadsheets.as_text import HEADER_WITHIN
from agentcore.spreadsheets.csv_files import NO_DELIMITER, CsvFile
from agentcore.spreadsheets.workbooks import OLD_OFFICE, ZIP, Sheet, Workbook
from agentcore.spreadsheets.writing import as_text
from dashboard.lib.errors import Refused
from dashboard.services.skills import odd_lines

MAX_BYTES = 10 * 2**20
MAX_ROWS = 5000
_MOST_LINES = 20 * MAX_ROWS  # empty ones included
ROW, RESULT, ERROR = "Row", "Result", "Error"  # the columns that a file of results adds
DONE_BEFORE = "succeeded before"
_BY_RESULT = {
    **dict.fromkeys(("succeeded", DONE_BEFORE), ("done", "The file says that this row has succeeded.")),
    **dict.fromkeys(("unsure", "queued", "running"), ("doubtful", "The file says that this row may have been sent.")),
    "skipped": ("doubtful", "The file says that this row was skipped."),
}
_LOOKS = {"total": "a total", "units": "a line of units", "footer": "a footer"}
_TOO_WIDE = "It has more cells than the header. Put a value that holds the delimiter in quotes."
# Results keep only the parameters' cells, so what held a row back may no longer show in them.
_BY_ERROR = {
    **{f"This looks like {kind}.": code for code, kind in _LOOKS.items()},
    **{why: code for code, why in _BY_RESULT.values()},
    _TOO_WIDE: "faulty",
}
_SAVED_ERROR = re.compile(r"#(N/A|NV|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|WERT|BEZUG|ZAHL)!|NAME\?|#{4,})")


@dataclass(frozen=True)
class _Unusable:
    """A cell that has no value to type."""

    why: str


Cells = Sequence[str | _Unusable]


@dataclass
class Row:
    number: int  # as the spreadsheet counts
    cells: dict[str, str]  # by parameter
    held: str = ""  # the code of a reason not to run it, as in `SkillRun.held`
    why: str = ""
    faulty: Collection[str] = ()  # the parameters whose cells have no value


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    columns: list[str]  # the parameters that have one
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

    @property
    def result_at(self) -> int | None:
        """The column of the rows' states, if this is a file of results."""
        return self.header.index(RESULT) if _is_of_results(self.header) else None


def _is_of_results(header: Cells) -> bool:
    return RESULT in header and (ROW in header or ERROR in header)


def _with_header(rows: Iterable[Cells], definition: Definition) -> _Reading:
    """Find the header: the first of the top rows that name the most parameters."""

    def named(row: Cells) -> dict[int, str]:
        found = {at: definition.parameter(cell) for at, cell in enumerate(row) if isinstance(cell, str) and cell}
        names = {at: parameter.name for at, parameter in found.items() if parameter}
        if not _is_of_results(row):
            return names
        values = {at: name for at, name in names.items() if at < row.index(RESULT) and row[at] != ROW}
        added = {at: name for at, name in names.items() if row[at] not in (ROW, RESULT, ERROR)}
        return {at: name for at, name in added.items() if at in values or name not in values.values()}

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


def _some(numbers: Sequence[object]) -> str:
    return ", ".join(map(str, numbers[:10])) + (f" and {len(numbers) - 10} more" if len(numbers) > 10 else "")


def _these(numbers: Sequence[int]) -> str:
    return f"Row{'s' if len(numbers) > 1 else ''} {_some(numbers)}"


def _lines(reading: _Reading) -> Iterator[tuple[int, Cells]]:
    width = max(at for at, title in enumerate(reading.header) if title) + 1
    left_out: dict[str, list[int]] = {"are hidden": [], "repeat the header": []}
    for number, row in enumerate(reading.rows, reading.first_row):
        _check_line(number)
        if not any(row[at] for at in reading.columns if at < len(row)):
            continue
        if number in reading.hidden or row[:width] == reading.header[:width]:
            left_out["are hidden" if number in reading.hidden else "repeat the header"].append(number)
        else:
            yield number, row
    reading.notes += [f"These rows {why}, and are left out: {_some(at)}." for why, at in left_out.items() if at]


def _row(reading: _Reading, number: int, line: Cells, looks_like: odd_lines.Kind | None) -> Row:
    row, problems, result_at = Row(number, {}), {}, reading.result_at
    for at, name in reading.columns.items():
        cell = line[at] if at < len(line) else ""
        if isinstance(cell, _Unusable) or _SAVED_ERROR.fullmatch(cell):
            problems[name] = cell.why if isinstance(cell, _Unusable) else f"the error {cell}"
        else:  # results have an apostrophe before what a spreadsheet would take for a formula
            is_marked = result_at is not None and cell[1:] and as_text(cell[1:]) == cell
            row.cells[name] = cell[1:] if is_marked else cell
    row.faulty = list(problems)
    result = str(line[result_at]).casefold() if result_at is not None and result_at < len(line) else ""
    if looks_like:
        row.held, row.why = looks_like, f"This looks like {_LOOKS[looks_like]}."
    elif problems:
        row.held, row.why = "faulty", " ".join(f"{name} holds {why}." for name, why in problems.items())
    elif reading.is_csv and any(line[len(reading.header) :]):
        row.held, row.why = "faulty", _TOO_WIDE
    elif result == "held" and (why := next((cell for cell in line[result_at:] if cell in _BY_ERROR), None)):
        row.held, row.why = _BY_ERROR[str(why)], str(why)
    elif result in _BY_RESULT:
        row.held, row.why = _BY_RESULT[result]
    return row


def _notes(reading: _Reading, lines: list[tuple[int, Cells]], rows: list[Row], definition: Definition) -> Iterator[str]:
    """What a person should know before anything is sent."""
    header, columns = reading.header, reading.columns
    if reading.result_at is not None:
        yield "This is a file of results."
    end = len(header) if reading.result_at is None else reading.result_at
    own = (ROW,) if reading.result_at is not None else ()
    if unused := [title for at, title in enumerate(header[:end]) if title and at not in columns and title not in own]:
        yield f"No parameter is named after these columns, so they are not used: {', '.join(unused[:20])}."
    filled = {
        at for (_, line), row in zip(lines, rows, strict=True) if not row.held for at, cell in enumerate(line) if cell
    }
    if nameless := sorted(at + 1 for at in filled if at >= len(header) or not header[at]):
        yield f"These columns have no header, so they are not used: {_some(list(map(get_column_letter, nameless)))}."
    used = {name for step in definition.steps for name in step.slots}
    if idle := [name for name in columns.values() if name not in used]:
        yield f"No step uses these columns: {', '.join(idle)}."
    if absent := [each.name for each in definition.parameters if each.name not in columns.values()]:
        yield f"These have no column, and are the same in every row: {', '.join(absent)}."
    for code, kind in _LOOKS.items():
        if numbers := [row.number for row in rows if row.held == code]:
            yield f"{_these(numbers)} may be {kind}, and will run only if you say so."
    if numbers := [row.number for row in rows if row.held == "faulty"]:
        yield f"{_these(numbers)} will run only once an error is corrected."
    counts = Counter(tuple(row.cells.values()) for row in rows if not row.held)
    if numbers := [row.number for row in rows if not row.held and counts[tuple(row.cells.values())] > 1]:
        yield f"{_these(numbers)} repeat one another's values, and each will run."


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
        lines = list(islice(_lines(reading), MAX_ROWS + 1))
    except ActionError as error:
        raise Refused(400, str(error)) from None
    names, notes = list(reading.columns.values()), reading.notes
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise Refused(400, f"Two columns are named {twice}. Rename or remove one.")
    if not lines:
        raise Refused(400, " ".join(["The file has a header and no rows.", *notes]))
    if len(lines) > MAX_ROWS:
        raise Refused(413, f"The file has more rows than the limit of {MAX_ROWS}.")
    # In a file of results, the columns that were added would make every line look like a record.
    shown = [(number, [cell if isinstance(cell, str) else "#" for cell in line]) for number, line in lines]
    if reading.result_at is not None:
        shown = [(number, [cell for at, cell in enumerate(line) if at in reading.columns]) for number, line in shown]
    odd = odd_lines.find(shown)
    rows = [_row(reading, number, line, odd.get(number)) for number, line in lines]
    return Table(rows, names, [*notes, *_notes(reading, lines, rows, definition)])

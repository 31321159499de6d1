"""Sheets and CSV files as lines of text, with a mark on what a person would not see as an ordinary cell."""

from collections.abc import Iterable, Iterator, Sequence

from agentcore.spreadsheets.cells import Cell
from agentcore.spreadsheets.workbooks import MOST_COLUMNS, Sheet
from agentcore.text import shorten

HEADER_WITHIN = 30  # rows, under a title and notes
_MERGED_CHARACTERS = 40


def header_index(rows: Sequence[Sequence[str]]) -> int:
    """Which of the top rows names the columns: the first that is more than half as full as the fullest."""
    filled = [sum(map(bool, row)) for row in rows[:HEADER_WITHIN]]
    return next((at for at, count in enumerate(filled) if 2 * count > max(filled)), 0)


def line(cells: Iterable[str]) -> str:
    texts = [" ".join(cell.split()).replace("|", r"\|") for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return f"| {' | '.join(texts)} |"


def _marked(cell: Cell, *, is_hidden: bool) -> str:
    if not (text := cell.shown):
        return ""
    if cell.merged_with:
        text = f"(merged with {cell.merged_with}: {shorten(text, _MERGED_CHARACTERS)})"
    return f"(hidden column) {text}" if is_hidden else text


def sheet_lines(sheet: Sheet) -> Iterator[tuple[str, list[str]]]:
    """Yield the line of each row that holds anything, with the values that are the row's own."""
    for number, row in enumerate(sheet.rows(), 1):
        texts = [_marked(cell, is_hidden=at in sheet.hidden_columns) for at, cell in enumerate(row)]
        if any(texts):
            own = ["" if cell.merged_with else text for cell, text in zip(row, texts, strict=True)]
            yield ("(hidden row) " if number in sheet.hidden_rows else "") + line(texts), own
    if sheet.is_cut:
        yield f"(Only the first {MOST_COLUMNS} columns are shown.)", []

"""Joins the readings of a table, taken as it scrolls, into one table. It is pure."""

import re
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from agentcore.spreadsheets.writing import Table

Column = int | str  # a grid's column number, or the place of a field in a list item's markup
_LOADING = re.compile(r"loading|.{0,20}(…|\.\.\.)$", re.IGNORECASE)
_FIELD_NAME = re.compile(r"\.(?:[\w-]+__)?([a-zA-Z]{3,}(?:[-_][a-zA-Z]{2,}){0,2}):1$")


@dataclass
class Row:
    cells: dict[Column, str]
    index: int = 0  # its number, if the page states one
    offset: float = 0  # from the top of its pane's content
    is_header: bool = False
    ticks: set[Column] = field(default_factory=set)  # the columns in which it has only a tick box

    @classmethod
    def of(cls, read: dict[str, Any]) -> "Row":
        return cls(dict(read["cells"]), read["index"], read["offset"], read["is_header"], set(read["ticks"]))

    def add(self, other: "Row") -> None:
        """Take in another reading of the row, which may have other columns, or text that has loaded since."""
        self.cells = other.cells | self.cells | {column: text for column, text in other.cells.items() if text}
        self.ticks = self.ticks | other.ticks


def is_loading(reading: list[Row]) -> bool:
    """Whether some rows are only placeholders: empty, or with one word such as "Loading" for all their cells."""
    texts = [set(filter(None, row.cells.values())) for row in reading if not row.is_header]
    return any(not each or (len(each) == 1 and _LOADING.match(min(each))) for each in texts)


class Readings:
    def __init__(self) -> None:
        self._headers: list[Row] = []
        self._numbered: dict[int, Row] = {}
        self._unnumbered: list[Row] = []

    def __len__(self) -> int:
        return len(self._numbered) + len(self._unnumbered)

    def add(self, reading: list[Row]) -> None:
        first_data = next((at for at, row in enumerate(reading) if not row.is_header), len(reading))
        for at, header in enumerate(reading[:first_data]):
            if at < len(self._headers):
                self._headers[at].add(header)
            else:
                self._headers.append(replace(header))
        rows = [row for row in reading[first_data:] if not any(row.cells == each.cells for each in self._headers)]
        for row in rows:
            if row.index:
                self._numbered.setdefault(row.index, replace(row)).add(row)
        self._unnumbered += self._beyond_known([row for row in rows if not row.index and any(row.cells.values())])

    def _beyond_known(self, rows: list[Row]) -> list[Row]:
        """The rows after the last one known. Its text finds it, since offsets shift as rows are measured."""
        if not self._unnumbered:
            return rows
        last = self._unnumbered[-1]
        if same := [at for at, row in enumerate(rows) if row.cells == last.cells]:
            return rows[min(same, key=lambda at: abs(rows[at].offset - last.offset)) + 1 :]
        return [row for row in rows if row.offset > last.offset + 1]

    @property
    def missing(self) -> int:
        """How many rows between the first and the last were never drawn, as far as the page numbers them."""
        return max(self._numbered) - min(self._numbered) + 1 - len(self._numbered) if self._numbered else 0

    @property
    def lines_read(self) -> int:
        return len(self) + len(self._headers)

    def table(self) -> Table:
        rows = [self._numbered[index] for index in sorted(self._numbered)] + self._unnumbered
        rows = [row for row in rows if any(row.cells.values())]
        columns = _columns_of([*self._headers, *rows])
        names = {column: self._name_of(column) for column in columns}
        # An unnamed column of tick boxes selects rows, and is no data.
        columns = [each for each in columns if names[each] or not _only_ticks(each, rows)]
        header = [names[column] for column in columns]
        is_named = any(header) if self._headers else all(header) and 1 < len(header) == len(set(header))
        return Table(header if is_named else [], [[row.cells.get(column, "") for column in columns] for row in rows])

    def _name_of(self, column: Column) -> str:
        if isinstance(column, str):
            return named[1] if (named := _FIELD_NAME.search(column)) else ""
        return " ".join(dict.fromkeys(filter(None, (each.cells.get(column) for each in self._headers))))


def _only_ticks(column: Column, rows: list[Row]) -> bool:
    filled = [row for row in rows if row.cells.get(column)]
    return bool(filled) and all(column in row.ticks for row in filled)


def _columns_of(rows: list[Row]) -> list[Column]:
    columns = list(dict.fromkeys(column for row in rows for column in row.cells))
    if all(isinstance(column, int) for column in columns):
        return sorted(columns)
    order: TopologicalSorter[Column] = TopologicalSorter(dict.fromkeys(columns, ()))
    for row in rows:
        for before, after in pairwise(row.cells):
            order.add(after, before)
    try:
        return list(order.static_order())
    except CycleError:
        return columns

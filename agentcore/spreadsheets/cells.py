"""A spreadsheet's cell: as a person sees it, and as a value to type into a form."""

import re
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from agentcore.spreadsheets.number_formats import exact, formatted, in_digits, literal, sections

Value = str | bool | float | date | time | timedelta | None


class Cell(NamedTuple):
    value: Value = None
    style: str = ""  # the number format
    is_error: bool = False
    formula: str = ""  # only of a cell whose result was never calculated
    merged_with: Literal["", "above", "left"] = ""  # the value is then that of the merged area's first cell

    @property
    def shown(self) -> str:
        """What a person sees. Dates and times are in ISO order, since 01/02/2026 means two different days."""
        match value := self.value:
            case _ if self.formula:
                return f"(formula with no saved value: {self.formula})"
            case _ if self.is_error:
                return f"(error {value})"
            case int() | float() if not isinstance(value, bool):
                return formatted(value, self.style)
            case datetime() if not {*"dyDY"} & {*sections(self.style)[0]} and value.year <= 1900:
                return _text(value.time())  # a time of 24 hours or more, which the cell shows without its days
            case datetime():
                return _text(value).replace("T", " ")
        return _text(value)

    @property
    def plain(self) -> str:
        """The value with no rounding, grouping or currency. It is empty in the rest of a merged area's row."""
        if self.merged_with == "left":
            return ""
        if isinstance(self.value, int | float) and not isinstance(self.value, bool):
            return _plain_number(self.value, self.style)
        return _text(self.value)

    @property
    def problem(self) -> str:
        """Why the cell has no value to type, if it has none."""
        if self.merged_with == "left":
            return ""
        if self.formula and self.value is None:
            return "a formula that was never calculated. Open the file in a spreadsheet and save it"
        return f"the error {self.value}" if self.is_error else ""


def _plain_number(number: float, style: str) -> str:
    """The format counts only where it changes the meaning: a percentage, or the digits of a code."""
    tokens = sections(style)[0]
    if "%" in tokens:
        return f"{in_digits(exact(float(f'{number * 100:.13g}')))}%"
    mask = "".join(token if token[0] in "[_*" else literal(token) for token in tokens)
    if re.fullmatch(r"[(+]?0[0 ()-]*0", mask) and number >= 0 and number == int(number):
        return formatted(number, "".join(tokens))
    return in_digits(exact(number)) + ("%" if mask.endswith("%") else "")


def _text(value: Value) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime() | time():
            return value.isoformat(timespec="seconds" if value.second else "minutes")
    return str(value)

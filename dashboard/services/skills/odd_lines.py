"""Recognises the lines of a table that are no records: a total, the units under the header, or a footer."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

Kind = Literal["total", "units", "footer"]
Line = tuple[int, list[str]]  # its number, and all its cells

_TOTAL_WORD = (
    r"(grand |sub-? ?|running )?totals?|sum|average|(zwischen|gesamt|end)?summe|gesamt|insgesamt|totaal|totale|totaux"
    r"|suma|somme|summa|razem|celkem|toplam|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
_TOTAL = re.compile(
    rf"\W*({_TOTAL_WORD})( (for|of) .+| (amount|due|sum|cost|price|général|general)"
    r"| ?[(:].*| \d[\d.,]* (rows|items|records))?\W*",
    re.IGNORECASE,
)
_GROUP_TOTAL = re.compile(rf".+ ({_TOTAL_WORD})", re.IGNORECASE)
_LIKE_A_TOTAL = re.compile(rf"\W*({_TOTAL_WORD}|all|overall|σ)\b", re.IGNORECASE)
_AMOUNT = re.compile(
    r"[-+(]?(?:[^\w\s]|EUR|USD|GBP|CHF|JPY|CNY)?\s?(?P<digits>\d[\d.,'’\s]*)(?:[^\w\s]|[A-Za-z]{1,3})?\)?"
)
_UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|[^\w\s]{1,3}|(in )?([kmcµ]?(g|m|l|s|w|wh)[²³23]?|t|h|min|lbs?|oz|ft|in|°[cf]"
    r"|pcs?\.?|pieces|units?|each|stk\.?|hours|days|years|percent|eur|usd|gbp|chf|jpy|cny"
    r"|[dmy]{2,4}([-./][dmy]{2,4})+)(/\w+)?",
    re.IGNORECASE,
)
_RULED = re.compile(r"[-=_]{2,}")
_FOOTER = re.compile(
    r"(#|\*+|//) |©|[-=_*`~]{3,}|(sources?|notes?|quelle|stand|exported|generated|printed|created|filters?|count) ?:"
    r"|(report |data )?(exported|generated|printed|created|prepared|downloaded|updated) (on|by|at|from|with|\d)"
    r"|page \d+( of \d+|/\d+)?$|end of (the )?(report|file|list|data|table)|copyright\b|confidential$"
    r"|\(?\d+ (rows?|records?|entries|results)\b|\d+ items$|end$",
    re.IGNORECASE,
)


def _is_amount(cell: str) -> bool:
    return bool(_AMOUNT.fullmatch(cell))


def _digits(cell: str) -> Decimal:
    """An amount's size, reading the last dot or comma as the decimal one. Enough to compare a column with its sum."""
    found = _AMOUNT.fullmatch(cell)
    whole, _, fraction = re.sub(r"[^\d.]", "", found["digits"].replace(",", ".") if found else "").rpartition(".")
    size = Decimal(f"0{whole.replace('.', '')}.{fraction}" if whole else f"0{fraction}")
    return -size if cell.startswith(("-", "(")) else size


class _Columns:
    """What the columns hold in most lines."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = [cells for _, cells in lines]
        width = max(map(len, self._lines), default=0)
        held = [[cells[at] for cells in self._lines if at < len(cells) and cells[at]] for at in range(width)]
        self.filled = {at for at, cells in enumerate(held) if cells and 2 * len(cells) >= len(lines)}
        self.full = {at for at, cells in enumerate(held) if len(cells) >= max(3, len(lines) - 2)}
        self.numeric = {at for at, cells in enumerate(held) if cells and 2 * sum(map(_is_amount, cells)) >= len(cells)}

    def adds_up(self, index: int, cells: dict[int, str]) -> bool:
        """Whether each amount of the line is the sum of those above it."""
        amounts = {at: _digits(cell) for at, cell in cells.items() if _is_amount(cell)}
        above = self._lines[:index]
        sums = {at: sum(_digits(line[at]) for line in above if at < len(line)) for at in amounts}
        return index > 1 and any(amounts.values()) and amounts == sums


def _is_total(cells: dict[int, str], columns: _Columns, index: int, *, is_at_end: bool) -> bool:
    words = {at: cell for at, cell in cells.items() if not _is_amount(cell) and any(map(str.isalnum, cell))}
    # An unused column, such as one of remarks, may be filled down to the last line.
    lacks_text = bool(columns.filled - columns.numeric - set(cells))
    if any(map(_TOTAL.fullmatch, words.values())):
        return len(words) == 1 or lacks_text
    # One amount, or those of a third line, may be a sum by chance, so any two signs must agree.
    signs = [any(map(_LIKE_A_TOTAL.match, words.values())), index > 2, len(cells) > 2]
    if len(words) == 1 and is_at_end and sum(signs) > 1 and columns.adds_up(index, cells):
        return True
    if len(words) == 1 and any(map(_GROUP_TOTAL.fullmatch, words.values())):
        return len(cells) > 1 and (lacks_text or (is_at_end and columns.adds_up(index, cells)))
    return is_at_end and lacks_text and not words and columns.adds_up(index, cells)


def _is_units(cells: dict[int, str], columns: _Columns) -> bool:
    if any(map(_is_amount, cells.values())):
        return False
    if all(map(_UNIT.fullmatch, cells.values())):
        return bool(columns.numeric & set(cells)) or all(cell[0] in "([" for cell in cells.values())
    over_numbers = [cell for at, cell in cells.items() if at in columns.numeric]
    if len(over_numbers) > 1 and all(map(_UNIT.fullmatch, over_numbers)):
        return True
    others = [cell.casefold() for at, cell in cells.items() if at not in columns.numeric]
    is_labelled = others in (["unit"], ["units"], ["einheit"]) or (not others and columns.filled - set(cells))
    return bool(over_numbers and is_labelled) and all(len(cell) <= 12 for cell in over_numbers)


def _is_footer(cells: dict[int, str], columns: _Columns, *, is_at_end: bool, follows_gap: bool) -> bool:
    first, is_sparse = next(iter(cells.values())), bool(columns.filled - set(cells))
    if len(cells) > 1 and all(_RULED.fullmatch(cell) for cell in cells.values()):
        return True
    if _FOOTER.match(first):
        return (is_at_end or first.startswith("# ")) and (len(cells) == 1 or is_sparse or follows_gap)
    stands_apart = follows_gap or len(columns.full - set(cells)) > 1
    is_a_sentence = len(first.split()) >= (3 if stands_apart else 5) and (stands_apart or first.endswith("."))
    return is_at_end and len(cells) == 1 and is_sparse and is_a_sentence


def find(lines: Sequence[Line]) -> dict[int, Kind]:
    """The kind of each line that is no record, by its number. No line may be empty."""
    columns, found = _Columns(lines), dict[int, Kind]()
    is_at_end = True  # only such lines follow
    for index, (number, line) in reversed(list(enumerate(lines))):
        cells = {at: cell for at, cell in enumerate(line) if cell}
        follows_gap = index > 0 and number > lines[index - 1][0] + 1
        if _is_total(cells, columns, index, is_at_end=is_at_end):
            found[number] = "total"
        elif index == 0 and len(lines) > 1 and _is_units(cells, columns):
            found[number] = "units"
        elif _is_footer(cells, columns, is_at_end=is_at_end, follows_gap=follows_gap):
            found[number] = "footer"
        is_at_end = is_at_end and number in found
    return found

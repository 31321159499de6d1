"""Whether a page has only respelt a value: its spaces and line ends, or the format of a number, a date or a time."""

import re
from decimal import Decimal
from typing import Literal, get_args

# How a page spells what could be read in two ways. It is learnt from the request that a person saw.
Habit = Literal["", "day_first", "month_first", "decimal_comma", "punctuated"]
HABITS: tuple[Habit, ...] = get_args(Habit)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NUMBER = r"(-?)[$€£¥]? ?(0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{0} '\u00a0\u202f]\d{{3}})+|)(?:[{1}](\d+))? ?[$€£¥]?"
_WITH_POINT, _WITH_COMMA = re.compile(_NUMBER.format(",", ".")), re.compile(_NUMBER.format(".", ","))
_TIME = re.compile(r"(?:^|[T ,]+)(\d\d?):(\d\d)(?::(\d\d)(?:\.0+)?)? ?([ap]m)?(?:Z|\+00:?00)?$", re.IGNORECASE)
_DATE = re.compile(r"(\d{1,4}|[a-z]{3,9})[-/., ]+(\d\d?|[a-z]{3,9})[-/., ]+(\d{1,4})", re.IGNORECASE)
_Moment = tuple[int, ...]


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def tidy(text: str) -> str:
    """The text with each run of spaces and line ends as one space, and none around it."""
    return " ".join(text.split())


def _number(text: str, *, comma_first: bool) -> Decimal | None:
    for pattern in (_WITH_COMMA, _WITH_POINT) if comma_first else (_WITH_POINT, _WITH_COMMA):
        if (found := pattern.fullmatch(text)) and (found[2] or found[3]):
            return Decimal(f"{found[1]}{re.sub(r'[^0-9]', '', found[2]) or 0}.{found[3] or 0}")
    return None


def _days(text: str, habit: Habit) -> list[_Moment]:
    """The dates that a text may spell, as year, month and day."""
    if not (found := _DATE.fullmatch(text)):
        return []
    parts = found.groups()
    if any(part.isalpha() and part[:3].lower() not in _MONTHS for part in parts):
        return []
    first, second, third = (int(part) if part.isdigit() else _MONTHS.index(part[:3].lower()) + 1 for part in parts)
    if parts[0].isdigit() and len(parts[0]) == 4:
        return [(first, second, third)]
    year = third + 2000 if len(parts[2]) == 2 else third
    day_first: _Moment = (year, second, first)
    month_first: _Moment = (year, first, second)
    if parts[0].isalpha() or parts[1].isalpha():
        return [month_first if parts[0].isalpha() else day_first]
    return {"day_first": [day_first], "month_first": [month_first]}.get(habit, [day_first, month_first])


def _moments(text: str, habit: Habit) -> list[_Moment]:
    clock = (0, 0, 0)
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[4].lower() == "pm") if time[4] else int(time[1])
        clock, text = (hour, int(time[2]), int(time[3] or 0)), text[: time.start()]
        if not text:
            return [clock]
    return [(*day, *clock) for day in _days(text, habit)]


def moments(text: str) -> list[_Moment]:
    """The times that a text may spell: three numbers for a time of day, and six for a date."""
    return _moments(tidy(text), "")


def is_number(text: str) -> bool:
    return _number(tidy(text), comma_first=False) is not None


def is_respelt(given: str, spelt: str, habit: Habit = "") -> bool:
    """Whether the page's `spelt` is the value `given`."""
    given, spelt = tidy(given), tidy(spelt)
    if given == spelt:
        return True
    number = _number(given, comma_first=False)
    if number is not None and (other := _number(spelt, comma_first=habit == "decimal_comma")) is not None:
        return number == other
    ours, theirs = _moments(given, habit), _moments(spelt, habit)
    if ours and theirs:
        if len(ours) == len(theirs):  # 03/04/2026 must not become 04/03/2026
            return ours == theirs
        return not set(ours).isdisjoint(theirs)
    return habit == "punctuated" and letters(given) == letters(spelt) != ""


def habits_that_fit(fits: dict[Habit, bool]) -> Habit | None:
    """The narrowest habit of those under which a request fits its page. None if there is none."""
    if fits["day_first"] != fits["month_first"]:
        return "day_first" if fits["day_first"] else "month_first"
    return next((habit for habit in HABITS if fits[habit]), None)

"""Types into date and time fields that are drawn as a spinbutton for each part."""

import re
from dataclasses import dataclass
from datetime import date

from agentcore.browser.input import keystrokes
from agentcore.browser.reading.elements import Element
from agentcore.errors import ActionError

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_UNIT = re.compile(r"\b(?:(year|month|day|hour|minute|second)s?|dayperiod|meridiem|am/pm)\b", re.IGNORECASE)
_ISO = re.compile(
    r"(?:(?P<year>\d{4})-(?P<month>\d\d?)(?:-(?P<day>\d\d?))?)?[T ]?"
    r"(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
)
_TYPING_ORDER = ("year", "month", "day", "hour", "minute", "second", "period")  # the month decides how many days it has
_MOST_DIGITS = 4


class NotTaken(ActionError):
    """The keys were typed, and the field holds something else."""


@dataclass(frozen=True)
class Segment:
    handle: int = 0
    words: str = ""
    least: float | None = None
    most: float | None = None
    now: float | None = None
    shown: str = ""
    spoken: str = ""

    def holds(self, value: str) -> bool:
        if not value:
            return not any(map(str.isdigit, self.shown)) and not self.now
        if value.isdecimal() and self.shown.isdecimal():
            return int(value) == int(self.shown)
        said = (self.shown.casefold(), self.spoken.casefold())
        return value.casefold() in said or (value.isdecimal() and int(value) == self.now)


def _unit_by_range(segment: Segment, earlier: list[str], *, is_time: bool) -> str:
    most = segment.most or 0
    fits = {
        "period": segment.shown.upper() in ("AM", "PM", "AA"),
        "year": most >= 9999,
        "day": 28 <= most <= 31,
        "hour": most in (23, 24) or (most in (11, 12) and (is_time or "month" in earlier)),
        "month": most == 12,
        "second": most == 59 and "minute" in earlier,
        "minute": most == 59,
    }
    return next((unit for unit, does in fits.items() if does), "")


def units_of(segments: list[Segment]) -> list[str]:
    """What each segment is: by its name, or in another language by its range. Empty for one that is neither."""
    is_time = len(segments) > 1 and segments[1].most == 59
    units: list[str] = []
    for each in segments:
        named = _UNIT.search(each.words)
        units.append((named[1] or "period").lower() if named else _unit_by_range(each, units, is_time=is_time))
    return units


def values_for(units: list[str], text: str) -> dict[str, str] | None:
    """Divide a whole date or time, in ISO form or in the order shown, among the units. None for a single value."""
    if iso := _ISO.fullmatch(text):
        values = {unit: value for unit, value in iso.groupdict().items() if value}
        if "hour" in values and "period" in units:
            hour = int(values["hour"])
            if hour < 24:
                values |= {"hour": str(hour % 12 or 12), "period": "PM" if hour >= 12 else "AM"}
        if "second" not in units and values.get("second") == "00":
            del values["second"]
        return values or None
    parts = re.findall(r"\d+|[^\W\d]+", text)
    return dict(zip(units, parts, strict=True)) if len(parts) == len(units) > 1 and all(units) else None


def _keys_for(unit: str, value: str, *, pads: bool) -> tuple[str, str]:
    """The keys to type, and what the segment then holds. A leading zero tells a date's segment that no more follows."""
    months = [name for name in _MONTHS if len(value) >= 3 and name.startswith(value.casefold())]
    if unit == "month" and months:
        value = str(_MONTHS.index(months[0]) + 1)
    if unit == "period":
        return value[:1].lower(), value
    return value.zfill(2) if pads and value.isdecimal() else value, value


async def _segments(field: Element) -> list[Segment]:
    return [Segment(**each) for each in await field.ask_afterwards("segmentsWith")]


def _places(units: list[str], own: int, wanted: list[str]) -> list[int]:
    """The segment for each wanted unit. Of two dates side by side, the one is meant that has the target in it."""
    size = len(set(units))
    nearest = sorted(range(len(units)), key=lambda at: abs(at // size - own // size))
    return [next(at for at in nearest if units[at] == unit) for unit in wanted]


def _require_whole(values: dict[str, str], units: list[str]) -> None:
    if not set(values) <= set(units):
        takes = ", ".join(dict.fromkeys(filter(None, units))) or "one number"
        raise ActionError(f"The field has no place for all of that. It takes: {takes}.")
    parts = [values.get(unit, "") for unit in ("year", "month", "day")]
    try:
        if all(map(str.isdecimal, parts)):
            date(*map(int, parts))
    except (ValueError, OverflowError):
        raise ActionError("There is no such date. Write it as 2026-03-31.") from None


async def fill(field: Element, text: str) -> None:
    """Type one segment's value, or a whole date or time."""
    segments = await _segments(field)
    units = units_of(segments)
    own = next(at for at, each in enumerate(segments) if each.handle == field.handle)
    if values := values_for(units, text.strip()):
        _require_whole(values, units)
        order = sorted(values, key=_TYPING_ORDER.index)
        given = {at: values[units[at]] for at in _places(units, own, order)}
    else:
        given = {own: text.strip()}
    is_date = len(set(units) - {""}) > 1
    wanted = {at: _keys_for(units[at], value, pads=is_date and bool(units[at])) for at, value in given.items()}
    for at, (_, value) in wanted.items():
        _require_in_range(segments[at], units[at], value, is_whole=bool(values))
    for at, (keys, _) in wanted.items():
        await _type_segment(Element(field.world, segments[at].handle), keys)
    after = await _segments(field)
    if len(after) != len(segments) or not all(after[at].holds(value) for at, (_, value) in wanted.items()):
        shown = " ".join(each.shown for each in after) if is_date else after[own].shown
        raise NotTaken(f'The field did not take the value. It holds "{shown}".')


def _require_in_range(segment: Segment, unit: str, value: str, *, is_whole: bool) -> None:
    if not value.isdecimal() or segment.least is None or segment.most is None:
        return
    least, most = (1, 31) if unit == "day" and is_whole else (segment.least, segment.most)
    if unit == "hour":  # on a 12-hour clock, the range may be that of the morning or the afternoon
        least, most = 0, max(most, 12)
    if not least <= int(value) <= most:
        raise ActionError(f"The {unit or 'field'} takes a number from {least:g} to {most:g}.")


async def _type_segment(segment: Element, keys: str) -> None:
    if not await segment.ask_afterwards("enterSegment"):
        raise NotTaken("The date's parts take no keys. Choose the date in its calendar.")
    await keystrokes.type_keys(segment.tab, keys)
    for _ in range(0 if keys else _MOST_DIGITS):
        if next(each for each in await _segments(segment) if each.handle == segment.handle).holds(""):
            return
        await keystrokes.press(segment.tab, "Backspace")

"""When a schedule is due. It has no clock: the time is an argument."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache
from itertools import chain, islice, takewhile
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, Field

MOST_MISSED = 50
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_GRACE = timedelta(minutes=1)
_ANY_DAY = datetime(2024, 1, 1, tzinfo=UTC)
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@cache
def zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def check_zone(name: str) -> str:
    if known := next((each for each in zones() if each.lower() == name.strip().lower()), None):
        return known
    raise ValueError("is not a known time zone, such as Europe/Berlin or UTC")


def check_cron(text: str) -> str:
    fields = _SHORTHANDS.get(text.strip().lower(), text).split()
    if len(fields) != 5:  # cronsim would take a sixth for seconds
        raise ValueError("needs five fields (minute, hour, day of month, month, day of week), such as 0 7 * * 1-5")
    try:
        next(CronSim(cron := " ".join(fields), _ANY_DAY))
    except CronSimError as error:
        raise ValueError(f"has a {str(error).lower().replace('-', ' ')}") from None
    except StopIteration:
        raise ValueError("names a day that never comes") from None
    return cron


def times_after(cron: str, zone: str, moment: datetime) -> Iterator[datetime]:
    """The later times, in UTC. As in cron, a fixed time that a clock change skips or repeats comes once."""
    for local in CronSim(cron, moment.astimezone(ZoneInfo(zone))):
        # From within a repeated hour, cronsim offers the first pass of it, which is over.
        if (due := local.astimezone(UTC)) > moment:
            yield (moment := due)


def next_after(cron: str, zone: str, moment: datetime) -> datetime | None:
    return next(times_after(cron, zone, moment), None)


@dataclass(frozen=True)
class Due:
    """What has come due. `missed_until` is set if more were missed than are listed."""

    run_at: datetime | None
    missed: list[datetime]
    missed_until: datetime | None
    next_at: datetime | None


def due(cron: str, zone: str, first: datetime, now: datetime) -> Due:
    """Sort the times from `first` to `now`. Only the last can run, and only if it is hardly late."""
    following = next_after(cron, zone, now)
    recent = first if first > now - _GRACE else next_after(cron, zone, now - _GRACE)
    is_timely = recent and recent <= now and (following is None or now - recent <= following - now)
    run_at = recent if is_timely else None
    passed = takewhile(lambda each: each <= now and each != run_at, chain([first], times_after(cron, zone, first)))
    missed = list(islice(passed, MOST_MISSED + 1))
    return Due(run_at, missed[:MOST_MISSED], now if len(missed) > MOST_MISSED else None, following)


class Plain(BaseModel):
    """A timing as the form offers it. Each choice of `every` reads only its own fields."""

    every: Literal["hour", "day", "weekday", "week", "month", "cron"] = "day"
    minute: int = Field(0, ge=0, le=59)
    at: time = time(7)
    weekday: int = Field(1, ge=0, le=6)
    day: str = Field("1", pattern=r"^([1-9]|1[0-9]|2[0-8]|L)$")  # a later day would leave out some months
    cron: str = Field("", max_length=200)

    @classmethod
    def of(cls, cron: str) -> "Plain":
        if found := re.fullmatch(r"([0-9]+) ([0-9]+|\*) ([1-9]|1[0-9]|2[0-8]|L|\*) \* ([0-6]|1-5|\*)", cron):
            minute, hour, day, weekday = found.groups()
            given = {"minute": minute, "at": time(7 if hour == "*" else int(hour), int(minute)), "cron": cron}
            given |= {"day": day.replace("*", "1"), "weekday": weekday if weekday.isdecimal() else 1}
            for every in ("hour", "day", "weekday", "week", "month"):
                if (plain := cls.model_validate(given | {"every": every})).as_cron() == cron:
                    return plain
        return cls(every="cron", cron=cron)

    def as_cron(self) -> str:
        at = f"{self.at.minute} {self.at.hour}"
        return {
            "hour": f"{self.minute} * * * *",
            "day": f"{at} * * *",
            "weekday": f"{at} * * 1-5",
            "week": f"{at} * * {self.weekday}",
            "month": f"{at} {self.day} * *",
            "cron": self.cron,
        }[self.every]

    def __str__(self) -> str:
        if self.every == "cron":
            return CronSim(self.cron, _ANY_DAY).explain()
        if self.every == "hour":
            return f"Every hour at :{self.minute:02}"
        day = "the last day" if self.day == "L" else f"day {self.day}"
        period = {"week": WEEKDAYS[self.weekday], "month": f"month on {day}"}.get(self.every, self.every)
        return f"Every {period} at {self.at:%H:%M}"

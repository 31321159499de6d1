"""Remembers the calls that a page has sent by itself, and recognises their repeats."""

import re
from collections import deque
from dataclasses import dataclass, field

from agentcore.security.gate.calls import Call
from agentcore.security.gate.facts import Likeness

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_MOST_KINDS = 500
_MOST_VARIANTS = 200
_SHORTEST_PERIOD = 0.08  # seconds. Calls that come faster are a loop, not a timer
_MOST_JITTER = 2.5  # the longer of two gaps, over the shorter

Numbers = tuple[str, ...]


@dataclass
class _Series:
    """Calls that differ in their numbers only."""

    seen: set[Numbers] = field(default_factory=set)
    latest: deque[tuple[float, Numbers]] = field(default_factory=lambda: deque(maxlen=3))
    counters: set[int] = field(default_factory=set)  # the places of the numbers that a timer varies

    def add(self, numbers: Numbers, now: float) -> None:
        if len(self.seen) < _MOST_VARIANTS:
            self.seen.add(numbers)
        self.latest.append((now, numbers))
        if len(self.latest) < 3:
            return
        (first, _), (second, _), (third, _) = self.latest
        shorter, longer = sorted((second - first, third - second))
        if shorter >= _SHORTEST_PERIOD and longer <= _MOST_JITTER * shorter:
            columns = zip(*(each for _, each in self.latest), strict=True)
            self.counters |= {place for place, column in enumerate(columns) if len(set(column)) == 3}

    @property
    def is_timed(self) -> bool:
        return len(self.latest) > 1 and self.latest[-1][0] - self.latest[-2][0] >= 2 * _SHORTEST_PERIOD

    def likeness(self, numbers: Numbers) -> Likeness:
        if numbers in self.seen:
            return "same"
        pairs = zip(numbers, self.latest[-1][1], strict=True)
        differing = {place for place, (new, old) in enumerate(pairs) if new != old}
        return "counted" if differing <= self.counters else "similar"


def _split(call: Call) -> tuple[tuple[object, ...], Numbers]:
    fields = call.lasting_fields
    words = tuple((key, tuple(_NUMBER.split(value))) for key, value in fields)
    return words, tuple(number for _, value in fields for number in _NUMBER.findall(value))


def _operation(call: Call) -> tuple[str, ...]:
    return tuple(call.operations(""))


class BackgroundTraffic:
    def __init__(self) -> None:
        self._series: dict[tuple[object, ...], dict[tuple[object, ...], _Series]] = {}  # by shape, then by words
        self._operations: set[tuple[str, ...]] = set()
        self._kinds = 0

    def add(self, call: Call, now: float) -> None:
        if call.unreadable:
            return
        words, numbers = _split(call)
        if words not in self._series.get(call.shape, ()):
            if self._kinds >= _MOST_KINDS and call.is_safe:
                return
            if self._kinds >= 2 * _MOST_KINDS:  # so that reads leave room for writes
                return
            self._kinds += 1
        self._series.setdefault(call.shape, {}).setdefault(words, _Series()).add(numbers, now)
        self._operations.add(_operation(call))

    def likeness(self, call: Call) -> Likeness:
        if call.unreadable:
            return "different"
        if alike := self._series.get(call.shape):
            words, numbers = _split(call)
            if series := alike.get(words):
                return series.likeness(numbers)
        return "different" if _operation(call) in self._operations else "first"

    def note_write(self, call: Call) -> None:
        """Forget calls of this shape, except a timer's: what the page sent on loading would undo the write."""
        alike = self._series.get(call.shape, {})
        for words in [words for words, series in alike.items() if not series.is_timed]:
            del alike[words]

"""A session's changes, as a list for the screen and as JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from dashboard.services.records import changes
from dashboard.services.records.changes import Write

_MOST_ON_SCREEN = 100


def as_json(write: Write) -> dict[str, Any]:
    return {name: value for name, value in asdict(write).items() if name != "fingerprints"}


def without_repeats(writes: Iterable[Write]) -> Iterator[Write]:
    """Calls that shared a card show its fields once."""
    earlier = None
    for write in writes:
        repeats = earlier and (earlier.approval_id, earlier.changes) == (write.approval_id, write.changes)
        yield replace(write, changes=[]) if repeats and write.approval_id else write
        earlier = write


def listed(writes: list[Write], most: int = _MOST_ON_SCREEN, count: int = 0) -> dict[str, Any]:
    """The context of changes.html. `count` is how many there are, if these are only the first."""
    shown, count = list(without_repeats(writes[:most])), max(count, len(writes))
    return {"writes": shown, "more_writes": count - len(shown), "write_count": count}


def first_listed(session_id: str) -> dict[str, Any]:
    """The same for all of a session's writes, of which it reads only those that are shown."""
    return listed(list(changes.each_write(session_id, most=_MOST_ON_SCREEN)), count=changes.count(session_id))

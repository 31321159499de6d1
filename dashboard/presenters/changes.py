"""A session's changes, as a list for the screen and as JSON."""

from dataclasses import asdict, replace
from typing import Any

from dashboard.services.records.changes import Write

_MOST_ON_SCREEN = 100


def as_json(write: Write) -> dict[str, Any]:
    return {name: value for name, value in asdict(write).items() if name != "fingerprints"}


def listed(writes: list[Write], most: int | None = _MOST_ON_SCREEN) -> dict[str, Any]:
    """The context of changes.html. Calls that shared a card show its fields once."""
    shown = []
    for write, earlier in zip(writes[:most], [None, *writes], strict=False):
        repeats = earlier and (earlier.approval_id, earlier.changes) == (write.approval_id, write.changes)
        shown.append(replace(write, changes=[]) if repeats and write.approval_id else write)
    return {"writes": shown, "more_writes": len(writes) - len(shown), "write_count": len(writes)}

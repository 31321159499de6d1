"""Finds a task's targets in a snapshot, by what a reader sees.

`{Name}` is the control with that name, or else with those words in its name. `{combobox Name}` must also have that
role, and `{checkbox}` needs only that. `{… after Text}` looks on and below the line that shows the text. `{A|B}` is A,
or else B.
"""

import re
from itertools import dropwhile

_CONTROL = re.compile(r'(?P<ref>@e\w+) \[(?P<role>\w+)\] "(?P<name>[^"]*)"')


def _whole(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(words)}(?!\w)", re.IGNORECASE)


def _find(lines: list[str], target: str) -> str | None:
    target, _, after = target.partition(" after ")
    role, _, name = target.partition(" ") if target[0].islower() else ("", "", target)
    if after:
        lines = list(dropwhile(lambda line: not _whole(after).search(line), lines))
    controls = [each for each in map(_CONTROL.match, lines) if each and role in ("", each["role"])]
    if name:
        controls = [each for each in controls if _whole(name).search(each["name"])]
        controls.sort(key=lambda each: (each["role"] == "clickable", each["name"].lower() != name.lower()))
    return controls[0]["ref"] if controls else None


def with_refs(command: str, snapshot: str) -> str:
    def ref_of(braces: re.Match[str]) -> str:
        for target in braces[1].split("|"):
            if ref := _find(snapshot.splitlines(), target):
                return ref
        raise LookupError(f"the snapshot has no {braces[0]}")

    return re.sub(r"\{([^{}]+)\}", ref_of, command)

"""The difference between two texts, word by word, with a little context."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

Kind = Literal["same", "removed", "added", "gap"]
SHORT_CHARACTERS = 60  # a value up to this long is shown whole
_CONTEXT_CHARACTERS = 50
_MOST_COMPARED = 1500  # pieces on a side, since comparing takes quadratic time
_PASSAGE_PIECES = 8
# From coarse to fine: what differs at one level is compared at the next.
_LEVELS = [
    re.compile(r"[^\n]*\n|[^\n]+"),
    re.compile(r"[^.!?。]*[.!?。]+|[^.!?。]+"),
    re.compile(r"[\u3040-\u9fff]|\w+|\s+|.", re.S),
]


@dataclass(frozen=True)
class Part:
    kind: Kind
    text: str


def is_short(before: str, after: str) -> bool:
    return all(len(text) <= SHORT_CHARACTERS and "\n" not in text for text in (before, after))


def _halves(old: list[str], after: str) -> list[tuple[str, str]]:
    """The two texts cut in two at a passage that both have, or whole if none is found."""
    before = "".join(old)
    for share in (0.5, 0.3, 0.7):
        at = int(len(old) * share)
        passage, cut = "".join(old[at : at + _PASSAGE_PIECES]), len("".join(old[:at]))
        places = (after.find(passage, cut), after.rfind(passage, 0, cut + len(passage)))
        if at and (found := [place for place in places if place >= 0]):
            _, nearest = min((abs(place - cut), place) for place in found)
            return [(before[:cut], after[:nearest]), (before[cut:], after[nearest:])]
    return [(before, after)]


def _common_length(old: list[str], new: list[str]) -> int:
    shortest = min(len(old), len(new))
    return next((at for at in range(shortest) if old[at] != new[at]), shortest)


def _blocks(before: str, after: str, level: int) -> Iterator[tuple[str, str]]:
    """Pairs of a stretch of each text, in order. The two are equal where nothing changed."""
    if before == after or not (before and after) or level == len(_LEVELS):
        yield before, after
        return
    old, new = (_LEVELS[level].findall(text) for text in (before, after))
    start = _common_length(old, new)
    shared = _common_length(old[start:][::-1], new[start:][::-1])
    head, tail = "".join(old[:start]), "".join(old[len(old) - shared :])
    old, new = old[start : len(old) - shared], new[start : len(new) - shared]
    yield head, head
    if max(len(old), len(new)) > _MOST_COMPARED:
        halves = _halves(old, "".join(new))
        for one, other in halves:
            yield from _blocks(one, other, level) if len(halves) > 1 else [(one, other)]
    else:
        matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
        for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            yield from _blocks("".join(old[old_from:old_to]), "".join(new[new_from:new_to]), level + 1)
    yield tail, tail


def whole_diff(before: str, after: str) -> list[Part]:
    parts: list[Part] = []
    same = removed = added = ""
    for old, new in _blocks(before, after, 0):
        if old == new:
            same += old
            continue
        if same.strip(" ") or not (removed or added):
            parts += [Part("removed", removed), Part("added", added), Part("same", same)]
            same = removed = added = ""
        removed, added, same = removed + same + old, added + same + new, ""  # a space alone does not part two changes
    parts += [Part("removed", removed), Part("added", added), Part("same", same)]
    return [part for part in parts if part.text]


def diff(before: str, after: str) -> list[Part]:
    """Every change, however far down, with a gap for each long stretch that is the same."""
    whole, parts = whole_diff(before, after), []
    for index, part in enumerate(whole):
        if part.kind != "same" or len(part.text) <= 2 * _CONTEXT_CHARACTERS:
            parts.append(part)
            continue
        if index > 0:
            parts.append(Part("same", re.sub(r"(?<=.)\s\S*$", "", part.text[:_CONTEXT_CHARACTERS], flags=re.S)))
        parts.append(Part("gap", " … "))
        if index < len(whole) - 1:
            parts.append(Part("same", re.sub(r"^\S*\s(?=.)", "", part.text[-_CONTEXT_CHARACTERS:], flags=re.S)))
    return parts


def in_one_line(before: str, after: str) -> str:
    """As plain text: `100 → 250`, or `… extension [221 → 212] before …`."""
    if is_short(before, after):
        return f"{before or '(empty)'} → {after or '(empty)'}"
    pieces, removed = [], ""
    for part in [*diff(before, after), Part("same", "")]:
        if part.kind == "added":
            pieces.append(f"[{removed} → {part.text}]")
        elif part.kind != "removed":
            pieces.append(f"[{removed} → ]{part.text}" if removed else part.text)
        removed = part.text if part.kind == "removed" else ""
    return "".join(pieces)

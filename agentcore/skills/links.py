"""Changes to a clicked target, so that it follows a value of the task and not the recorded record."""

from collections.abc import Callable
from typing import Any

from agentcore.browser.reading.descriptors import Descriptor
from agentcore.skills.addresses import Part, as_a_word, replaced

_TRUE_OF_ANY_RECORD = ("frame", "area", "column", "role")
_MOST_OTHER_WORDS = 2  # more would make it a title, which holds the value by chance


def by_address(href: str) -> dict[str, Any]:
    """For a link that is told from the others by where it leads."""
    return {"marks": {"href": href}, "apart_by": ["href"], "others": [], "key": [], "record": []}


def by_value(target: Descriptor, given: list[Part], slot_for: Callable[[Part], str | None]) -> dict[str, Any]:
    """For a target whose name or row shows one of the values. Empty if neither does."""
    href = target.marks.get("href", "")
    plain = {
        "marks": {},
        "companions": [],
        "apart_by": [each for each in target.apart_by if each in _TRUE_OF_ANY_RECORD],
    }
    for part in reversed(given):
        word = as_a_word(part.value)
        if word.search(target.name) and len(word.sub("", target.name).split()) <= _MOST_OTHER_WORDS:
            named = {"name": word.sub(slot_for(part) or "", target.name), "key": [], "record": []}
            return plain | named | (by_address(replaced(href, slot_for)) if href and len(given) > 1 else {})
        piece = next((each for each in target.record if word.fullmatch(each.text.lstrip("#"))), None)
        if piece and not href:
            key = [piece.model_copy(update={"text": word.sub(slot_for(part) or "", piece.text)})]
            return plain | {"key": key, "record": key, "listed": True}
    return {}

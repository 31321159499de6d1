"""Finds a described target again. When the evidence does not single out one element, it chooses none."""

import asyncio
import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any

from agentcore.browser.reading.descriptors import FEATURES, Descriptor, Sight, alike
from agentcore.browser.reading.elements import Element, NotFound
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError, PageChanged
from agentcore.text import map_strings, strings_in

PATIENCE_SECONDS = 3.0  # for a page that draws its controls late
_PLAIN_YES = {"submit", "send", "save", "ok", "go", "apply", "done", "continue", "next", "search", "find"}
_LASTING_MARKS = ("name", "testid", "href", "value", "id")


class Lost(NotFound):
    """No element fits the descriptor."""


class Ambiguous(ActionError):
    """Several elements fit the descriptor equally well."""


@dataclass
class Page:
    """A page's candidates for the target. `gist` is that of the wanted name, and `titles` are the headings."""

    gist: str = ""
    titles: list[str] = field(default_factory=list)
    found: list[Sight] = field(default_factory=list)


def _same_marks(wanted: Sight, seen: Sight) -> set[str]:
    return {name for name in _LASTING_MARKS if name in wanted.marks and wanted.marks[name] == seen.marks.get(name)}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _was_renamed(wanted: Descriptor, gist: str, seen: Sight) -> bool:
    """Whether `seen` is the target under a new name, going by a shared attribute that is not a counter."""
    marks = {name for name in _same_marks(wanted, seen) if name == "href" or not re.search(r"\d", wanted.marks[name])}
    if seen.gist in wanted.others or seen.role != wanted.role or not marks:
        return False
    if wanted.family == "press":  # Follow becomes Unfollow under one id, so a button needs more than that
        return "href" in marks or {gist, seen.gist} <= _PLAIN_YES
    if wanted.family in ("checkbox", "radio"):
        return {"name", "value"} <= _same_marks(wanted, seen) and bool(_words(gist) & _words(seen.gist))
    if "name" in wanted.marks and "name" in seen.marks:
        return "name" in marks
    return _words(gist) <= _words(seen.gist) or _words(seen.gist) <= _words(gist)


def _in_its_record(wanted: Descriptor, seen: Sight) -> bool:
    if not wanted.key or not (wanted.twins or seen.twins or seen.listed):
        return True
    if all(piece.titles and alike(piece.text, seen.section) for piece in wanted.key):
        return True
    if not all(map(seen.has, wanted.key)):
        return False
    # Ann may also be named in Bob's row, as his manager.
    title = wanted.key[0]
    if title.column and any(piece.column == title.column for piece in seen.record):
        return True
    first = [next((piece.text for piece in each.record if piece.has_letters), "") for each in (wanted, seen)]
    titled = any(piece.titles and alike(piece.text, title.text) for piece in seen.record)
    rest = [piece for piece in wanted.record if piece.has_letters and piece not in wanted.key]
    return titled or first[0] != title.text or alike(*first) or (bool(rest) and all(map(seen.has, rest)))


def _has_distinguishing_features(wanted: Descriptor, seen: Sight) -> bool:
    for feature in wanted.apart_by:
        if feature == "section":
            titles = [*seen.sections, *(piece.text for piece in seen.record[:1])]
            holds = any(alike(wanted.section, title) for title in titles) and seen.section not in wanted.unlike
        else:
            holds = feature in FEATURES and FEATURES[feature](wanted) == FEATURES[feature](seen)
        if not holds:
            return False
    return seen.frame == wanted.frame


def _context_score(wanted: Descriptor, seen: Sight, titles: list[str]) -> float:
    """Score how well the candidate's section, area, form, neighbours and record match the target's."""
    score = 0.0
    if wanted.section and alike(wanted.section, seen.section):
        score += 1
    elif wanted.section and any(alike(wanted.section, title) for title in seen.sections):
        score -= 0.5
    elif wanted.section and any(alike(wanted.section, title) for title in titles):
        score -= 2  # its section is still there, and this is not in it
    elif wanted.section and seen.section:
        score -= 1
    if wanted.area != seen.area:
        score -= 1.5 if seen.area else 0.5
    if wanted.form:
        score += 0.5 if wanted.form == seen.form else -1 if seen.form else -0.5
    if wanted.companions:
        shared = len(set(wanted.companions) & set(seen.companions))
        score += -1 if not shared else 1.5 if 2 * shared >= len(wanted.companions) else 0.5
    if wanted.record and seen.record:
        score += 0.5 if any(map(seen.has, wanted.record)) else -1 if seen.listed else -0.5
    return score - 0.5 * (wanted.role != seen.role)


def _attribute_score(wanted: Descriptor, seen: Sight) -> float:
    """Score how well the candidate's own attributes match the target's."""
    same = _same_marks(wanted, seen)
    differing = {name for name in ("name", "value") if name in wanted.marks and name in seen.marks} - same
    return sum(2 if name == "href" else 1 for name in same) - 0.5 * len(differing)


def _shape(text: str) -> str:
    return re.sub(r"\d[\d.,]*", "0", text)


def _text_score(wanted: Descriptor, seen: Sight) -> float:
    if wanted.pressed and not alike(wanted.shown, seen.shown):
        return 0
    score = 4.0 * bool(_same_marks(wanted, seen) & {"id", "testid", "name"})
    if wanted.name:
        score += 3 if alike(wanted.name, seen.name) else -2 if seen.name else 0
    if wanted.column:
        score += 3 if alike(wanted.column, seen.column) else -3 if seen.column else 0
    score += 1.5 * (bool(wanted.classes) and wanted.classes == seen.classes)
    score += 1.5 * (wanted.telling and seen.telling and wanted.tag == seen.tag)
    score += 1.5 * (any(map(str.isalpha, wanted.shown)) and _shape(wanted.shown) == _shape(seen.shown))
    score += 1.5 * (wanted.pressed and bool(wanted.shown) and wanted.tag == seen.tag)
    return score + 0.5 * (bool(wanted.section) and alike(wanted.section, seen.section))


def _leaders(sights: list[Sight], score: Callable[[Sight], float], margin: float) -> list[Sight]:
    best = max(map(score, sights), default=0)
    return [sight for sight in sights if best - score(sight) < margin]


def _best_texts(wanted: Descriptor, fitting: list[Sight]) -> list[Sight]:
    score = partial(_text_score, wanted)
    best = _leaders([seen for seen in fitting if score(seen) >= 1.5], score, 1)
    says_the_same = len({seen.shown for seen in best}) == 1 and not any(seen.twins for seen in best)
    return best[-1:] if says_the_same and not wanted.pressed else best


def _best_controls(wanted: Descriptor, page: Page, fitting: list[Sight]) -> list[Sight]:
    place = partial(_context_score, wanted, titles=page.titles)
    least = 0 if wanted.section else -0.5

    def credible(seen: Sight) -> bool:
        return bool(wanted.twins and wanted.key) or place(seen) + _attribute_score(wanted, seen) >= least

    named = [seen for seen in fitting if seen.gist == page.gist and credible(seen)]
    best = named or [seen for seen in fitting if _was_renamed(wanted, page.gist, seen) and credible(seen)]
    # Context counts before attributes, since a page may reassign its ids.
    best = _leaders(best, place, 1.5)
    if len(best) > 1 and not any(seen.listed for seen in best):
        marked = _leaders(best, lambda seen: _attribute_score(wanted, seen), 1)
        if any(place(seen) == max(map(place, best)) for seen in marked):
            best = _leaders(marked, place, 1)
    elif len(best) > 1 and wanted.record:
        best = [seen for seen in best if all(map(seen.has, wanted.record))] or best
    return best[:1] if all(best[0].does_the_same_as(seen) for seen in best[1:]) else best


def choose(wanted: Descriptor, page: Page) -> Sight:
    """Return the one candidate that is the target. Raises `Lost` or `Ambiguous`."""
    if "nothing" in wanted.apart_by:
        raise Ambiguous(f"Nothing told the {wanted} from its look-alikes when it was recorded, so none was chosen.")

    def fits(seen: Sight) -> bool:
        the_link = not wanted.twins and seen.does_the_same_as(wanted) and seen.role == "link"
        return the_link or (_in_its_record(wanted, seen) and _has_distinguishing_features(wanted, seen))

    fitting = list(filter(fits, page.found))
    best = _best_texts(wanted, fitting) if wanted.family == "text" else _best_controls(wanted, page, fitting)
    if len(best) > 1:
        raise Ambiguous(f"{len(best)} elements could be the {wanted}, so none was chosen.")
    if not best:
        similar = " Something like it is, but in another place." if page.found and wanted.family != "text" else ""
        raise Lost(f"The {wanted} is not on the page.{similar}")
    return best[0]


async def _candidates(world: World, wanted: Descriptor) -> list[tuple[World, dict[str, Any]]]:
    answers = [(world, await world.call("candidates", world.salt, wanted.model_dump()))]
    for child in await world.children():
        with contextlib.suppress(PageChanged):
            answers += await _candidates(child, wanted)
    return answers


async def _find_now(tab: Tab, wanted: Descriptor, redact: Callable[[str], str]) -> Element:
    await adopt_closed_roots(main := await tab.main())
    page, elements = Page(), []
    recorded = set(strings_in(wanted.model_dump()))  # a secret that is newer than the descriptor can be part of these
    for world, answer in await _candidates(main, wanted):
        answer = map_strings(answer, lambda text: text if text in recorded else redact(text))
        page.gist, page.titles = answer["gist"], [*page.titles, *answer["titles"]]
        page.found += [Sight(**each) for each in answer["found"]]
        elements += [Element(world, each["handle"], each["is_field"]) for each in answer["found"]]
    chosen = choose(wanted, page)
    return next(element for element, seen in zip(elements, page.found, strict=True) if seen is chosen)


async def refind(tab: Tab, wanted: Descriptor, redact: Callable[[str], str], seconds: float | None = None) -> Element:
    """Find the target in any frame, retrying for `seconds`. Page text is redacted, as the descriptor was."""
    deadline = monotonic() + (PATIENCE_SECONDS if seconds is None else seconds)
    while True:
        try:
            return await _find_now(tab, wanted, redact)
        except (Lost, PageChanged):
            if monotonic() >= deadline:
                raise
        await asyncio.sleep(0.15)

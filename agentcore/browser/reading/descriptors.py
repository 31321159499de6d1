"""Describes a target so that it can be found after a redesign: what it is, and how it differs from look-alikes."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from agentcore.browser.reading.elements import Element, box_in_page
from agentcore.browser.reading.facts import Box

_IDENTIFIER = re.compile(r"^(?:\w+[ -]?)?\d{3,}$|#\s?\d")
_RELATIVE_TIME = re.compile(r"\bago\b|^just now$|назад$|前$")


class Piece(BaseModel):
    """A run of text in a row or a card."""

    text: str
    column: str = ""
    titles: bool = False

    @property
    def has_letters(self) -> bool:
        return any(map(str.isalpha, self.text))


class Sight(BaseModel):
    """An element as js/world/descriptors.js describes it. For a text, `name` is its label and `shown` its content."""

    role: str
    family: str
    name: str = ""
    gist: str = ""  # the name without its decoration
    tag: str = ""
    type: str = ""
    kind: str = ""
    marks: dict[str, str] = {}  # id, name, testid, href, value, placeholder
    twins: int = 0  # how many others have the same family and gist
    record: list[Piece] = []
    listed: bool = False  # whether the record is a row, or one card of several
    line: list[str] = []
    sections: list[str] = []
    area: str = ""
    form: str = ""
    submits: str = ""  # which form of this document it sends, and with what
    companions: list[str] = []
    column: str = ""
    classes: str = ""
    shown: str = ""
    pressed: bool = False  # a text that is acted on, and so must still say the same
    telling: bool = False  # whether its tag or role says what it is for
    frame: str = ""  # the origin of its frame, if that is not the page's

    @property
    def section(self) -> str:
        return self.sections[0] if self.sections else ""

    def has(self, wanted: Piece) -> bool:
        """Whether the record contains that text: in the same column, if the table still has that column."""
        same_column = [piece for piece in self.record if wanted.column and piece.column == wanted.column]
        return any(alike(piece.text, wanted.text) for piece in same_column or self.record)

    def does_the_same_as(self, other: "Sight") -> bool:
        """Whether both have the same effect, such as two links to one address or a form's two Save buttons."""
        if self.gist != other.gist or self.frame != other.frame:
            return False
        if self.role == "link":
            return "href" in self.marks and self.marks["href"] == other.marks.get("href")
        return bool(self.submits) and self.submits == other.submits


class Descriptor(Sight):
    key: list[Piece] = []  # the words that name its record
    apart_by: list[str] = []  # what else must still hold, since a look-alike differed only in that
    unlike: list[str] = []  # the sections of those look-alikes
    others: list[str] = []  # the gists of its neighbours, which it cannot have been renamed to
    offset: tuple[float, float] | None = None  # of a point in it, in pixels

    @property
    def clues(self) -> str:
        """What identifies the target besides its name, as text for a reviewer."""
        marks = [f'{name} "{value}"' for name, value in self.marks.items() if name != "placeholder"]
        section = f'section "{self.section}"' if self.section else ""
        return ", ".join(filter(None, [section, self.area, *marks]))

    def __str__(self) -> str:
        name = self.shown if self.pressed and self.shown else self.name or self.shown or self.column
        named = f'{self.role} "{name}"' if name else self.role
        if self.key and (self.twins or self.listed):
            return f'{named} of "{", ".join(piece.text for piece in self.key)}"'
        return f'{named} under "{self.section}"' if "section" in self.apart_by else named


def alike(one: str, other: str) -> bool:
    return one.casefold().strip(" :") == other.casefold().strip(" :")


def _mark(name: str) -> Callable[[Sight], object]:
    return lambda sight: sight.marks.get(name)


# What can tell look-alikes apart, the most stable first. An id comes last: pages number them by position.
FEATURES: dict[str, Callable[[Sight], object]] = {
    "frame": lambda sight: sight.frame,
    "area": lambda sight: sight.area,
    "column": lambda sight: sight.column,
    "form": lambda sight: sight.form,
    "role": lambda sight: sight.role,
    "line": lambda sight: [text.casefold() for text in sight.line],
    **{name: _mark(name) for name in ("href", "value", "name", "testid", "placeholder")},
    "companions": lambda sight: set(sight.companions),
    "id": _mark("id"),
}


def _key(own: Sight, rivals: list[Sight]) -> list[Piece]:
    """Choose the texts that identify a record: its title, an identifier, and what else tells it from the rivals."""
    lasting = [piece for piece in own.record if not _RELATIVE_TIME.search(piece.text)]
    worded = sorted((piece for piece in lasting if piece.has_letters), key=lambda piece: not piece.titles)
    telling = [piece for piece in worded if not rivals or not all(rival.has(piece) for rival in rivals)]
    key = telling[:1] + [piece for piece in lasting if _IDENTIFIER.search(piece.text) and piece not in telling[:1]][:1]
    for piece in [*telling, *lasting]:
        left = [rival for rival in rivals if all(map(rival.has, key))]
        if not all(rival.has(piece) for rival in left):
            key.append(piece)
    return key


def from_sighting(sighting: dict[str, Any]) -> Descriptor:
    own, rivals = Sight(**sighting["own"]), [Sight(**each) for each in sighting["rivals"]]
    descriptor = Descriptor(**dict(own), others=sighting["others"])
    rivals = [rival for rival in rivals if not own.does_the_same_as(rival)]
    descriptor.twins = len(rivals)
    elsewhere = [rival for rival in rivals if own.section and rival.section != own.section]
    if elsewhere:
        descriptor.apart_by.append("section")
        descriptor.unlike = list(dict.fromkeys(rival.section for rival in elsewhere if rival.section))[:20]
    # The header's Search and the form's Search are not two records of one list.
    beside = [rival for rival in rivals if rival not in elsewhere]
    peers = [rival for rival in beside if rival.area == own.area and (rival.record or own.listed)]
    if peers or own.listed:
        descriptor.key = _key(own, peers)
    for rival in beside:
        if all(map(rival.has, descriptor.key)) or (rival not in peers and not own.listed):
            feature = next((name for name, of in FEATURES.items() if of(own) != of(rival)), "nothing")
            if feature not in descriptor.apart_by:
                descriptor.apart_by.append(feature)
    return descriptor


async def describe(element: Element, *, to_act: bool, point: tuple[float, float] | None = None) -> Descriptor:
    """Build the element's descriptor. `point`, in the viewport, is stored as an offset within the element."""
    sighting = await element.call("sightOf", element.world.salt, to_act)
    descriptor = from_sighting(sighting)
    if point:
        box = await box_in_page(element.world, Box(**sighting["box"]))
        descriptor.offset = round(point[0] - box.x, 1), round(point[1] - box.y, 1)
    return descriptor

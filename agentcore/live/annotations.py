"""Marks that a person draws on the page, and the quote that they make for the agent."""

import asyncio
import contextlib
import io
import math
from dataclasses import dataclass
from typing import Literal

from PIL import Image, ImageDraw

from agentcore.browser.reading.elements import box_in_page, element_at
from agentcore.browser.reading.facts import Box
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.events import Passage, Quote
from agentcore.live.requests import Mark
from agentcore.live.viewer import ViewerMessage
from agentcore.llm.model import data_url
from agentcore.security.gate.state import GateState
from agentcore.text import shorten

MOST_MARKS = 20
_MOST_PICTURES = 4
_DOT_PIXELS = 12
_INK = "#e11d48"
Point = tuple[float, float]
Kind = Literal["circle", "underline", "dot", "selection"]


def _bounds(points: list[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(x=min(xs), y=min(ys), width=max(xs) - min(xs), height=max(ys) - min(ys))


def kind_of(points: list[Point]) -> Kind:
    box = _bounds(points)
    if max(box.width, box.height) < _DOT_PIXELS:
        return "dot"
    comes_back = math.dist(points[0], points[-1]) < box.width / 2
    return "underline" if box.height < max(_DOT_PIXELS, 0 if comes_back else box.width / 4) else "circle"


@dataclass(frozen=True, eq=False)
class _Stroke:
    """A mark attached to an element. `points` are relative to its middle, `offset` from the element's corner."""

    passage: Passage
    points: list[Point]
    world: World
    anchor: int
    offset: Point

    async def current_points(self) -> list[Point] | None:
        if not self.world.tab.worlds.knows(self.world):
            return None
        with contextlib.suppress(ActionError):
            if at := await self.world.call("markedPoint", self.anchor, *self.offset):
                middle = await box_in_page(self.world, Box(**at, width=0, height=0))
                return [(round(middle.x + x, 1), round(middle.y + y, 1)) for x, y in self.points]
        return None


class Annotations:
    """One viewer's marks on one page."""

    def __init__(self, state: GateState) -> None:
        self._state = state
        self._page: tuple[Tab, int, str] | None = None
        self._strokes: list[_Stroke] = []
        self._pictures: list[tuple[set[_Stroke], bytes]] = []
        self._lock = asyncio.Lock()

    async def draw(self, tab: Tab | None, given: Mark) -> ViewerMessage | None:
        """Add a mark, or clear them all if it has no points. Returns the quote that the marks now make."""
        async with self._lock:
            page = (tab, tab.documents, tab.url) if tab and given.points else None
            if page != self._page:
                self._page, self._strokes, self._pictures = page, [], []
            if not (tab and given.points):
                return None
            if len(self._strokes) >= MOST_MARKS:
                raise ActionError(f"A quote may have {MOST_MARKS} marks.")
            self._strokes.append(await self._anchor(tab, given))
            await self._photograph(tab)
            safe, passages = self._state.vault.sanitize, [stroke.passage for stroke in self._strokes]
            quote = Quote(url=safe(tab.url)[:8000], title=shorten(safe(tab.caption.text), 300), passages=passages)
            pictures = [data_url(each) for _, each in self._pictures]
            return {"type": "quote", "quote": quote.model_dump(), "pictures": pictures}

    async def in_sight(self, tab: Tab) -> list[ViewerMessage]:
        return [{"kind": stroke.passage.kind, "points": points} for stroke, points in await self._placed(tab)]

    async def _placed(self, tab: Tab) -> list[tuple[_Stroke, list[Point]]]:
        on_tab = [stroke for stroke in self._strokes if stroke.world.tab is tab]
        places = await asyncio.gather(*(stroke.current_points() for stroke in on_tab))
        return [(stroke, points) for stroke, points in zip(on_tab, places, strict=True) if points]

    async def _anchor(self, tab: Tab, given: Mark) -> _Stroke:
        box, kind = _bounds(given.points), "selection" if given.selection else kind_of(given.points)
        x, y = box.x + box.width / 2, box.y + box.height / 2
        world = (await element_at(tab, x, y)).world
        frame = await box_in_page(world, Box(x=0, y=0, width=1, height=1))
        in_page = [*given.points, (x, y)]
        *inside, middle = [((px - frame.x) / frame.width, (py - frame.y) / frame.width) for px, py in in_page]
        found = await world.call("anchorMark", kind, inside, *middle)
        scroll = await (await tab.main()).call("pageScroll")
        place = {"x": box.x + scroll["x"], "y": box.y + scroll["y"], "width": box.width, "height": box.height}
        text = shorten(self._state.vault.sanitize(found["text"]), 2000)
        passage = Passage.model_validate({"kind": kind, "text": text} | {key: round(at) for key, at in place.items()})
        points = [(px - x, py - y) for px, py in given.points]
        return _Stroke(passage, points, world, found["handle"], (found["dx"], found["dy"]))

    async def _photograph(self, tab: Tab) -> None:
        """Take a picture with the marks drawn in. Earlier ones are kept if they show a mark now out of sight."""
        placed = await self._placed(tab)
        if picture := await self._state.screenshots.take(tab):
            shown = {stroke for stroke, _ in placed}
            strokes = [(stroke.passage.kind, [(x * tab.zoom, y * tab.zoom) for x, y in at]) for stroke, at in placed]
            kept = [(strokes_in, earlier) for strokes_in, earlier in self._pictures if strokes_in - shown]
            self._pictures = [*kept, (shown, await asyncio.to_thread(_inked, picture, strokes))][-_MOST_PICTURES:]


def _inked(picture: bytes, strokes: list[tuple[Kind, list[Point]]]) -> bytes:
    with Image.open(io.BytesIO(picture)) as image:
        pen = ImageDraw.Draw(image)
        for kind, points in strokes:
            if kind == "dot":
                pen.circle(points[0], 7, fill=_INK)
            else:
                pen.line(points, fill=_INK, width=4, joint="curve")
        image.save(inked := io.BytesIO(), "JPEG", quality=80)
    return inked.getvalue()

"""The page as text: what is visible, in reading order, with a line for each control."""

import asyncio
import re
from dataclasses import asdict, dataclass, replace

from agentcore.browser.reading import phrases
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.shadow import adopt_closed_roots, count_all_nodes
from agentcore.browser.tab import Tab, Unresponsive
from agentcore.browser.world import World
from agentcore.errors import ActionError, PageChanged

CHARACTERS_A_TOKEN = 3  # refs make a page denser than prose
MAX_SNAPSHOT_CHARACTERS = 5_000_000
_FRAME_MARK = re.compile("\x01(\\d+)\x01")
_FRAME_SECONDS = 4
_CONTROL = re.compile(r"@e\w+ \[")
_ROW = re.compile(r'(?:@e\w+ \[\w+\] ")?(\| .* \|)')
_LINES_AROUND = 1
_VALUED = re.compile(r'(@e\w+ \[\w+\] "[^"]*" value=")([^"]*)(".*)')
_LONGEST_FOUND_VALUE = 300
_MOST_HITS_IN_A_VALUE = 10


@dataclass(frozen=True)
class View:
    """A snapshot's options. `budget` keeps that many characters, from the viewport outwards."""

    controls_only: bool = False
    compact: bool = False
    depth: int | None = None
    budget: int | None = None
    unfolded: bool = False  # rows repeat their controls' text, so that a phrase that runs through a link stays whole
    whole_values: bool = False
    reads_code: bool = False  # code editors give the lines that they do not draw, for which they borrow the focus


async def take_snapshot(tab: Tab, view: View, scope: Element | None = None) -> str:
    if tab.dialog:
        return f"Page: {tab.title}\nURL: {tab.url}\n{tab.describe_dialog()}"

    async def whole(world: World) -> str:
        handle = scope.handle if scope else None
        page, all_nodes = await asyncio.gather(_read(world, view, handle), count_all_nodes(world))
        if all_nodes != page.nodes and await adopt_closed_roots(world):
            page = await _read(world, view, handle)
        tab.title = page.title
        lines = [f"Page: {page.title}", f"URL: {tab.url}"]
        if tab.caption.unreachable_url and (last := tab.network.last_document(tab.page.main_frame)) and last.failure:
            lines.append(f"It did not load: {last.failure.removeprefix('net::')}.")
        if page.modal:
            lines.append(f"Modal: {page.modal}")
        if page.scroll and view.budget:
            lines.append(f"Beyond the viewport: {page.scroll}")
        return "\n".join([*lines, page.text]).rstrip()

    text = await (whole(scope.world) if scope else tab.read(whole))
    if len(text) > MAX_SNAPSHOT_CHARACTERS:
        raise ActionError(
            f"The snapshot has {len(text)} characters and the limit is {MAX_SNAPSHOT_CHARACTERS}. "
            "Read a part with snapshot -s CSS."
        )
    return text


def search_snapshot(text: str, wanted: str) -> str:
    """The lines that contain `wanted` and their neighbours. A table's row and its controls count as one line."""
    entries: list[list[str]] = []
    awaited = 0  # controls that the last row has marked and that are still to come
    for line in text.splitlines():
        if awaited and _CONTROL.match(line):
            entries[-1].append(line)
            awaited -= 1
        else:
            entries.append([line])
            awaited = row[1].split().count("@") if (row := _ROW.match(line)) else 0
    hits = [sum(_has(line, wanted) for line in entry) for entry in entries]
    near = (entry for at, entry in enumerate(entries) if any(hits[max(0, at - _LINES_AROUND) : at + _LINES_AROUND + 1]))
    return "\n".join([f"{sum(hits)} lines match.", *(_around(line, wanted) for entry in near for line in entry)])


def _has(line: str, wanted: str) -> bool:
    valued = _VALUED.fullmatch(line)
    return wanted.casefold() in line.casefold() or bool(valued and phrases.search(valued[2], wanted))


def _around(line: str, wanted: str) -> str:
    """The line, with a long value cut down to what is around each hit."""
    if not (valued := _VALUED.fullmatch(line)) or len(valued[2]) <= _LONGEST_FOUND_VALUE:
        return line
    hits = phrases.search(value := valued[2], wanted)
    shown = " ".join(phrases.in_context(value, hits or [(0, 0)], _MOST_HITS_IN_A_VALUE))
    return f"{valued[1]}{shown} [{len(hits)} places match in a long value]{valued[3]}"


@dataclass(frozen=True)
class _Reading:
    text: str
    title: str
    modal: str | None
    scroll: str
    nodes: int


async def _read(world: World, view: View, scope: int | None = None) -> _Reading:
    page = await world.call("snapshot", world.salt, {**asdict(view), "scope": scope})
    text: str = page["text"]
    if frames := page["frames"]:
        shown = [int(index) for index in _FRAME_MARK.findall(text)]
        spare = view.budget and max(view.budget - len(text), view.budget // 2)
        inner = replace(view, budget=spare and spare // max(1, len(shown)))
        texts = await asyncio.gather(*(_read_frame(world, inner, **frames[index]) for index in shown))
        by_index = dict(zip(shown, texts, strict=True))
        text = _FRAME_MARK.sub(lambda mark: by_index[int(mark[1])], text)
    return _Reading(text, page["title"], page["modal"], page["scroll"], page["nodes"])


async def _read_frame(parent: World, view: View, handle: int, salt: str) -> str:
    async def read() -> str:
        world = await parent.child(handle, salt)
        if world.cdp is not parent.cdp:
            await adopt_closed_roots(world)
        return (await _read(world, view)).text

    try:
        text = await parent.tab.guard(read(), _FRAME_SECONDS)
    except (PageChanged, Unresponsive):
        text = "[still loading]"
    return f"{text}\n[end of frame]".lstrip()

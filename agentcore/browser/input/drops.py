"""Drops files on a page, as a drag from the desktop does."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from agentcore.browser.input.file_use import run_in_page
from agentcore.browser.input.pointer import Aim
from agentcore.browser.world import World
from agentcore.errors import PageChanged

_COPY = 1
_FEWEST_MOVES = 3  # many pages answer the first by showing the layer that takes the drop
_MOST_MOVES = 20  # the browser routes input to a moved frame a little late
_LEVELS = 5
# React listens at its root, and keeps an element's handlers on it. Dropzone.js keeps its options there.
_HANDLERS = """function () {
  const props = this[Object.keys(this).find((key) => key.startsWith("__reactProps"))] ?? {};
  const types = [props.onDrop && "drop", props.onClick && "click"].filter(Boolean);
  return { types, accept: String(this.dropzone?.options?.acceptedFiles ?? "") };
}"""
_PARENT = """function () {
  const parent = this.parentElement ?? this.parentNode?.host;
  return parent && parent !== document.body && parent !== document.documentElement ? parent : undefined;
}"""


@dataclass(frozen=True)
class Zone:
    accept: str
    takes_clicks: bool


async def zone_around(world: World, target: str, *, only_itself: bool) -> Zone | None:
    """Find the element, at or closely around the target, that listens for drops. A whole page does not count."""
    node = target
    for _ in range(1 if only_itself else _LEVELS):
        listeners = (await world.send("DOMDebugger.getEventListeners", {"objectId": node}))["listeners"]
        handlers = await run_in_page(world, node, _HANDLERS) or {"types": [], "accept": ""}
        types = {each["type"] for each in listeners} | set(handlers["types"])
        if "gotpointercapture" in types:  # React's root listens to everything
            break
        if "drop" in types:
            return Zone(handlers["accept"], "click" in types)
        if "click" in types:  # a control of its own, whatever lies around it
            break
        if not (node := await run_in_page(world, node, _PARENT, by_value=False)):
            break
    return None


async def drop(aim: Aim, files: list[Path]) -> bool:
    """Return whether the page took the drop. If it did not, it has not seen the files."""
    world, data = aim.element.world, {"items": [], "files": list(map(str, files)), "dragOperationsMask": _COPY}

    async def send(kind: str) -> None:
        await world.tab.send("Input.dispatchDragEvent", {"type": kind, "x": aim.x, "y": aim.y, "data": data})

    await world.call("watchFileDrag")
    wanted = None
    for move in range(_MOST_MOVES):
        if wanted is None:
            await send("dragEnter")
            await send("dragOver")
        await send("dragOver")
        if (wanted := await world.call("isFileDragWanted")) is not None and move + 1 >= _FEWEST_MOVES:
            break
    if not wanted:
        await world.call("refuseFileDrag")
        data["files"] = []
    await send("dragCancel" if wanted is None else "drop")  # only a refused drop tells the page that the drag has left
    with contextlib.suppress(PageChanged):  # the drop started a navigation
        return bool(await world.ask_afterwards("wereFilesDropped") and wanted)
    return bool(wanted)

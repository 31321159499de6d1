"""Hands closed shadow roots, which only DevTools can enter, to the isolated world."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from agentcore.browser.world import World
from agentcore.errors import PageChanged

_DISCARD_SECONDS = 0.5  # until the snapshot has been delivered
_DEPTH = 40  # the protocol cannot carry a much deeper tree


async def adopt_closed_roots(world: World) -> bool:
    """Adopt closed roots, and return whether any were found. Slow, so done only if DevTools counts more nodes."""
    while world.parent and world.parent.cdp is world.cdp:
        world = world.parent
    if await _unexplained(world) in (0, world.unexplained_nodes):
        return False
    found = await _adopt_all(world)
    world.unexplained_nodes = await _unexplained(world)
    return found


async def _unexplained(world: World) -> int:
    ours, all_nodes = await asyncio.gather(world.call("countNodes"), count_all_nodes(world))
    return int(all_nodes - ours)


async def count_all_nodes(world: World) -> int:
    """Count the nodes in every frame of the world's process, including those in closed roots."""
    search = await world.send("DOM.performSearch", {"query": "</"})
    world.tab.in_background(_discard_later(world, search["searchId"]))
    return int(search["resultCount"])


async def _discard_later(world: World, search_id: str) -> None:
    await asyncio.sleep(_DISCARD_SECONDS)
    await world.cdp.send("DOM.discardSearchResults", {"searchId": search_id})


async def _adopt_all(top: World) -> bool:
    document = await top.run("function () { return document }")
    subtrees: list[tuple[dict[str, Any], str]] = [({"objectId": document["objectId"]}, top.frame_id)]
    adoptions = []
    for subtree, subtree_frame in subtrees:
        described = await top.send("DOM.describeNode", {**subtree, "depth": _DEPTH, "pierce": True})
        for node, frame_id in _below(described["node"], subtree_frame):
            if node.get("shadowRootType") == "closed":
                adoptions.append((frame_id, node["backendNodeId"]))
            if node.get("childNodeCount") and "children" not in node:
                subtrees.append(({"backendNodeId": node["backendNodeId"]}, frame_id))
    await asyncio.gather(*(_adopt(top, frame_id, node_id) for frame_id, node_id in adoptions))
    return bool(adoptions)


async def _adopt(top: World, frame_id: str, node_id: int) -> None:
    with contextlib.suppress(PageChanged):
        world = await top.tab.worlds.of(frame_id, top.cdp)
        root = await world.send("DOM.resolveNode", {"backendNodeId": node_id, "executionContextId": world.context_id})
        await world.run("function (root) { this.adopt(root) }", {"objectId": root["object"]["objectId"]})


def _below(node: dict[str, Any], frame_id: str) -> Iterator[tuple[dict[str, Any], str]]:
    roots = [root for root in node.get("shadowRoots", []) if root["shadowRootType"] != "user-agent"]
    inner = [(child, frame_id) for child in (*roots, *node.get("children", []))]
    if "contentDocument" in node:
        inner.append((node["contentDocument"], node["frameId"]))
    for child, child_frame in inner:
        yield child, child_frame
        yield from _below(child, child_frame)

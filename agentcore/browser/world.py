"""Calls our scripts in one document's isolated world, where the page can neither see nor replace them."""

import asyncio
import contextlib
import json
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from playwright.async_api import CDPSession

from agentcore.browser.network import Network
from agentcore.browser.scripts import WORLD
from agentcore.errors import ActionError, Covered, NotUnderstood, PageChanged

T = TypeVar("T")
_CALL = "function (name, json) { return this.call(name, json) }"
_ERROR_BY_CODE = {"bad_selector": NotUnderstood, "covered": Covered}


class ElementGone(PageChanged):
    def __init__(self) -> None:
        super().__init__("The target was removed from the page. Take a new snapshot.")


class KnownWorlds(Protocol):
    """The part of `Worlds` that can be reached through a world."""

    async def of(self, frame_id: str, parent_session: CDPSession) -> "World": ...
    def knows(self, world: "World") -> bool: ...
    def forget(self, world: "World") -> None: ...


class WorldTab(Protocol):
    """The part of `Tab` that can be reached through a world."""

    id: str
    documents: int
    network: Network
    touched: set[str]
    settled: dict[str, bool] | None

    @property
    def worlds(self) -> KnownWorlds: ...
    @property
    def has_frames(self) -> bool: ...
    async def send(
        self, method: str, params: dict[str, Any], cdp: CDPSession | None = None, seconds: float | None = None
    ) -> dict[str, Any]: ...
    async def guard(
        self, work: Coroutine[Any, Any, T], seconds: float | None = None, *, unless_leaving: CDPSession | None = None
    ) -> T: ...
    def in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]: ...


@dataclass(eq=False)
class World:
    """The isolated world of one document. `owner` is the handle, in `parent`, of the frame element that shows it."""

    tab: WorldTab
    cdp: CDPSession
    frame_id: str
    context_id: int
    object_id: str
    parent: "World | None" = None
    owner: int = 0
    salt: str = ""
    unexplained_nodes: int = 0
    frame_ids: dict[int, str] = field(default_factory=dict)

    @classmethod
    async def create(cls, tab: WorldTab, cdp: CDPSession, frame_id: str) -> "World":
        made = await tab.send("Page.createIsolatedWorld", {"frameId": frame_id, "worldName": "pilothouse"}, cdp)
        context_id = made["executionContextId"]
        loaded = await tab.send("Runtime.evaluate", {"expression": WORLD, "contextId": context_id}, cdp)
        return cls(tab, cdp, frame_id, context_id, _result(loaded)["objectId"])

    async def send(self, method: str, params: dict[str, Any], seconds: float | None = None) -> dict[str, Any]:
        try:
            return await self.tab.send(method, params, self.cdp, seconds)
        except PageChanged:
            self.tab.worlds.forget(self)
            raise

    async def run(self, function: str, *arguments: dict[str, Any], seconds: float | None = None) -> dict[str, Any]:
        call = {"objectId": self.object_id, "functionDeclaration": function, "arguments": arguments}
        return _result(await self.send("Runtime.callFunctionOn", {**call, "awaitPromise": True}, seconds))

    async def call(self, name: str, *arguments: object, seconds: float | None = None) -> Any:
        """Calls a function of js/world/api.js."""
        result = await self.run(_CALL, {"value": name}, {"value": json.dumps(arguments)}, seconds=seconds)
        match json.loads(result["value"]):
            case {"code": "gone"}:
                raise ElementGone
            case {"code": code, "refusal": message}:
                raise _ERROR_BY_CODE.get(code, ActionError)(message)
            case reply:
                if reply["settled"] and not self.parent:
                    self.tab.settled = reply["settled"]
                return reply.get("value")

    async def ask_afterwards(self, name: str, *arguments: object) -> Any:
        """Call the script to check an input's effect. Raises `PageChanged` if the input started a navigation."""
        return await self.tab.guard(self.call(name, *arguments), unless_leaving=self.cdp)

    async def object_of(self, handle: int) -> str:
        found = await self.run("function (handle) { return this.element(handle) }", {"value": handle})
        if "objectId" not in found:
            raise ElementGone
        return str(found["objectId"])

    async def child(self, handle: int, salt: str | None = None) -> "World":
        """The world of the frame that the element shows, in whichever process it runs."""
        if handle not in self.frame_ids:
            described = await self.send("DOM.describeNode", {"objectId": await self.object_of(handle)})
            if "frameId" not in described["node"]:
                raise ActionError("That element is not a frame.")
            self.frame_ids[handle] = described["node"]["frameId"]
        if salt is None:
            frames = await self.call("childFrames", self.salt)
            salt = next((frame["salt"] for frame in frames if frame["handle"] == handle), "")
        child = await self.tab.worlds.of(self.frame_ids[handle], self.cdp)
        child.parent, child.owner, child.salt = self, handle, salt
        return child

    async def children(self) -> list["World"]:
        found = []
        for frame in await self.call("childFrames", self.salt) if self.tab.has_frames else []:
            with contextlib.suppress(PageChanged):
                found.append(await self.child(frame["handle"], frame["salt"]))
        return found


def _result(reply: dict[str, Any]) -> dict[str, Any]:
    if failure := reply.get("exceptionDetails"):
        message = failure.get("exception", {}).get("description", failure["text"])
        raise ActionError(f"The page could not be read: {message}")
    return dict(reply["result"])

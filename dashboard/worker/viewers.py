"""Joins a session's desk to the sockets of its viewers."""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine
from time import monotonic, time_ns
from typing import Any

from channels.exceptions import ChannelFull
from playwright.async_api import Error
from pydantic import TypeAdapter

from agentcore.aio import Background
from agentcore.browser.chromium.pool import first_line
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError, Superseded
from agentcore.live.requests import AnyRequest, DialogAnswer, Inspect, Mark, View
from agentcore.live.screencast import Frame
from agentcore.live.viewer import Told, Viewer
from agentcore.session import Session
from agentcore.text import clean, map_strings
from dashboard import bus
from dashboard.worker.controls_holder import Hold
from dashboard.worker.visit_recorder import TrailKeeper

logger = logging.getLogger(__name__)
LEASE_SECONDS = 15
_LAST_STORE_SECONDS = 2
_MOST_WAITING = 500
_MOST_ERRANDS = 20
_REQUEST: TypeAdapter[AnyRequest] = TypeAdapter(AnyRequest)
_CLOSED = {"type": "status", "open": False, "operator": None, "mine": False, "tabs": []}


class Audience:
    def __init__(self, session_id: str, session: Session) -> None:
        self._group = bus.viewers_of(session_id)
        self._session = session
        self._desk = session.desk
        self._desk.show = self._show
        self._hold = Hold(session_id, session.desk)
        self._trail = TrailKeeper(session_id, session)
        self._leases: dict[str, float] = {}
        self._errands = 0
        self._in_turn: asyncio.Queue[tuple[Viewer, dict[str, Any]]] = asyncio.Queue()
        self._outbox: asyncio.Queue[tuple[str, Told]] = asyncio.Queue()
        self._background = Background(Superseded)
        for loop in (self._serve_in_turn, self._deliver, self._trail.keep):
            self._background.spawn(loop())

    @property
    def present(self) -> bool:
        return any(not viewer.tile for viewer in self._desk.viewers.values())

    def receive(self, message: dict[str, Any]) -> None:
        """Only what concerns the controls waits its turn, so that a slow page holds up no other viewer."""
        kind, viewer = message["kind"], self._desk.viewers.get(message["viewer"])
        if kind in ("watch", "tile") or (kind == "take" and not viewer):
            viewer = self._renew(viewer, message)
        if not viewer or kind in ("watch", "tile"):
            return
        if kind == "leave":
            del self._leases[viewer.id]
            self._desk.dismiss(viewer)
        if kind == "input":
            request = _REQUEST.validate_json(message["input"])
            if isinstance(request, DialogAnswer | Mark | Inspect) or (
                isinstance(request, View) and not self._hold.is_with(viewer.id)
            ):
                if self._errands < _MOST_ERRANDS:
                    self._errands += 1
                    self._background.spawn(self._run_errand(viewer, self._desk.serve(viewer, message["by"], request)))
                return
            message = message | {"input": request}
        if kind != "input" or self._in_turn.qsize() < _MOST_WAITING:
            self._in_turn.put_nowait((viewer, message))

    def drop_absent(self) -> None:
        for viewer in [viewer for viewer, until in self._leases.items() if until < monotonic()]:
            self.receive({"kind": "leave", "viewer": viewer, "may_return": True})
        if self._hold.has_lapsed:
            self._in_turn.put_nowait((Viewer(), {"kind": "lapse"}))

    async def close(self) -> None:
        await self._background.close()
        await self._desk.close()
        bus.publish(self._group, {"type": "told", "told": _CLOSED, "leaving": True})
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_STORE_SECONDS):  # the database may be away
                await self._trail.store()

    def _renew(self, viewer: Viewer | None, message: dict[str, Any]) -> Viewer:
        channel = message["viewer"]
        viewer = viewer or Viewer(channel, lambda told: self._outbox.put_nowait((channel, told)))
        viewer.seeing, viewer.tile = message.get("seeing", True), message["kind"] == "tile"
        viewer.repeat_status()  # the last one may have been lost
        self._leases[channel] = monotonic() + LEASE_SECONDS
        self._desk.admit(viewer)
        return viewer

    async def _serve_in_turn(self) -> None:
        while True:
            viewer, message = await self._in_turn.get()
            await self._reporting(viewer, self._handle(viewer, message))

    async def _handle(self, viewer: Viewer, message: dict[str, Any]) -> None:
        hold, takeover = self._hold, self._desk.takeover
        match message["kind"]:
            case "take":
                await hold.take(viewer, message)
            case "resume":
                hold.resume(viewer, message)
            case "lapse" if hold.has_lapsed:
                await hold.release()
            case "input" if isinstance(message["input"], View):
                await self._desk.serve(viewer, message["by"], message["input"])
            case _ if not (takeover and hold.is_with(viewer.id)):
                pass
            case "input" if takeover:
                await takeover.send(message["input"])
            case "leave" if message["may_return"]:
                hold.await_return()
            case "release" if takeover and message.get("answers", True):
                worked = takeover.has_done_something
                await hold.release()
                await self._session.take_as_answer(worked=worked)
            case "leave" | "release":
                await hold.release()

    async def _run_errand(self, viewer: Viewer, errand: Coroutine[Any, Any, None]) -> None:
        try:
            await self._reporting(viewer, errand)
        finally:
            self._errands -= 1

    async def _reporting(self, viewer: Viewer, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except (ActionError, Error) as error:
            text = first_line(error) if isinstance(error, Error) else str(error)
            viewer.tell({"type": "error", "message": self._session.watch.safe(text)})
        except Superseded:
            raise
        except Exception:
            logger.exception("A viewer's request failed")
            viewer.tell(
                {"type": "error", "message": "That failed inside Pilothouse. The server's log has the details."}
            )

    async def _deliver(self) -> None:
        while True:
            channel, told = await self._outbox.get()
            with contextlib.suppress(ChannelFull):
                await bus.layer().send(channel, {"type": "told", "told": map_strings(told, clean)})

    def _show(self, frame: Frame, tab: Tab, viewers: list[Viewer]) -> None:
        header = {name: getattr(frame, name) for name in ("width", "height", "scene", "sharp")}
        header |= {"url": self._session.watch.safe(tab.url), "tab": tab.id, "zoom": tab.zoom}
        to = {"viewers": [viewer.id for viewer in viewers], "stamp": time_ns()}  # a layer may reorder messages
        bus.publish(self._group, {"type": "frame", "header": header, "image": frame.image, **to})

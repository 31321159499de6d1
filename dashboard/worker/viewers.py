"""Connects a session's live view to its viewers' sockets."""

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
from agentcore.live.viewer import Viewer, ViewerMessage
from agentcore.session import Session
from agentcore.text import clean, map_strings
from dashboard import bus
from dashboard.worker.controls_holder import ControlsHolder
from dashboard.worker.visit_recorder import VisitRecorder

logger = logging.getLogger(__name__)
LEASE_SECONDS = 15
_LAST_STORE_SECONDS = 2
_MOST_WAITING = 500
_MOST_SIDE_REQUESTS = 20
_REQUEST: TypeAdapter[AnyRequest] = TypeAdapter(AnyRequest)
_CLOSED = {"type": "status", "open": False, "operator": None, "mine": False, "tabs": []}


class Viewers:
    def __init__(self, session_id: str, session: Session) -> None:
        self._group = bus.viewers_of(session_id)
        self._session = session
        self._live_view = session.live_view
        self._live_view.show = self._show
        self._holder = ControlsHolder(session_id, session.live_view)
        self._visits = VisitRecorder(session_id, session)
        self._leases: dict[str, float] = {}
        self._side_requests = 0
        self._in_turn: asyncio.Queue[tuple[Viewer, dict[str, Any]]] = asyncio.Queue()
        self._outbox: asyncio.Queue[tuple[str, ViewerMessage]] = asyncio.Queue()
        self._background = Background(Superseded)
        for loop in (self._serve_in_turn, self._deliver, self._visits.run):
            self._background.spawn(loop())

    @property
    def present(self) -> bool:
        return any(not viewer.tile for viewer in self._live_view.viewers.values())

    def receive(self, message: dict[str, Any]) -> None:
        """Handle a viewer's message. Only those about the controls are queued, so a slow page blocks nobody else."""
        kind, viewer = message["kind"], self._live_view.viewers.get(message["viewer"])
        if kind in ("watch", "tile") or (kind == "take" and not viewer):
            viewer = self._renew(viewer, message)
        if not viewer or kind in ("watch", "tile"):
            return
        if kind == "motion":
            self._live_view.note_much_motion(viewer)
            return
        if kind == "leave":
            del self._leases[viewer.id]
            self._live_view.dismiss(viewer)
        if kind == "input":
            request = _REQUEST.validate_json(message["input"])
            moves_controls = isinstance(request, View) and self._holder.is_with(viewer.id)
            if isinstance(request, DialogAnswer | Mark | Inspect | View) and not moves_controls:
                if self._side_requests < _MOST_SIDE_REQUESTS:
                    self._side_requests += 1
                    self._background.spawn(self._serve_aside(viewer, message["by"], request))
                return
            message = message | {"input": request}
        if kind != "input" or self._in_turn.qsize() < _MOST_WAITING:
            self._in_turn.put_nowait((viewer, message))

    def drop_absent(self) -> None:
        for viewer in [viewer for viewer, until in self._leases.items() if until < monotonic()]:
            self.receive({"kind": "leave", "viewer": viewer, "may_return": True})
        if self._holder.has_lapsed:
            self._in_turn.put_nowait((Viewer(), {"kind": "lapse"}))

    def hand_back_for(self, name: str) -> None:
        """Hand the controls back if this person has them."""
        self._in_turn.put_nowait((Viewer(), {"kind": "done", "by": name}))

    async def close(self) -> None:
        await self._background.close()
        self._live_view.show = lambda frame, tab, viewers: None  # it runs until the session closes it
        bus.publish(self._group, {"type": "told", "told": _CLOSED, "leaving": True})
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_STORE_SECONDS):  # the database may be away
                await self._visits.store()

    def _renew(self, viewer: Viewer | None, message: dict[str, Any]) -> Viewer:
        channel = message["viewer"]
        viewer = viewer or Viewer(channel, lambda told: self._outbox.put_nowait((channel, told)))
        viewer.seeing, viewer.tile = message.get("seeing", True), message["kind"] == "tile"
        viewer.takes_changes = message.get("changes", False)
        viewer.repeat_status()  # the last one may have been lost
        self._leases[channel] = monotonic() + LEASE_SECONDS
        self._live_view.admit(viewer)
        return viewer

    async def _serve_in_turn(self) -> None:
        while True:
            viewer, message = await self._in_turn.get()
            await self._reporting(viewer, self._handle(viewer, message))

    async def _handle(self, viewer: Viewer, message: dict[str, Any]) -> None:
        holder, takeover = self._holder, self._live_view.takeover
        match message["kind"]:
            case "take":
                await holder.take(viewer, message)
            case "resume":
                holder.resume(viewer, message)
            case "lapse" if holder.has_lapsed:
                await holder.release()
            case "done" if holder.name == message["by"]:
                await holder.release()
            case "input" if isinstance(message["input"], View):
                await self._live_view.serve(viewer, message["by"], message["input"])
            case _ if not (takeover and holder.is_with(viewer.id)):
                pass
            case "input" if takeover:
                await takeover.send(message["input"])
            case "leave" if message["may_return"]:
                holder.await_return()
            case "release" if takeover and message.get("answers", True):
                worked = bool(takeover.actions)
                await holder.release()
                await self._session.take_as_answer(worked=worked)
            case "leave" | "release":
                await holder.release()

    async def _serve_aside(self, viewer: Viewer, by: str, request: DialogAnswer | Mark | View | Inspect) -> None:
        try:
            await self._reporting(viewer, self._live_view.serve(viewer, by, request))
        finally:
            self._side_requests -= 1

    async def _reporting(self, viewer: Viewer, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except (ActionError, Error) as error:
            text = first_line(error) if isinstance(error, Error) else str(error)
            viewer.tell({"type": "error", "message": self._session.vault.sanitize(text)})
        except Superseded:
            raise
        except Exception:
            logger.exception("A viewer's request failed")
            text = "That failed inside Pilothouse. The server's log has the details."
            viewer.tell({"type": "error", "message": text})

    async def _deliver(self) -> None:
        while True:
            channel, told = await self._outbox.get()
            with contextlib.suppress(ChannelFull):
                await bus.layer().send(channel, {"type": "told", "told": map_strings(told, clean)})

    def _show(self, frame: Frame, tab: Tab, viewers: list[Viewer]) -> None:
        header = {name: getattr(frame, name) for name in ("width", "height", "scene", "sharp")}
        header |= {"url": self._session.vault.sanitize(tab.url), "tab": tab.id, "zoom": tab.zoom}
        to = {"viewers": [viewer.id for viewer in viewers], "stamp": time_ns()}  # a layer may reorder messages
        bus.publish(self._group, {"type": "frame", "header": header, "image": frame.image, "busy": frame.busy, **to})

"""The viewers of one session: frames out, and the input of whoever holds the controls in."""

import asyncio
from time import monotonic
from typing import Any

from playwright.async_api import Error
from pydantic import TypeAdapter

from agentcore.browser.screencast import Frame
from agentcore.errors import ActionError, Superseded
from agentcore.live.takeover import Input
from agentcore.session import Session
from agentcore.tasks import Background
from dashboard import bus
from dashboard.services import approvals

LEASE_SECONDS = 15
_MOST_WAITING_INPUT = 500
_INPUT: TypeAdapter[Input] = TypeAdapter(Input)


class Audience:
    def __init__(self, session_id: str, session: Session) -> None:
        self._session_id = session_id
        self._group = bus.viewers_of(session_id)
        self._session = session
        self._leases: dict[str, float] = {}
        self._holder: str | None = None
        self._streaming: asyncio.Task[None] | None = None
        self._latest: dict[str, Any] | None = None
        self._requests: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._background = Background(Superseded)
        self._background.spawn(self._serve())

    @property
    def present(self) -> bool:
        return bool(self._leases)

    def receive(self, message: dict[str, Any]) -> None:
        if message["kind"] == "watch" and message["viewer"] in self._leases:
            # Here, since the queue can stand still behind a slow address.
            self._leases[message["viewer"]] = monotonic() + LEASE_SECONDS
        if message["kind"] != "input" or self._requests.qsize() < _MOST_WAITING_INPUT:
            self._requests.put_nowait(message)

    def drop_absent(self) -> None:
        for viewer in [viewer for viewer, until in self._leases.items() if until < monotonic()]:
            self.receive({"kind": "leave", "viewer": viewer})

    async def close(self) -> None:
        await self._background.close()
        bus.publish(self._group, {"type": "status", "open": False, "holder": None, "operator": None})

    async def _serve(self) -> None:
        while True:
            message = await self._requests.get()
            try:
                await self._handle(message)
            except (ActionError, Error) as error:
                await bus.layer().send(message["viewer"], {"type": "problem", "text": str(error)})

    async def _handle(self, message: dict[str, Any]) -> None:
        viewer, session = message["viewer"], self._session
        match message["kind"]:
            case "input":
                if viewer == self._holder and session.desk.takeover:
                    await session.desk.takeover.send(_INPUT.validate_python(message["input"]))
                return
            case "watch":
                if viewer not in self._leases and self._latest and session.browser.tabs:
                    await bus.layer().send(viewer, self._latest)  # a still page sends no further frame
                self._leases[viewer] = monotonic() + LEASE_SECONDS
                self._streaming = self._streaming or self._background.spawn(session.desk.stream(self._show))
            case "take" if self._holder not in (None, viewer):
                raise ActionError(f"{session.controls.operator} has the controls.")
            case "take" if self._holder is None:
                await bus.db(approvals.deny_all, self._session_id, message["by"], "They took the controls.")
                await session.desk.hand_to(message["by"])
                self._holder = viewer
            case "release" | "leave" as kind:
                if viewer == self._holder:
                    self._holder = None
                    await session.desk.hand_back()
                if kind == "leave":
                    self._leave(viewer)
        status = {"open": bool(session.browser.tabs), "holder": self._holder, "operator": session.controls.operator}
        bus.publish(self._group, {"type": "status", **status})

    def _leave(self, viewer: str) -> None:
        self._leases.pop(viewer, None)
        if self._streaming and not self._leases:
            self._streaming.cancel()
            self._streaming = self._latest = None

    def _show(self, frame: Frame) -> None:
        header = {"width": frame.width, "height": frame.height, "url": self._session.watch.safe(frame.url)}
        self._latest = {"type": "frame", "header": header, "image": frame.image}
        bus.publish(self._group, self._latest)

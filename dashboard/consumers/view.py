"""`/ws/sessions/{id}/view`: the live picture, and the controls. A viewer gets the newest frame and never a queue."""

import asyncio
import contextlib
import json
from collections import deque
from time import monotonic
from typing import Any

from pydantic import TypeAdapter

from agentcore.live.encoder import Encoder
from agentcore.live.requests import AnyRequest
from dashboard import bus
from dashboard.consumers.base import SignedInConsumer
from dashboard.lib import outages
from dashboard.lib.errors import Refused
from dashboard.services import permissions
from dashboard.services.sessions import lifecycle

_RENEW_SECONDS = 3
_STALLED_SECONDS = 5
_MOTION_SECONDS = 0.3
_MOST_UNREAD_CHARACTERS = 1_000_000
_MOST_EARLY = 200
_CLEAN_CLOSES = (1000, 1005)
_REQUEST: TypeAdapter[AnyRequest] = TypeAdapter(AnyRequest)


class ViewConsumer(SignedInConsumer):
    session_id = ""

    async def opened(self, query: dict[str, str]) -> None:
        self.session_id = (await bus.db(lifecycle.usable_session, self.scope["url_route"]["kwargs"]["session_id"])).pk
        self._tile, self._client = "tile" in query, query.get("client", "")[:64]
        self._visible = self._seeing = query.get("visible") != "false"
        self._sent = self._acknowledged = self._unread = self._stamp = 0
        self._sent_at = self._told_of_motion = 0.0
        self._newest: dict[str, Any] | None = None
        self._status: dict[str, Any] = {}
        self._holding = self._answered = False
        self._early: deque[tuple[str, dict[str, object]]] | None = deque(maxlen=_MOST_EARLY)
        self._encoder = Encoder() if query.get("format") == "changes" and not self._tile else None
        self._encoding = False
        await self.accept()
        if query.get("format", "whole") not in ("whole", "changes"):
            await self.report('The format is "whole" or "changes". Frames are sent whole.')
        await self._watch()
        self.background.spawn(self._keep_watching())
        if not self._tile:
            with contextlib.suppress(Refused):
                await self._ask_for_controls("resume")

    async def disconnect(self, code: int) -> None:
        await super().disconnect(code)
        if self.session_id:
            may_return = not self.revoked and (bool(self._client) or code not in _CLEAN_CLOSES)
            self._tell("leave", may_return=may_return)
            await bus.layer().group_discard(bus.viewers_of(self.session_id), self.channel_name)

    async def handle(self, message: dict[str, Any]) -> None:
        match message.get("type"):
            case "ack":
                if self._encoder and message.get("lost"):
                    self._encoder.forget()
                await self._acknowledge(message.get("seq"))
            case "visible":
                self._visible = bool(message.get("visible"))
                await self._watch()
            case _ if self._tile:
                raise Refused(400, "A tile can only watch.")
            case "control" if message.get("take"):
                await self._ask_for_controls("take")
            case "control":
                self._tell_or_queue("release", answers=message.get("answers") is not False)
            case _:
                await self._pass_on(_REQUEST.validate_python(message))

    async def frame(self, message: dict[str, Any]) -> None:
        if self.channel_name in message["viewers"] and message["stamp"] > self._stamp:
            self._newest, self._stamp = message, message["stamp"]
            if self._encoder:
                self._encoder.note(message["header"], message["image"], self._stamp / 1e9)
            await self._send_newest()

    async def told(self, message: dict[str, Any]) -> None:
        told, early = message["told"], self._early
        self._answered = not message.get("leaving")
        self._early = deque(maxlen=_MOST_EARLY) if message.get("leaving") else None
        for kind, details in early or ():
            self._tell_or_queue(kind, **details)
        if told["type"] == "status":
            if told == self._status:
                return
            self._status, self._holding = told, told["mine"]
        elif told["type"] == "error":
            self._tell("refused")
        if self._unread < _MOST_UNREAD_CHARACTERS or not self._is_stalled():
            self._unread += len(text := json.dumps(told))
            await self.send(text)
        else:
            self._status = {}  # dropped, so the next status must not count as a repeat

    async def _ask_for_controls(self, kind: str) -> None:
        await bus.db(permissions.check_take, self.session_id, self.who)
        self._tell(kind, by=self.who.name, key=self.who.key, client=self._client, admin=self.who.is_admin)

    async def _pass_on(self, request: AnyRequest) -> None:
        if request.needs == "run":
            self.who.require("run")
        elif request.needs == "approve":
            await bus.db(permissions.check_take, self.session_id, self.who)
        needs_files = request.type == "go" or (request.type == "answer" and bool(request.paths))
        self._tell_or_queue("input", input=request.model_dump_json(), by=self.who.name, needs_files=needs_files)

    def _tell_or_queue(self, kind: str, **details: object) -> None:
        """Send a message to the worker, or queue it until a worker has the session."""
        if self._early is None:
            self._tell(kind, **details)
        else:
            self._early.append((kind, details))

    async def _acknowledge(self, seq: object) -> None:
        if seq == self._sent and not self._encoding:
            self._acknowledged, self._unread = self._sent, 0
            await self._send_newest()
            if self._visible and not self._seeing:
                await self._watch()

    def _is_stalled(self) -> bool:
        return self._acknowledged != self._sent and monotonic() - self._sent_at > _STALLED_SECONDS

    async def _send_newest(self) -> None:
        """Send the newest frame once the last one is acknowledged. Daphne has no back-pressure of its own."""
        if self._newest and self._acknowledged == self._sent:
            frame, self._newest = self._newest, None
            self._sent, self._sent_at = self._sent + 1, monotonic()
            if self._encoder:
                self._encoding = True
                self.background.spawn(self._send_changes(self._encoder, frame))  # input must not wait for it
            else:
                await self._send_frame(frame["header"], frame["image"])

    async def _send_changes(self, encoder: Encoder, frame: dict[str, Any]) -> None:
        header, image = await encoder.encode(frame["header"], frame["image"], busy=frame.get("busy", False))
        self._encoding = False
        await self._send_frame(header, image)
        if encoder.much_moves and monotonic() - self._told_of_motion > _MOTION_SECONDS:
            self._told_of_motion = monotonic()
            self._tell("motion")

    async def _send_frame(self, header: dict[str, Any], image: bytes) -> None:
        text = json.dumps({"seq": self._sent, **header}, separators=(",", ":")).encode()
        await self.send(bytes_data=len(text).to_bytes(4, "big") + text + image)

    async def _watch(self) -> None:
        await bus.layer().group_add(bus.viewers_of(self.session_id), self.channel_name)
        self._seeing = self._visible and not self._is_stalled()
        if not self._seeing:
            self._newest = None
        kind = "tile" if self._tile else "watch"
        self._tell(kind, seeing=self._seeing, answered=self._answered, changes=self._encoder is not None)
        self._answered = False

    async def _keep_watching(self) -> None:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            await self._watch()
            if self._holding:
                await self._release_if_forbidden()

    async def _release_if_forbidden(self) -> None:
        """Hand the controls back if the session's profile was unshared or limited while the viewer held them."""
        try:
            with outages.left_to_upkeep():
                await bus.db(permissions.check_take, self.session_id, self.who)
        except Refused as refusal:
            self._tell("release", answers=False)
            await self.report(str(refusal))

    def _tell(self, kind: str, **details: object) -> None:
        message = {"type": "view", "subject": self.session_id, "kind": kind, "viewer": self.channel_name}
        bus.tell_worker(message | details)

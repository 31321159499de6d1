"""The load benchmark's sessions, with their model, their site, their viewers and their operators."""

import asyncio
import json
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.support.pilot import act

OPERATOR_SECONDS = 1  # by then the session has lost its turn, and the click meets the work of others
PAGE = (Path(__file__).parent / "pages/notes.html").read_text()


def plan(url: str, steps: int) -> list[dict[str, str]]:
    """Of every five steps, one sends a write."""
    actions = [{"tool": "navigate", "url": url}]
    while len(actions) < steps:
        for _ in range(2):
            actions += [{"tool": "type_text", "ref": "Note", "text": f"Note number {len(actions)}"}]
            actions += [{"tool": "click", "ref": "Keep"}]
        actions += [{"tool": "click", "ref": "Next"}]
    return [*actions[: steps - 1], {"tool": "done", "output": "Done."}]


@dataclass
class Viewer:
    """What an open session page does: it takes every event as HTML, and acknowledges every frame."""

    session_id: str
    seqs: list[int] = field(default_factory=list)
    frames: int = 0


class Crowd:
    def __init__(self, servers: list[Any], model: Any, site: Any, steps: int, model_seconds: float = 1) -> None:
        self.url = f"{site.url}/notes.html"
        self.to_card: list[float] = []
        self.to_release: list[float] = []
        self.viewers: list[Viewer] = []
        self.errors: list[str] = []
        self.lost_events = 0
        self._servers, self._model, self._site = servers, model, site
        self._model_seconds = model_seconds
        self._plan = plan(self.url, steps)
        self._steps_taken: Counter[str] = Counter()
        self._clicked: dict[str, float] = {}
        self._watching: list[asyncio.Task[None]] = []
        self._deciding: list[asyncio.Task[None]] = []
        self._session_ids: list[str] = []
        site.pages |= {"/notes.html": PAGE, "/batches": self._write_arrived}

    def _answer(self, prompt: str) -> str:
        time.sleep(self._model_seconds)
        job = re.findall(r"Job \w+", prompt)[0]
        self._steps_taken[job] += 1
        return str(act(**self._plan[min(self._steps_taken[job], len(self._plan)) - 1])(prompt))

    def _write_arrived(self, request: Any) -> str:
        if (clicked := self._clicked.pop(request.path, None)) is None:
            self.errors.append(f"{request.path} arrived without an approval, or twice")
        else:
            self.to_release.append((time.time() - clicked) * 1000)
        return "ok"

    def _server(self, number: int) -> Any:
        return self._servers[number % len(self._servers)]

    async def run(self, sessions: int, viewers: int) -> None:
        """Returns when all tasks are done. Their browsers and live views stay open."""
        self._model.play(*[self._answer] * (2 * sessions * len(self._plan)))
        ids = self._session_ids = [(await self._server(n).sandbox(policy="strict")).id for n in range(sessions)]
        self.viewers = [Viewer(ids[n % sessions]) for n in range(viewers)]
        self._watching = [asyncio.create_task(self._watch(n, each)) for n, each in enumerate(self.viewers)]
        reading = [self._read(n, each, decides=n < sessions) for n, each in enumerate(self.viewers)]
        starts = [
            self._server(n).chat("timeout", session_id=each, message=f"Job {each} at {self.url}", timeout_seconds=0.01)
            for n, each in enumerate(ids)
        ]
        await asyncio.gather(*reading, *starts)
        await asyncio.gather(*self._deciding)

    async def _watch(self, number: int, viewer: Viewer) -> None:
        async with self._server(number).socket(f"/ws/sessions/{viewer.session_id}/view") as socket:
            async for message in socket:
                if isinstance(message, bytes):
                    header = json.loads(message[4 : 4 + int.from_bytes(message[:4], "big")])
                    await socket.send(json.dumps({"type": "ack", "seq": header["seq"]}))
                    viewer.frames += 1

    async def _read(self, number: int, viewer: Viewer, *, decides: bool) -> None:
        async with self._server(number + 1).socket(f"/ws/agent?session_id={viewer.session_id}&html=1") as socket:
            async for message in socket:
                viewer.seqs.append((event := json.loads(message))["seq"])
                if event["type"] == "approval" and event["status"] == "pending":
                    path = event["request"]["url"].removeprefix(self._site.url)
                    self.to_card.append(time.time() * 1000 - int(re.findall(r"at=(\w+)", path)[0], 36))
                    if decides:
                        self._deciding.append(asyncio.create_task(self._approve(number, event["approval_id"], path)))
                elif event["type"] == "state" and event["state"] not in ("queued", "running"):
                    return

    async def _approve(self, number: int, approval_id: str, path: str) -> None:
        await asyncio.sleep(OPERATOR_SECONDS)
        self._clicked[path] = time.time()
        await self._server(number).decide(approval_id, "approve")

    async def check_and_leave(self) -> None:
        for viewer, watching in zip(self.viewers, self._watching, strict=True):
            if watching.done() or not viewer.frames:
                self.errors.append(f"A viewer of {viewer.session_id} lost its live view")
            watching.cancel()
        await asyncio.gather(*self._watching, return_exceptions=True)
        writes = len(self._session_ids) * sum(action.get("ref") == "Next" for action in self._plan)
        if len(self.to_release) != writes:
            self.errors.append(f"{len(self.to_release)} of {writes} writes arrived")
        for session_id in self._session_ids:
            trace = await self._server(0).trace(session_id)
            if (trace["state"], len(trace["steps"])) != ("completed", len(self._plan)):
                self.errors.append(f"{session_id} is {trace['state']} after {len(trace['steps'])} steps")
            self.errors += [step["result"] for step in trace["steps"] if step["exit_code"]]
            last = max(event["seq"] for event in trace["events"] if event["type"] == "state")
            for seqs in (viewer.seqs for viewer in self.viewers if viewer.session_id == session_id):
                self.lost_events += len(set(range(1, last + 1)) - set(seqs))
                if seqs != sorted(set(seqs)):
                    self.errors.append(f"A viewer of {session_id} got events twice or out of order")
            await self._server(0).call("DELETE", f"/v1/sandboxes/{session_id}")

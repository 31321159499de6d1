"""The live view beside agent-browser's. Usage: python -m benchmarks.live [TOOL...]"""

import base64
import contextlib
import io
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Protocol

from PIL import Image
from websockets.sync.client import ClientConnection, connect

from benchmarks.sites import serve
from benchmarks.tools import AgentBrowser, Pilothouse

CLICKS = 40
MOVING_SECONDS = 6
STALLED_SECONDS = 20


class View(Protocol):
    socket: ClientConnection

    def frame(self, timeout: float) -> bytes: ...

    def click(self) -> None: ...


class OurView:
    def __init__(self, tool: Pilothouse) -> None:
        self.socket = tool.watch()
        self.socket.send(json.dumps({"type": "control", "take": True}))

    def frame(self, timeout: float) -> bytes:
        while isinstance(message := self.socket.recv(timeout), str):
            pass
        end = 4 + int.from_bytes(message[:4], "big")
        self.socket.send(json.dumps({"type": "ack", "seq": json.loads(message[4:end])["seq"]}))
        return message[end:]

    def click(self) -> None:
        for event in ("down", "up"):
            self.socket.send(json.dumps({"type": "mouse", "event": event, "x": 99, "y": 99}))


class TheirView:
    def __init__(self, tool: AgentBrowser) -> None:
        self.socket = connect(re.findall(r"ws://\S+", tool.run("stream status")[1])[0], max_size=None).__enter__()

    def frame(self, timeout: float) -> bytes:
        while (message := json.loads(self.socket.recv(timeout)))["type"] != "frame":
            pass
        return base64.b64decode(message["data"])

    def click(self) -> None:
        for event in ("mousePressed", "mouseReleased"):
            press = {"eventType": event, "x": 99, "y": 99, "button": "left", "clickCount": 1}
            self.socket.send(json.dumps({"type": "input_mouse", **press}))


def sizes_during(view: View, seconds: float) -> list[int]:
    sizes, end = [], time.monotonic() + seconds
    with contextlib.suppress(TimeoutError):
        while (left := end - time.monotonic()) > 0:
            sizes.append(len(view.frame(left)))
    return sizes


def click_to_picture(view: View, *, dark: bool) -> float:
    sizes_during(view, 0.15)
    started = time.perf_counter()
    view.click()
    while True:
        frame, arrived = view.frame(5), time.perf_counter()
        if (Image.open(io.BytesIO(frame)).convert("L").tobytes()[0] < 128) == dark:
            return (arrived - started) * 1000


def measure(tool: Pilothouse | AgentBrowser, pages: str) -> dict[str, float]:
    def watch(page: str) -> View:
        tool.run(f"open {pages}/{page}")
        view = OurView(tool) if isinstance(tool, Pilothouse) else TheirView(tool)
        sizes_during(view, 1)
        return view

    with (view := watch("flip.html")).socket:
        delays = [click_to_picture(view, dark=turn % 2 == 0) for turn in range(CLICKS)]
    with (view := watch("moving.html")).socket:
        sizes = sizes_during(view, MOVING_SECONDS)
        figures = {
            "Click to picture, ms": median(delays),
            "Frames a second": len(sizes) / MOVING_SECONDS,
            "A moving frame, KB": median(sizes) / 1024,
        }
        return figures | (beside_a_stalled_viewer(tool, view) if isinstance(tool, Pilothouse) else {})


def beside_a_stalled_viewer(tool: Pilothouse, view: View) -> dict[str, float]:
    def resident_mb() -> float:
        return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{tool.process.pid}/status").read_text())[0]) / 1024

    with tool.watch():
        before, sizes = resident_mb(), sizes_during(view, STALLED_SECONDS)
        return {
            "Frames a second beside a stalled viewer": len(sizes) / STALLED_SECONDS,
            f"The server's growth in those {STALLED_SECONDS} s, MB": resident_mb() - before,
        }


TOOLS: dict[str, Callable[[], Pilothouse | AgentBrowser]] = {"pilothouse": Pilothouse, "agent-browser": AgentBrowser}


def main(names: list[str]) -> None:
    pages, results = serve(Path(__file__).with_name("pages")), []
    for name in names:
        with contextlib.closing(TOOLS[name]()) as tool:
            results.append(measure(tool, pages))
    print(f"| | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for row in results[0]:
        print(f"| {row} | {' | '.join(f'{result[row]:.0f}' if row in result else '' for result in results)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(TOOLS))

"""The live view beside agent-browser's. Usage: python -m benchmarks.live [COLUMN...]"""

import base64
import contextlib
import json
import re
import sys
import time
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple, Protocol

from PIL import Image, ImageChops, ImageStat
from websockets.sync.client import ClientConnection, connect

from benchmarks.resident_memory import resident_mb
from benchmarks.sites import serve
from benchmarks.tools import AgentBrowser, Pilothouse
from tests.support.changes import redraw, split

CLICKS = 40
MOVING_SECONDS = 6
STOPS = 3
QUIET_SECONDS = 1.5
STALLED_SECONDS = 20
COLUMNS = {"dashboard": "changes", "default": "whole", "agent-browser": None}  # with the format that each asks for
PAGES = {
    "Scrolling text": "moving.html",
    "A pane under a sticky header": "pane.html",
    "A table, sideways": "sideways.html",
    "A video in still text": "video.html",
    "A video in the whole window": "video.html?full",
}


class Frame(NamedTuple):
    header: dict[str, Any]
    image: bytes
    size: int


class View(Protocol):
    socket: ClientConnection

    def frame(self, timeout: float) -> Frame: ...

    def click(self) -> None: ...


class OurView:
    """Keeps the frames since the last whole one, so that drawing them takes no time from the measurement."""

    def __init__(self, tool: Pilothouse, frames: str) -> None:
        self.socket = tool.watch(frames)
        self.socket.send(json.dumps({"type": "control", "take": True}))
        self.since_whole: list[Frame] = []

    def frame(self, timeout: float) -> Frame:
        while isinstance(message := self.socket.recv(timeout), str):
            pass
        header, image = split(message)
        frame = Frame(header, image, len(message))
        self.socket.send(json.dumps({"type": "ack", "seq": frame.header["seq"]}))
        if "changes" not in frame.header:
            self.since_whole = []
        self.since_whole.append(frame)
        return frame

    def click(self) -> None:
        for event in ("down", "up"):
            self.socket.send(json.dumps({"type": "mouse", "event": event, "x": 99, "y": 99}))


class TheirView:
    """A frame's size is that of its JPEG, although it travels as base64. One that was overtaken does not count."""

    def __init__(self, tool: AgentBrowser) -> None:
        self.socket = connect(re.findall(r"ws://\S+", tool.run("stream status")[1])[0], max_size=None).__enter__()
        self._drawn_at = 0

    def frame(self, timeout: float) -> Frame:
        while True:
            message = json.loads(self.socket.recv(timeout))
            if message["type"] == "frame" and message["metadata"]["timestamp"] >= self._drawn_at:
                self._drawn_at = message["metadata"]["timestamp"]
                return Frame({}, image := base64.b64decode(message["data"]), len(image))

    def click(self) -> None:
        for event in ("mousePressed", "mouseReleased"):
            press = {"eventType": event, "x": 99, "y": 99, "button": "left", "clickCount": 1}
            self.socket.send(json.dumps({"type": "input_mouse", **press}))


def sizes_during(view: View, seconds: float) -> list[int]:
    sizes, end = [], time.monotonic() + seconds
    with contextlib.suppress(TimeoutError):
        while (left := end - time.monotonic()) > 0:
            sizes.append(view.frame(left).size)
    return sizes


def picture_after(frames: list[Frame]) -> Image.Image:
    picture: Image.Image = redraw(None, frames[0].header, frames[0].image)
    for frame in frames[1:]:
        picture = redraw(picture, frame.header, frame.image)
    return picture


def click_to_picture(view: View, *, dark: bool) -> float:
    sizes_during(view, 0.15)
    started = time.perf_counter()
    view.click()
    while True:
        frame, arrived = view.frame(5), time.perf_counter()
        picture = picture_after(view.since_whole if isinstance(view, OurView) else [frame])
        if (picture.convert("L").tobytes()[0] < 128) == dark:
            return (arrived - started) * 1000


def error_in_motion(view: OurView) -> float:
    """Pause the page, and compare its last moving picture with the lossless one that follows."""
    sizes_during(view, 0.7)
    view.click()
    pictures = [view.since_whole]
    while True:  # on a slow machine a lossless picture can also come before the pause
        try:
            view.frame(QUIET_SECONDS)
        except TimeoutError:
            if view.since_whole[-1].header["sharp"]:
                break
        if view.since_whole is not pictures[-1]:
            pictures.append(view.since_whole)
    moving, lossless = map(picture_after, pictures[-2:])
    if len(pictures) > 2 and len(pictures[-2]) == 1:  # at rest, a reduced picture is sent once more at full size
        moving = min(moving, picture_after(pictures[-3]), key=lambda each: each.width)
    errors = ImageChops.difference(moving.resize(lossless.size, Image.Resampling.BILINEAR), lossless)
    view.click()
    return mean(ImageStat.Stat(errors).rms)


def measure(tool: Pilothouse | AgentBrowser, frames: str, pages: str) -> dict[str, float]:
    def watch(page: str) -> View:
        tool.run(f"open {pages}/{page}")
        view = OurView(tool, frames) if isinstance(tool, Pilothouse) else TheirView(tool)
        sizes_during(view, 1)
        return view

    with (view := watch("flip.html")).socket:
        figures = {"Click to picture, ms": median(click_to_picture(view, dark=turn % 2 == 0) for turn in range(CLICKS))}
    for kind, page in PAGES.items():
        with (view := watch(page)).socket:
            sizes = sizes_during(view, MOVING_SECONDS)
            figures[f"{kind}: frames a second"] = len(sizes) / MOVING_SECONDS
            figures[f"{kind}: a frame, KB"] = mean(sizes) / 1024
            if isinstance(view, OurView):
                figures[f"{kind}: error, levels of 255"] = max(error_in_motion(view) for _ in range(STOPS))
    if isinstance(tool, Pilothouse):
        with (view := watch("moving.html")).socket, tool.watch(frames):
            figures |= beside_a_stalled_viewer(tool, view)
    return figures


def beside_a_stalled_viewer(tool: Pilothouse, view: View) -> dict[str, float]:
    before, sizes = resident_mb(tool.process.pid), sizes_during(view, STALLED_SECONDS)
    return {
        "Frames a second beside a stalled viewer": len(sizes) / STALLED_SECONDS,
        f"The server's growth in those {STALLED_SECONDS} s, MB": resident_mb(tool.process.pid) - before,
    }


def main(names: list[str]) -> None:
    pages, results = serve(Path(__file__).with_name("pages")), []
    for name in names:
        with contextlib.closing(Pilothouse() if COLUMNS[name] else AgentBrowser()) as tool:
            results.append(measure(tool, COLUMNS[name] or "", pages))
    print(f"| | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for row in results[0]:
        print(f"| {row} | {' | '.join(f'{result[row]:.0f}' if row in result else '' for result in results)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(COLUMNS))

"""Videos of a tab."""

import asyncio
import base64
import contextlib
from pathlib import Path
from typing import Any

from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs

# A still page sends no frames, so the last one is drawn again and again.
_RECORDER = """([width, height]) => {
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const pen = canvas.getContext("2d");
    const recorder = new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm;codecs=vp8" });
    const video = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
    const repeat = () => pen.drawImage(canvas, 0, 0);
    const repeating = setInterval(repeat, 100);
    window.show = async (url) => pen.drawImage(await createImageBitmap(await (await fetch(url)).blob()), 0, 0);
    window.finish = async () => {
        recorder.stop();
        clearInterval(repeating);
        const reader = new FileReader();
        reader.readAsDataURL(await video);
        return new Promise((resolve) => (reader.onload = () => resolve(reader.result)));
    };
    recorder.start();
    repeat();
    return new Promise((resolve) => (recorder.onstart = () => resolve()));
}"""


class Recording:
    """Playwright writes MP4 by itself. For WebM it needs a download, so there the browser does the encoding."""

    def __init__(self, tab: Tab, file: Path) -> None:
        self.tab = tab
        self.file = file
        self._cleanup = contextlib.AsyncExitStack()
        self._studio: Any = None
        self._drawing: asyncio.Task[None] | None = None

    async def start(self, tabs: Tabs) -> None:
        page, size = self.tab.page, self.tab.page.viewport_size
        if self.file.suffix.lower() == ".mp4" or not size:
            await page.screencast.start(path=self.file, size=size)
            return
        async with contextlib.AsyncExitStack() as cleanup:
            self._studio = await cleanup.enter_async_context(tabs.scratch_page())
            await self._studio.evaluate(_RECORDER, [size["width"], size["height"]])
            await page.screencast.start(on_frame=self._draw, size=size)
            self._cleanup = cleanup.pop_all()

    async def stop(self) -> None:
        async with self._cleanup:
            if not (self._studio and self.tab.page.is_closed()):
                await self.tab.page.screencast.stop()
            if self._studio:
                self.file.write_bytes(base64.b64decode((await self._studio.evaluate("finish()")).rpartition(",")[2]))

    def _draw(self, frame: Any) -> None:
        if not self._drawing or self._drawing.done():
            url = f"data:image/jpeg;base64,{base64.b64encode(frame['data']).decode()}"
            self._drawing = self.tab.in_background(self._studio.evaluate("(url) => show(url)", url))

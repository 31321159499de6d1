"""Records a tab as a video."""

import asyncio
import base64
import contextlib
from pathlib import Path
from typing import Any

from agentcore.browser.capture.pictures import capture
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError
from agentcore.llm.model import data_url

_QUALITY = 80
# A still page sends no frames, so the last one is drawn again and again.
_RECORDER = """async ([width, height, first]) => {
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const pen = canvas.getContext("2d");
    const recorder = new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm;codecs=vp8" });
    const parts = [];
    recorder.ondataavailable = ({ data }) => parts.push(data);
    const pause = () => new Promise((resolve) => setTimeout(resolve, 50));
    const repeat = () => pen.drawImage(canvas, 0, 0);
    const repeating = setInterval(repeat, 100);
    window.show = async (url) => pen.drawImage(await createImageBitmap(await (await fetch(url)).blob()), 0, 0);
    window.finish = async () => {
        // Stopping drops the frames that the encoder has yet to take, and the last one is the result.
        const [enough, deadline] = [parts.length + 3, performance.now() + 5000];
        while (parts.length < enough && performance.now() < deadline) await pause();
        await new Promise((resolve) => ((recorder.onstop = resolve), recorder.stop()));
        clearInterval(repeating);
        const reader = new FileReader();
        reader.readAsDataURL(new Blob(parts));
        return new Promise((resolve) => (reader.onload = () => resolve(reader.result)));
    };
    await show(first);
    recorder.start(100);
    repeat();
    return new Promise((resolve) => (recorder.onstart = () => resolve()));
}"""


class Recording:
    """One video. Playwright writes MP4. WebM would need an extra download, so a scratch page encodes that."""

    def __init__(self, tab: Tab, file: Path) -> None:
        self.tab = tab
        self.file = file
        self._cleanup = contextlib.AsyncExitStack()
        self._encoder: Any = None
        self._newest = b""
        self._drawing: asyncio.Task[None] | None = None

    async def start(self, tabs: Tabs) -> None:
        page, size = self.tab.page, self.tab.page.viewport_size
        if self.file.suffix.lower() == ".mp4" or not size:
            await page.screencast.start(path=self.file, size=size)
            return
        first = data_url(await capture(self.tab, quality=_QUALITY))
        async with contextlib.AsyncExitStack() as cleanup:
            self._encoder = await cleanup.enter_async_context(tabs.scratch_page())
            await self._encoder.evaluate(_RECORDER, [size["width"], size["height"], first])
            await page.screencast.start(on_frame=self._draw, size=size)
            self._cleanup = cleanup.pop_all()

    async def stop(self) -> None:
        async with self._cleanup:
            if not (self._encoder and self.tab.page.is_closed()):
                await self.tab.page.screencast.stop()
            if self._encoder:
                with contextlib.suppress(ActionError):  # a screencast lags, and would miss the last action's effect
                    self._draw({"data": await capture(self.tab, quality=_QUALITY)})
                if self._drawing:
                    await asyncio.wait([self._drawing])
                video = await self._encoder.evaluate("finish()")
                self.file.write_bytes(base64.b64decode(video.rpartition(",")[2]))

    def _draw(self, frame: Any) -> None:
        self._newest = frame["data"]
        if not self._drawing or self._drawing.done():
            self._drawing = self.tab.in_background(self._draw_newest())

    async def _draw_newest(self) -> None:
        while frame := self._newest:
            self._newest = b""
            await self._encoder.evaluate("(url) => show(url)", data_url(frame))

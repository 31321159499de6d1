"""Screenshots, PDFs and videos, written to the workspace."""

from agentcore.actions.context import Stage
from agentcore.actions.registry import Action
from agentcore.browser.capture.pictures import capture, mark
from agentcore.browser.capture.recording import Recording
from agentcore.browser.reading.facts import Box
from agentcore.errors import ActionError, Blocked


class Screenshot(Action, tool="screenshot", effect="read"):
    """See the viewport, or with `full` the whole page. The picture is also saved, as `path` if one is given."""

    path: str | None = None
    full: bool = False

    async def run(self, stage: Stage) -> str:
        tab, workspace = stage.tab, stage.workspace
        file = workspace.writable(self.path) if self.path else None
        jpeg = file.suffix.lower() in (".jpg", ".jpeg") if file else stage.caller.source == "agent"
        cover = await stage.watch.secret_boxes(tab)
        if cover and self.full:
            view = (await tab.send("Page.getLayoutMetrics", {}))["cssLayoutViewport"]
            cover = [
                Box(**box.model_dump() | {"x": box.x + view["pageX"], "y": box.y + view["pageY"]}) for box in cover
            ]
        quality = stage.watch.config.screenshot_quality if jpeg else None
        picture = await mark(await capture(tab, quality=quality, whole_page=self.full), cover=cover)
        file = file or workspace.reserve("screenshots", f"screenshot.{'jpg' if jpeg else 'png'}")
        file.write_bytes(picture)
        if stage.caller.source == "agent":
            stage.pictures_for_model.append(picture)
        return f"Saved a screenshot to {workspace.spell(file)}"


async def _refuse_if_secret_shows(stage: Stage) -> None:
    if await stage.watch.secret_boxes(stage.tab):
        raise Blocked("The page shows a secret, which only a screenshot can cover.")


class SavePdf(Action, tool="pdf", effect="read", for_model=False):
    path: str

    async def run(self, stage: Stage) -> str:
        stage.workspace.writable(self.path)
        await _refuse_if_secret_shows(stage)
        content = await stage.tab.guard(stage.tab.page.pdf(print_background=True), stage.navigation_seconds)
        return f"Saved the page to {stage.workspace.write(self.path, content)}"


class StartRecording(Action, tool="start_recording", effect="read", for_model=False):
    path: str

    async def run(self, stage: Stage) -> str:
        tab, file = stage.tab, stage.workspace.writable(self.path)
        if stage.recording and not stage.recording.tab.page.is_closed():
            raise ActionError("A video is being recorded already. Stop it first.")
        if file.suffix.lower() not in (".mp4", ".webm"):
            raise ActionError("A video's name must end in .mp4 or .webm.")
        await _refuse_if_secret_shows(stage)
        await tab.guard((recording := Recording(tab, file)).start(stage.tabs))
        stage.recording = recording
        return f"Recording this tab to {stage.workspace.spell(file)}"


class StopRecording(Action, tool="stop_recording", effect="read", for_model=False):
    async def run(self, stage: Stage) -> str:
        if not stage.recording:
            raise ActionError("No video is being recorded.")
        recording, stage.recording = stage.recording, None
        await stage.tab.guard(recording.stop(), stage.navigation_seconds)
        return f"Saved the video to {stage.workspace.spell(recording.file)}"

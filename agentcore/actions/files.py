"""Screenshots, PDFs and videos, written to the workspace."""

from typing import ClassVar

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action
from agentcore.browser.capture.recording import Recording
from agentcore.errors import ActionError, Blocked


class Screenshot(Action, tool="screenshot", effect="read", in_skills="acts"):
    """See the viewport, or with `full` the whole page. The picture is also saved, as `path` if one is given."""

    writes_file: ClassVar[bool] = True
    path: str | None = None
    full: bool = False

    async def run(self, context: ActionContext) -> str:
        tab, workspace = context.tab, context.workspace
        file = workspace.writable(self.path) if self.path else None
        jpeg = file.suffix.lower() in (".jpg", ".jpeg") if file else context.caller.source == "agent"
        quality = context.config.screenshot_quality if jpeg else None
        picture = await context.state.screenshots.capture(tab, quality, whole_page=self.full)
        file = file or workspace.reserve("screenshots", f"screenshot.{'jpg' if jpeg else 'png'}")
        file.write_bytes(picture)
        if context.caller.source == "agent":
            context.pictures_for_model.append(picture)
        return f"Saved a screenshot to {workspace.spell(file)}"


async def _refuse_if_secret_shows(context: ActionContext) -> None:
    if await context.state.screenshots.covers.hide_any(context.tab):
        raise Blocked("The page shows a secret, which only a screenshot can cover.")


class SavePdf(Action, tool="pdf", effect="read", for_model=False, in_skills="acts"):
    path: str

    async def run(self, context: ActionContext) -> str:
        context.workspace.writable(self.path)
        await _refuse_if_secret_shows(context)
        content = await context.tab.guard(context.tab.page.pdf(print_background=True), context.navigation_seconds)
        return f"Saved the page to {context.workspace.write(self.path, content)}"


class StartRecording(Action, tool="start_recording", effect="read", for_model=False):
    path: str

    async def run(self, context: ActionContext) -> str:
        tab, file = context.tab, context.workspace.writable(self.path)
        if context.recording and not context.recording.tab.page.is_closed():
            raise ActionError("A video is being recorded already. Stop it first.")
        if file.suffix.lower() not in (".mp4", ".webm"):
            raise ActionError("A video's name must end in .mp4 or .webm.")
        await _refuse_if_secret_shows(context)
        await tab.guard((recording := Recording(tab, file)).start(context.tabs))
        context.recording = recording
        return f"Recording this tab to {context.workspace.spell(file)}"


class StopRecording(Action, tool="stop_recording", effect="read", for_model=False):
    async def run(self, context: ActionContext) -> str:
        if not context.recording:
            raise ActionError("No video is being recorded.")
        recording, context.recording = context.recording, None
        await context.tab.guard(recording.stop(), context.navigation_seconds)
        return f"Saved the video to {context.workspace.spell(recording.file)}"

"""The action that gives workspace files to a page."""

from typing import ClassVar

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input.uploads import Upload
from agentcore.security.gate.intent import Intent


class FileUpload(Action, tool="file_upload", in_skills="enters"):
    """Give workspace files to a file field, a drop zone, or a button that opens a file chooser."""

    parameters: ClassVar = ("paths",)
    ref: Ref
    paths: list[str] = Field(min_length=1)

    async def plan(self, context: ActionContext) -> Plan:
        files = [context.workspace.existing(path) for path in self.paths]
        element = await (await context.find(self.ref)).field("file")
        facts, names = await element.facts(), ", ".join(file.name for file in files)
        upload = Upload(element, facts, files)

        async def run() -> str:
            for file, path in zip(files, self.paths, strict=True):
                context.gate.entries.note_upload(file, path)
            return await upload.give()

        intent = Intent("enter" if facts.type == "file" else "activate", facts)
        return Plan(f"Upload {names} to {facts}", intent, run, element.world, verify=upload.verify)

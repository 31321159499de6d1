"""Actions that read files, summarise the session and diagnose a page. Every answer is bounded in size."""

import asyncio
import re
from collections import Counter

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.navigation import list_tabs
from agentcore.actions.registry import Action
from agentcore.browser.reading.snapshot import View, take_snapshot
from agentcore.documents import read_part
from agentcore.text import shorten

_MOST_LINES = 15
_MOST_HEADINGS = 40


def _section(context: ActionContext, title: str, lines: list[str]) -> str:
    return "\n".join([f"{title}:", *(shorten(context.vault.sanitize(line), 200) for line in lines or ["none"])])


class ReadFile(Action, tool="read_file", effect="read"):
    """Read a PDF, XLSX, CSV, text or picture file in the workspace, one `part` at a time. Downloads lie there too."""

    path: str
    part: int = Field(1, ge=1)

    async def run(self, context: ActionContext) -> str:
        part = await asyncio.to_thread(read_part, context.workspace.existing(self.path), self.part)
        if part.picture:
            context.pictures_for_model.append(part.picture)
        return f"{part.heading}:\n{part.text}".rstrip(":\n")


class ContextSummary(Action, tool="context_summary", effect="read"):
    """Get your bearings: the tabs, the whole page's headings, how many controls it has, and the workspace's files."""

    async def run(self, context: ActionContext) -> str:
        page, workspace = await take_snapshot(context.tab, View()), context.workspace
        roles = Counter(re.findall(r"^@e\w+ \[(\w+)\]", page, re.MULTILINE))
        files = [file for file in sorted(workspace.folder.rglob("*")) if file.is_file()]
        sections = {
            "Tabs": (await list_tabs(context)).splitlines(),
            "Headings": re.findall(r"^#+ .*", page, re.MULTILINE)[:_MOST_HEADINGS],
            "Controls": [", ".join(f"{count} {role}" for role, count in roles.most_common())] if roles else [],
            "Files": [f"{workspace.spell(file)} ({file.stat().st_size} bytes)" for file in files[:_MOST_LINES]],
        }
        return "\n".join(_section(context, title, lines) for title, lines in sections.items())


class DebugDump(Action, tool="debug_dump", effect="read"):
    """See why a page misbehaves: its console errors, its failed or pending requests, and the latest steps."""

    async def run(self, context: ActionContext) -> str:
        troubled = [each for each in context.tabs.network.log if each.failure or not each.status or each.status >= 400]
        failed = [step for step in context.recent_steps if step.exit_code]
        sections = {
            "Latest steps": [f"{step.step}. {step.summary}" for step in context.recent_steps],
            "Console errors": context.tabs.console_errors,
            "Failed or pending requests": list(map(str, troubled)),
            "Failed steps": [f"{step.step}. {step.summary}: {' '.join(step.result.split())}" for step in failed],
        }
        return "\n".join(_section(context, title, lines[-_MOST_LINES:]) for title, lines in sections.items())

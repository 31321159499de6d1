"""Runs what a client asks of a session directly, without its agent: a command line, or an MCP tool call."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from time import monotonic
from typing import Any

from agentcore.actions.context import Caller
from agentcore.actions.registry import build
from agentcore.agent.observation import look
from agentcore.commands.parser import parse, wants_json
from agentcore.commands.results import CommandResult, as_json
from agentcore.errors import ActionError
from agentcore.events import Step
from agentcore.executor import Executor
from agentcore.llm.model import data_url
from agentcore.security.injection import Fence
from agentcore.skills.teaching import DemonstrationRecorder
from agentcore.text import shorten


class CommandRunner:
    def __init__(self, executor: Executor, teaching: DemonstrationRecorder) -> None:
        self._executor = executor
        self._context = executor.context
        self._teaching = teaching

    async def execute(self, line: str, caller: Caller, seconds: float) -> CommandResult:
        started, action, refusal = monotonic(), None, None
        if self._teaching.under_way:
            await self._teaching.catch_up()
            caller = replace(caller, learns=True)
        try:
            command = parse(line)
            if (action := command.action) is None:
                return CommandResult(line)
            if command.proxy:
                await self._context.browser.use_proxy(command.proxy)
        except ActionError as error:
            refusal = error
        step = Step(step=self._executor.next_step(), source=caller.source, summary=shorten(line, 100))
        outcome = await self._executor.run([action] if action else [], caller, step, seconds, refusal)
        # What a command reads stands alone in stdout, for scripts to use.
        aside = outcome.error or outcome.value is not None
        stdout = outcome.output if aside else outcome.text
        stderr = "\n".join(filter(None, [outcome.error, *outcome.notes])) if aside else ""
        if wants_json(line):
            stdout = as_json(outcome.output, outcome.value, outcome.error, outcome.notes)
        milliseconds = round((monotonic() - started) * 1000)
        return CommandResult(
            self._context.vault.sanitize(line), stdout, stderr, outcome.exit_code, milliseconds, step.step
        )

    async def call_tool(
        self, tool: str, arguments: dict[str, Any], seconds: float, is_wanted: Callable[[], Awaitable[bool]]
    ) -> CommandResult | None:
        """Run an MCP client's tool call, if it still `is_wanted` once the browser is free.

        The client is a model too, so its addresses name nothing and page text is fenced.
        """
        async with asyncio.timeout(seconds), self._executor.lock:
            await self._context.controls.until_handed_back()
            if not await is_wanted():
                return None
        context, actions, refusal = self._context, [], None
        try:
            actions = [build(tool, arguments)]
        except ActionError as error:
            refusal = error
        step = Step(step=self._executor.next_step(), source="mcp", summary=tool)
        outcome = await self._executor.run(actions, Caller("agent"), step, seconds, refusal)
        pictures, context.pictures_for_model = list(map(data_url, context.pictures_for_model)), []
        page = [await look(context)] if actions and actions[0].effect in ("page", "steps") else []
        text = Fence().around("\n\n".join([outcome.text, *page]))
        return CommandResult(tool, text, "", outcome.exit_code, outcome.milliseconds, step.step, pictures)

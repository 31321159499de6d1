"""Runs a session's batches of commands, one at a time."""

import asyncio
from functools import partial
from time import monotonic
from typing import Any

from agentcore.actions.context import Caller
from agentcore.aio import Background
from agentcore.commands.results import CommandResult
from agentcore.errors import Superseded
from agentcore.session import Session
from dashboard import bus
from dashboard.services.sessions import commands, open_calls


class Batches:
    def __init__(self, session_id: str, session: Session) -> None:
        self.running = 0
        self._session_id = session_id
        self._session = session
        self._one_at_a_time = asyncio.Lock()
        self._background = Background(Superseded)

    def start(self, payload: dict[str, Any]) -> None:
        self._background.spawn(self._run(payload))

    async def stop(self) -> None:
        await self._background.close()

    async def _run(self, payload: dict[str, Any]) -> None:
        batch = commands.Batch(**payload["batch"])
        caller = Caller("command", admin=payload["admin"], learns=batch.learn)
        started = monotonic()
        results: list[CommandResult] = []

        def unfinished(why: str, exit_code: int) -> None:
            if len(results) < len(batch.commands):
                command = self._session.vault.sanitize(str(batch.commands[len(results)]))
                results.append(CommandResult(command, "", why, exit_code))

        self.running += 1
        try:
            async with asyncio.timeout(batch.timeout):
                await self._one_at_a_time.acquire()
            try:
                for line in batch.commands:
                    left = round(max(0.0, started + batch.timeout - monotonic()), 1)
                    if isinstance(line, commands.ToolCall):
                        result = await self._call_tool(payload["id"], line, batch.timeout)
                    else:
                        result = await self._session.commands.execute(line, caller, left)
                    results.append(result)
                    if result.exit_code == -1 or (result.exit_code and batch.stop_on_error):
                        break
            finally:
                self._one_at_a_time.release()
        except TimeoutError:
            unfinished("Timed out behind an earlier command of this session.", -1)
        except BaseException:
            unfinished("Stopped before it finished.", 1)
            raise
        finally:
            self.running -= 1
            milliseconds = round((monotonic() - started) * 1000)
            finish = open_calls.finish if batch.kind == "mcp" else commands.finish
            await asyncio.shield(bus.db(finish, self._session_id, payload["id"], batch, results, milliseconds))

    async def _call_tool(self, call_id: str, call: commands.ToolCall, seconds: float) -> CommandResult:
        """Run an MCP call. Its time counts from its start, so that waiting for its turn does not shorten a card's."""
        begin = partial(bus.db, open_calls.begin, self._session_id, call_id)
        try:
            result = await self._session.commands.call_tool(call.tool, call.arguments, seconds, begin)
        except TimeoutError:
            why = "It was not started, since a person kept the controls or the browser had other work."
            return CommandResult(call.tool, "", why, -1)
        return result or CommandResult(call.tool, "", open_calls.NOT_WANTED, 1)

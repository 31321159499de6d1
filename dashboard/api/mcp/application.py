"""The ASGI application, which takes each tool call to its browser and answers it in time."""

import asyncio
import re
from importlib.metadata import version
from time import monotonic
from typing import Any

from django.db import DatabaseError
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, Field, ValidationError

from agentcore.aio import Background
from dashboard import bus
from dashboard.api.mcp import answers, tools
from dashboard.api.mcp.presence import Presence
from dashboard.api.mcp.waiter import Waiter, address
from dashboard.lib import outages
from dashboard.lib.errors import Refused
from dashboard.services.sessions import commands, lifecycle

_ANSWER_SECONDS = 45  # clients give up after 60
_WAIT_SECONDS = _ANSWER_SECONDS - 3  # which leaves time to find out how the call stands
_UNSURE = f"It is not known whether the call has run. {answers.WAIT_AGAIN}"
_answering = Background()


class _Patience(BaseModel):
    wait: float = Field(_WAIT_SECONDS, ge=0, le=_WAIT_SECONDS)


async def _list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=tools.TOOLS)


async def _dispatch(request: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    who, query = request.scope["principal"], dict(request.query_params)
    deadline = monotonic() + _Patience.model_validate(query).wait
    if not re.fullmatch(r"[\w-]{0,40}", name := query.pop("session", "")):
        raise Refused(400, "`session` has up to 40 letters, digits and hyphens.")
    if not any(tool.name == params.name for tool in tools.TOOLS):
        raise Refused(404, f"There is no tool {params.name}.")
    if params.name == tools.LIST_SKILLS:
        who.require("run")
        return answers.text(await bus.db(tools.released_skills), failed=False)
    options = lifecycle.Options.model_validate(query)
    session = await bus.db(lifecycle.default_sandbox, who, f"MCP {name}".strip(), options)
    if params.name == tools.SHOW:
        return answers.text(address("session", session.pk), failed=False)
    waiter = Waiter(session.pk, deadline, request.scope["presence"].gone)
    if params.name == tools.GET_RESULT:
        return await waiter.get_result()
    asked = commands.ToolCall(tool=tools.ACTIONS[params.name].tool, arguments=params.arguments or {})
    return await waiter.act(who, asked)


async def _answer(request: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    try:
        return await _dispatch(request, params)
    except ValidationError as problem:
        return answers.text(str(Refused.for_input(problem.errors())))
    except Refused as refusal:
        return answers.text(str(refusal))
    except DatabaseError as failure:
        if not (outage := outages.explain(failure)):
            raise
        return answers.text(f"{outage} {_UNSURE}")


async def _call_tool(context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> types.CallToolResult:
    assert context.request
    context.request.scope["presence"].watch_for_cancellation(context.request_id)
    # A task of its own is never cancelled halfway, so it always records that the client has gone.
    answering = _answering.spawn(_answer(context.request, params))
    await asyncio.wait([answering], timeout=_ANSWER_SECONDS)
    return answering.result() if answering.done() else answers.text(f"The server is too slow. {_UNSURE}")


class McpApplication:
    """A stateless MCP server. The token and the URL choose the browser, so it outlasts a client's reconnect."""

    def __init__(self) -> None:
        server: Server[Any] = Server(
            "pilothouse",
            version=version("pilothouse"),
            instructions=tools.INSTRUCTIONS,
            on_list_tools=_list_tools,
            on_call_tool=_call_tool,
        )
        self._manager = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
        self._running: asyncio.Event | None = None
        self._background = Background()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if self._running is None:  # Daphne has no ASGI lifespan in which to start it
            self._running = asyncio.Event()
            self._background.spawn(self._run(self._running))
        await self._running.wait()
        presence = Presence(scope, receive)
        try:
            await self._manager.handle_request({**scope, "presence": presence}, presence.receive, send)
        finally:
            await presence.close()

    async def _run(self, running: asyncio.Event) -> None:
        async with self._manager.run():
            running.set()
            await asyncio.Future()

"""Waits for a browser on behalf of one request, until the time is up or the client has gone."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic

from django.urls import reverse
from mcp import types

from dashboard import bus
from dashboard.access import Principal
from dashboard.api.mcp import answers
from dashboard.config import load_config
from dashboard.presenters.tallies import tally_line
from dashboard.services import votes
from dashboard.services.sessions import lifecycle, open_calls, undecidable
from dashboard.services.sessions.commands import ToolCall
from dashboard.services.sessions.open_calls import Standing

Wake = Callable[[], Awaitable[object]]
_SPARE_SECONDS = 10  # past its time by this much, a request is taken to have died with its process
_lines: dict[str, list["Waiter"]] = {}  # by session, so that calls sent together run in the order of their arrival


def address(page: str, key: str) -> str:
    config = load_config()
    return (config.public_url or config.local_url).rstrip("/") + reverse(page, args=[key])


def _who_decides(session_id: str) -> str:
    """Who is awaited where two must agree, and a warning if too few can approve. It is usually empty."""
    session = lifecycle.get_session(session_id)
    for_two = session.approvals.filter(status="pending", quorum__gt=0)
    tallies = [tally_line(votes.tally(each).as_json()) for each in for_two]
    return " ".join([*tallies, undecidable.warning_for(session)]).strip()


class Waiter:
    def __init__(self, session_id: str, deadline: float, gone: asyncio.Event) -> None:
        self._session_id = session_id
        self._deadline = deadline
        self._gone = gone
        self._made_the_call = False

    async def act(self, who: Principal, asked: ToolCall) -> types.CallToolResult:
        line = _lines.setdefault(self._session_id, [])
        line.append(self)
        try:
            async with bus.listen(open_calls.changes_of(self._session_id)) as wake:
                submitted = await self._submit(who, asked, line, wake)
                return await self._follow(submitted, wake) if isinstance(submitted, str) else submitted
        finally:
            line.remove(self)
            if line:
                bus.publish(open_calls.changes_of(self._session_id), {"type": "wake"})
            else:
                del _lines[self._session_id]

    async def get_result(self) -> types.CallToolResult:
        async with bus.listen(open_calls.changes_of(self._session_id)) as wake:
            if call := await bus.db(open_calls.standing, self._session_id):
                return await self._follow(call.id, wake)
        return answers.text("No call is unfinished in this browser, and every result has been given.")

    async def _submit(
        self, who: Principal, asked: ToolCall, line: list["Waiter"], wake: Wake
    ) -> str | types.CallToolResult:
        """Submit the call and return its id, or refuse it. It waits only behind one that may end at any moment."""
        while not self._gone.is_set():
            earlier: str | Standing | None
            if line[0] is self:
                seconds = self._deadline - monotonic() + _SPARE_SECONDS
                earlier = await bus.db(open_calls.submit, self._session_id, who, asked, seconds)
            else:
                earlier = await bus.db(open_calls.standing, self._session_id)
            if isinstance(earlier, str):
                self._made_the_call = True
                return earlier
            if earlier and (earlier.approval_ids or not earlier.attended):
                return answers.in_the_way(earlier, await self._tell_of(earlier))
            if not await self._pause(wake):
                break
        return answers.text("This action was not run: it was still waiting behind an earlier call.")

    async def _follow(self, call_id: str, wake: Wake) -> types.CallToolResult:
        while (call := await bus.db(open_calls.standing, self._session_id)) and call.id == call_id:
            if call.result and not self._gone.is_set():
                break
            if not await self._pause(wake):
                if self._made_the_call or not call.attended:  # else the request that made it still decides
                    call = await bus.db(open_calls.leave, self._session_id, call_id, gone=self._gone.is_set())
                break
        if not call or call.id != call_id:
            return answers.text("The call is over, and another request has got its result. Do not repeat it.")
        answer = answers.of_call(call, await self._tell_of(call))
        if call.approval_ids and (words := await bus.db(_who_decides, self._session_id)):
            answer.content.append(types.TextContent(text=words))
        return answer

    async def _tell_of(self, call: Standing) -> list[str]:
        """Close a call whose result the client is about to get. Returns the addresses of its pending approvals."""
        if call.result and not self._gone.is_set() and (self._made_the_call or not call.attended):
            await bus.db(open_calls.close, self._session_id, call.id)
        return [address("approval", approval_id) for approval_id in call.approval_ids]

    async def _pause(self, wake: Wake) -> bool:
        """Wait for a change. Returns whether to go on waiting."""
        either = [asyncio.ensure_future(wake()), asyncio.ensure_future(self._gone.wait())]
        try:
            await asyncio.wait(either, timeout=self._deadline - monotonic(), return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in either:
                each.cancel()
        return not self._gone.is_set() and monotonic() < self._deadline

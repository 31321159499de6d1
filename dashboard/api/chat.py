"""Gives tasks and messages to the agent, and waits for the outcome."""

import asyncio
import contextlib
from typing import Any

from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from pydantic import Field

from agentcore import states
from dashboard import bus
from dashboard.access import Principal
from dashboard.api.base import api, caller
from dashboard.config import load_config
from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.presenters import documents
from dashboard.services.queue import placement
from dashboard.services.records import visibility
from dashboard.services.sessions import chat, lifecycle
from dashboard.services.team import revocation


class ChatRequest(lifecycle.Options, lifecycle.Message):
    session_id: str = ""
    timeout_seconds: float | None = Field(None, gt=0, le=1e7)


async def _wait(who: Principal, session_id: str, seconds: float | None) -> Session | None:
    """Wait for the session to settle, unless it becomes private to others first."""
    waiting = asyncio.create_task(chat.wait(session_id, seconds))
    watching = asyncio.create_task(_until_hidden(who, session_id))
    try:
        await asyncio.wait([waiting, watching], return_when=asyncio.FIRST_COMPLETED)
        if not waiting.done():
            await bus.db(visibility.check, who, session_id)
        session = await waiting
        await bus.db(visibility.check, who, session_id)
        return session
    finally:
        for task in (waiting, watching):
            task.cancel()
        await asyncio.wait([waiting])  # it frees the session for the next caller


async def _until_hidden(who: Principal, session_id: str) -> None:
    with contextlib.suppress(Refused, DatabaseError):
        await revocation.until_hidden(who, await bus.db(lifecycle.get_session, session_id))


@api.post("/v1/chat", summary="Give a task or a message, and wait for what comes of it", tags=["chat"])
async def send(request: HttpRequest, body: ChatRequest) -> JsonResponse:
    if body.session_id and body.allowance:
        await bus.db(lifecycle.check_allowance, body.session_id, caller(request), body.allowance)
    session_id = await bus.db(chat.join, body.session_id, caller(request), body, body)
    if session := await _wait(caller(request), session_id, body.timeout_seconds):
        return JsonResponse(await bus.db(documents.chat_reply, session))
    reply = {"status": "timeout", "session_id": session_id}
    message = "The run goes on. Call again with this session_id to keep waiting."
    return JsonResponse(reply | {"detail": reply | {"message": message}}, status=504)


@api.get("/v1/chat/{session_id}", summary="A session's state", tags=["chat"])
async def status(request: HttpRequest, session_id: str) -> dict[str, Any]:
    has_instructions = await bus.db(lifecycle.has_instructions, session_id)
    session = await bus.db(lifecycle.get_session, session_id)
    return {
        "session_id": session.id,
        "active": has_instructions or session.state in states.UNDER_WAY,
        "waiting_for_human": session.needs_someone,
        "browser_mode": load_config().browser_mode,
        "state": session.state,
        "queue_position": await bus.db(placement.position, session.id),
    }


@api.delete("/v1/chat/{session_id}", summary="Cancel the run and close its tabs", tags=["chat"])
async def cancel(request: HttpRequest, session_id: str) -> dict[str, Any]:
    await lifecycle.until_done(session_id, await bus.db(lifecycle.control, session_id, caller(request), "close"))
    return {"ok": True, "session_id": session_id}


@api.get("/v1/sessions/{session_id}/trace", summary="The whole trace", tags=["history"])
def trace(request: HttpRequest, session_id: str) -> dict[str, Any]:
    return documents.trace(lifecycle.get_session(session_id))

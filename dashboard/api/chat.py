"""Gives tasks and messages to the agent, and waits for the outcome."""

from typing import Any

from django.http import HttpRequest, JsonResponse
from django.http.response import HttpResponseBase
from pydantic import Field

from agentcore import states
from dashboard import bus
from dashboard.api.base import api, caller
from dashboard.config import load_config
from dashboard.formats.json_export import json_response
from dashboard.presenters import documents
from dashboard.presenters.whole_trace import WholeTrace
from dashboard.services.queue import placement
from dashboard.services.sessions import chat, lifecycle


class ChatRequest(lifecycle.Options, lifecycle.Message):
    session_id: str = ""
    timeout_seconds: float | None = Field(None, gt=0, le=1e7)


@api.post("/v1/chat", summary="Give a task or a message, and wait for what comes of it", tags=["chat"])
async def send(request: HttpRequest, body: ChatRequest) -> JsonResponse:
    if body.session_id and body.allowance:
        await bus.db(lifecycle.check_allowance, body.session_id, caller(request), body.allowance)
    session_id = await bus.db(chat.join, body.session_id, caller(request), body, body)
    if session := await chat.wait(session_id, caller(request), body.timeout_seconds):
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
def trace(request: HttpRequest, session_id: str) -> HttpResponseBase:
    return json_response(WholeTrace(lifecycle.get_session(session_id)).document())

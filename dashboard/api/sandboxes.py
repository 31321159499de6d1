"""Creates sandboxes and runs browser commands in them."""

from typing import Annotated, Any

from django.http import HttpRequest, JsonResponse
from pydantic import BaseModel, BeforeValidator, Field

from agentcore.commands.parser import MAX_BATCH_COMMANDS, MAX_COMMAND_CHARACTERS
from agentcore.text import clean
from dashboard import bus
from dashboard.api.base import api, caller
from dashboard.lib.errors import or_404
from dashboard.lib.paging import page
from dashboard.presenters import documents
from dashboard.services import permissions
from dashboard.services.sessions import commands, lifecycle

_SANDBOX = "/v1/sandboxes/{session_id}"
_PAGE_SIZE = 100
Command = Annotated[str, Field(max_length=MAX_COMMAND_CHARACTERS)]
Tag = Annotated[str, Field(max_length=100)]


def _split_tags(tags: object) -> object:
    return [tag.strip() for tag in tags.split(",") if tag.strip()] if isinstance(tags, str) else tags


class _Run(BaseModel):
    learn: bool = False
    include_trace: bool = False
    description: str = Field("", max_length=2000)
    tags: Annotated[list[Tag], BeforeValidator(_split_tags)] = Field([], max_length=50)


class One(_Run):
    cmd: Command
    timeout: float = Field(30, ge=1, le=300)


class Many(_Run):
    commands: list[Command] = Field(min_length=1, max_length=MAX_BATCH_COMMANDS)
    timeout: float = Field(60, ge=1, le=600)
    stop_on_error: bool = True


def step_of_batch(result: dict[str, Any], index: int) -> dict[str, Any]:
    shown = ("cmd", "stdout", "stderr", "exit_code", "duration_ms")
    return {name: result[name] for name in shown} | {"step_index": result.get("step_index", index)}


@api.post("/v1/sandboxes", summary="Create a sandbox", tags=["sandboxes"])
async def create(request: HttpRequest, body: lifecycle.Options | None = None) -> JsonResponse:
    session = await bus.db(lifecycle.create, caller(request), body or lifecycle.Options(), own_profile=False)
    return JsonResponse({"id": session.id}, status=201)


@api.delete(_SANDBOX, summary="Delete a sandbox", tags=["sandboxes"])
async def delete(request: HttpRequest, session_id: str) -> dict[str, Any]:
    await lifecycle.until_done(session_id, await bus.db(lifecycle.control, session_id, caller(request), "erase"))
    return {"ok": True, "id": session_id}


@api.post(f"{_SANDBOX}/browser/exec", summary="Run a command", tags=["sandboxes"])
async def run_one(request: HttpRequest, session_id: str, body: One) -> dict[str, Any]:
    execution = await commands.run(session_id, caller(request), commands.Batch(commands=[body.cmd], **dict(body)))
    result = execution.results[0]
    return {
        **{name: result[name] for name in ("stdout", "stderr", "exit_code")},
        "success": execution.success,
        "output": result["stdout"],
        "error": result["stderr"],
        "execution_id": execution.id,
        "execution_time_ms": execution.duration_ms,
        "trace_ref": execution.id if body.include_trace else None,
    }


@api.post(f"{_SANDBOX}/browser/exec_batch", summary="Run several commands", tags=["sandboxes"])
async def run_many(request: HttpRequest, session_id: str, body: Many) -> dict[str, Any]:
    execution = await commands.run(session_id, caller(request), commands.Batch(kind="exec_batch", **dict(body)))
    return {
        "results": [step_of_batch(result, index) for index, result in enumerate(execution.results)],
        "total_steps": len(body.commands),
        "completed_steps": len(execution.results),
        "success": execution.success,
        "duration_ms": execution.duration_ms,
        "execution_id": execution.id,
        "trace_ref": execution.id if body.include_trace else None,
    }


@api.post("/exec", summary="Run a command in the default sandbox", tags=["sandboxes"])
async def run_one_by_default(request: HttpRequest, body: One) -> dict[str, Any]:
    session = await bus.db(lifecycle.default_sandbox, caller(request), "Commands", lifecycle.Options())
    return await run_one(request, session.id, body) | {"session_id": session.id}


@api.post("/exec_batch", summary="Run several commands in the default sandbox", tags=["sandboxes"])
async def run_many_by_default(request: HttpRequest, body: Many) -> dict[str, Any]:
    session = await bus.db(lifecycle.default_sandbox, caller(request), "Commands", lifecycle.Options())
    return await run_many(request, session.id, body) | {"session_id": session.id}


@api.get(f"{_SANDBOX}/browser/traces/{{ref}}", summary="An execution's trace", tags=["sandboxes"])
def trace(request: HttpRequest, session_id: str, ref: str) -> dict[str, Any]:
    session = lifecycle.get_session(session_id)
    execution = or_404(session.executions.filter(pk=clean(ref)).first(), "This sandbox has no such trace.")
    recorded = {step["step"]: step for step in documents.steps(session, [each["step"] for each in execution.results])}
    steps = [recorded.get(each["step"], {}) | step_of_batch(each, at) for at, each in enumerate(execution.results)]
    if not permissions.may_see_logins(session.pk, caller(request)):
        steps = [step | {"cmd": step.get("summary", ""), "stdout": step.get("result", "")} for step in steps]
    return {"trace_ref": ref, "trace": {"kind": execution.kind, "steps": steps}}


@api.get(f"{_SANDBOX}/history", summary="List executions", tags=["sandboxes"])
def history(request: HttpRequest, session_id: str, cursor: str = "") -> dict[str, Any]:
    rows, following = page(lifecycle.get_session(session_id).executions.all(), cursor, _PAGE_SIZE)
    withheld: dict[str, Any] = {} if permissions.may_see_logins(session_id, caller(request)) else {"commands": []}
    return {"items": [documents.execution(row) | withheld for row in rows], "next": following}

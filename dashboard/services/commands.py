"""Runs commands in a session, by way of its worker."""

import asyncio
from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel

from agentcore.commands.results import CommandResult
from agentcore.executor import RECORDED_CHARACTERS
from agentcore.tasks import Background
from agentcore.text import clean, shorten
from dashboard import bus
from dashboard.access import Principal, Refused
from dashboard.models import Execution
from dashboard.models.fields import new_id
from dashboard.services import sessions

_GRACE_SECONDS = 30
_tidying = Background()


class Batch(BaseModel):
    kind: Literal["exec", "exec_batch"] = "exec"
    commands: list[str]
    timeout: float = 30
    stop_on_error: bool = True
    learn: bool = False
    description: str = ""
    tags: list[str] = []


def _submit(session_id: str, who: Principal, payload: dict[str, Any]) -> None:
    sessions.instruct(sessions.usable(session_id).pk, who, "commands", payload)


async def run(session_id: str, who: Principal, batch: Batch) -> Execution:
    execution_id = new_id()
    payload = {"id": execution_id, "admin": "admin" in who.scopes, "batch": batch.model_dump()}
    if not session_id.isalnum() or not session_id.isascii() or len(session_id) > 32:
        raise Refused(404, "There is no such session.")
    try:
        async with asyncio.timeout(batch.timeout + _GRACE_SECONDS), bus.listen(bus.replies_of(session_id)) as next_wake:
            await bus.db(_submit, session_id, who, payload)
            execution = None
            while execution is None:
                await next_wake()
                execution = await bus.db(Execution.objects.filter(pk=execution_id).first)
    except TimeoutError:
        raise Refused(503, "The worker did not answer. The trace shows whether the command ran.") from None
    if any(len(result["stdout"]) > RECORDED_CHARACTERS for result in execution.results):
        _tidying.spawn(bus.db(_shorten_output, execution))
    return execution


def _shorten_output(execution: Execution) -> None:
    """The whole output is stored only until its caller has it."""
    results = [result | {"stdout": shorten(result["stdout"], RECORDED_CHARACTERS)} for result in execution.results]
    Execution.objects.filter(pk=execution.pk).update(results=results)


def finish(session_id: str, execution_id: str, batch: Batch, results: list[CommandResult], milliseconds: int) -> None:
    Execution.objects.create(
        id=execution_id,
        session_id=session_id,
        kind=batch.kind,
        description=clean(batch.description),
        tags=list(map(clean, batch.tags)),
        learn=batch.learn,
        results=list(map(asdict, results)),
        success=len(results) == len(batch.commands) and not any(result.exit_code for result in results),
        duration_ms=milliseconds,
    )
    bus.wake(bus.replies_of(session_id))

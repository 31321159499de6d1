"""Runs commands in a session, by way of its worker."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

from django.db import transaction
from pydantic import BaseModel

from agentcore.commands.results import CommandResult
from agentcore.executor import RECORDED_CHARACTERS
from agentcore.text import clean, shorten
from dashboard import bus
from dashboard.access import Principal
from dashboard.lib import sql
from dashboard.lib.errors import Refused
from dashboard.models import Execution, Instruction
from dashboard.models.fields import new_id
from dashboard.services import permissions
from dashboard.services.queue import placement
from dashboard.services.sessions import lifecycle

_GRACE_SECONDS = 30


class ToolCall(BaseModel):
    tool: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return self.tool


class Batch(BaseModel):
    kind: Literal["exec", "exec_batch", "mcp"] = "exec"
    commands: Sequence[str | ToolCall]
    timeout: float = 30
    stop_on_error: bool = True
    learn: bool = False
    description: str = ""
    tags: list[str] = []


async def run(session_id: str, who: Principal, batch: Batch) -> Execution:
    """Submit a batch and wait for its result. Whole outputs come over the bus; the stored row has only their start."""
    execution_id, instruction_id = new_id(), 0
    payload = {"id": execution_id, "admin": "admin" in who.scopes, "batch": batch.model_dump()}
    try:
        async with asyncio.timeout(batch.timeout + _GRACE_SECONDS), bus.listen(execution_id) as next_wake:
            if not (permissions.is_own_work(session_id, who) and bus.offer_commands(session_id, payload)):
                instruction_id = await bus.db(lifecycle.instruct, session_id, who, "commands", payload)
            watchdog = placement.CommandWatchdog(session_id, instruction_id, execution_id, batch.timeout)
            stored = None
            while not (whole := await next_wake()):
                if stored:
                    return stored
                if not (stored := await bus.db(Execution.objects.filter(pk=execution_id).first)):
                    await bus.db(watchdog.check)
            return Execution(**whole["execution"])
    except asyncio.CancelledError:  # the caller has gone, and may well send it again
        await asyncio.shield(bus.db(Instruction.objects.filter(pk=instruction_id).delete))
        raise
    except TimeoutError:
        raise Refused(503, "The worker did not answer. The trace shows whether the command ran.") from None


def _shortened(result: CommandResult) -> CommandResult:
    result = replace(result, pictures=[])
    if len(result.stdout) <= RECORDED_CHARACTERS:
        return result
    note = f"Only the first {RECORDED_CHARACTERS} characters of the output were kept."
    stdout = shorten(result.stdout, RECORDED_CHARACTERS)
    return replace(result, stdout=stdout, stderr=f"{result.stderr}\n{note}".strip())


@transaction.atomic
def finish(session_id: str, execution_id: str, batch: Batch, results: list[CommandResult], milliseconds: int) -> None:
    success = len(results) == len(batch.commands) and not any(result.exit_code for result in results)
    outcome = {"id": execution_id, "success": success, "duration_ms": milliseconds}
    sql.insert(
        Execution,
        session_id=session_id,
        kind=batch.kind,
        description=clean(batch.description),
        tags=list(map(clean, batch.tags)),
        learn=batch.learn,
        results=[asdict(_shortened(result)) for result in results],
        **outcome,
    )
    sql.first_row(
        "UPDATE dashboard_placement SET batches = batches - 1 WHERE session_id = %s AND batches > 0", session_id
    )
    reply = {"type": "wake", "execution": outcome | {"results": list(map(asdict, results))}}
    transaction.on_commit(lambda: bus.publish(execution_id, reply))

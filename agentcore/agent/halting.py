"""Holds a run while it is paused or a person has the controls, and records that."""

from agentcore.controls import Controls
from agentcore.events import StateChanged
from agentcore.security.event_log import EventLog


async def record_halt(controls: Controls, log: EventLog) -> None:
    """Record that the run is paused, or running again, if that has changed."""
    if (reason := controls.halt_reason) != controls.recorded_reason:
        controls.recorded_reason = reason
        await log.record(StateChanged(state="paused" if reason else "running", reason=reason))


async def wait_while_halted(controls: Controls, log: EventLog) -> None:
    await record_halt(controls, log)
    while controls.halted:
        with controls.clock.waiting():
            await controls.until_free()
        await record_halt(controls, log)

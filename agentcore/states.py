"""The states of a session, and the groups that code tests them by."""

from typing import Literal, get_args

State = Literal[
    "running", "queued", "paused", "waiting", "completed", "failed", "stopped", "interrupted", "closed", "idle"
]
ALL: tuple[State, ...] = get_args(State)
UNDER_WAY = ("running", "paused", "waiting")  # a task has started and has not ended
UNFINISHED = (*UNDER_WAY, "queued", "interrupted")  # there is a task that can be stopped
BUSY = ("queued", "running", "paused")  # the session can take no other job
HALTED = ("waiting", "paused", "interrupted")  # the task goes on only when a person acts
FINISHED = ("completed", "failed", "stopped")
OVER = (*FINISHED, "closed")
CUT_SHORT = ("failed", "stopped", "interrupted", "closed")  # the task ended without a result

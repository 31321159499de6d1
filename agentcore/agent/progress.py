"""Notices when the agent is getting nowhere."""

import json
from collections import Counter

from agentcore.actions.registry import Action

_TRIES_IN_A_CYCLE = 2


class Progress:
    def __init__(self) -> None:
        self.idle_steps = 0
        self._tried: Counter[tuple[int, str]] = Counter()
        self._last: tuple[int, str] | None = None
        self._last_only_read = False

    def saw(self, page: str) -> None:
        """Count the last action as idle if the page is unchanged, or it is a cycle. A new read is progress."""
        if self._last is None:
            return
        unchanged = self._last[0] == hash(page) and not (self._last_only_read and self._tried[self._last] == 1)
        going_round = self._tried[self._last] > _TRIES_IN_A_CYCLE
        self.idle_steps = self.idle_steps + 1 if unchanged or going_round else 0
        if unchanged:
            self._tried[self._last] += _TRIES_IN_A_CYCLE
        self._last = None

    def objection(self, page: str, action: Action) -> str | None:
        """Notes the attempt, and says why it should not run, if it is a repeat."""
        self._last = attempt = hash(page), json.dumps(action.as_json(), sort_keys=True)
        self._last_only_read = action.effect == "read" and action.tool != "wait"
        self._tried[attempt] += 1
        if self._tried[attempt] > _TRIES_IN_A_CYCLE and action.tool != "wait":
            return "Not done: you tried exactly this on this same page before, and it led nowhere. Try something else."
        return None

    def excuse_last(self) -> None:
        """Allow the last action to be tried again: a person decided on it, and may decide differently."""
        if self._last:
            self._tried[self._last] = -_TRIES_IN_A_CYCLE

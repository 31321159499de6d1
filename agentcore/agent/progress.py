"""Notices when the agent is getting nowhere."""

import json
from collections import Counter
from collections.abc import Hashable

from agentcore.actions.registry import Action

_TRIES_IN_A_CYCLE = 2


def _has_result(action: Action) -> bool:
    """Whether the action achieves something although the page stays the same."""
    return action.writes_file or (action.effect == "read" and action.tool != "wait")


class Progress:
    def __init__(self) -> None:
        self.idle_steps = 0
        self._state: Hashable = None
        self._tried: Counter[tuple[Hashable, str]] = Counter()
        self._last: tuple[Hashable, str] | None = None
        self._last_only_read = False

    def saw(self, state: Hashable) -> None:
        """Count the last attempt as idle if the page's state is unchanged, or it is a cycle. A new read is progress."""
        self._state = state
        if self._last is None:
            return
        unchanged = self._last[0] == state and not (self._last_only_read and self._tried[self._last] == 1)
        going_round = self._tried[self._last] > _TRIES_IN_A_CYCLE
        self.idle_steps = self.idle_steps + 1 if unchanged or going_round else 0
        if unchanged:
            self._tried[self._last] += _TRIES_IN_A_CYCLE
        self._last = None

    def objection(self, actions: list[Action]) -> str | None:
        """Note an attempt at these browser actions, and say why it should not run, if it is a repeat."""
        self._last = attempt = self._state, json.dumps([each.as_json() for each in actions], sort_keys=True)
        self._last_only_read = any(map(_has_result, actions))
        self._tried[attempt] += 1
        if self._tried[attempt] > _TRIES_IN_A_CYCLE and any(each.tool != "wait" for each in actions):
            return "Not done: you tried exactly this on this same page before, and it led nowhere. Try something else."
        return None

    def excuse_last(self) -> None:
        """Allow the last action to be tried again: a person decided on it, and may decide differently."""
        if self._last:
            self._tried[self._last] = -_TRIES_IN_A_CYCLE

"""Cards that outlast the browser, as a scheduled run's do. A late yes is a redo that the host keeps."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from agentcore.security.gate import digests
from agentcore.security.gate.activity import Activity
from agentcore.security.gate.cards import Decision
from agentcore.security.gate.pending import PendingCall
from agentcore.workspace import Workspace


class LastingHost(Protocol):
    """Sets a run aside if a question with `digests` gets no answer soon."""

    async def has_late_yes(self, held: list[str]) -> bool:
        """Whether a yes that came after the run was set aside is meant for the calls with these digests."""

    async def spend_late_yes(self, held: list[str]) -> Decision | None:
        """Spend such a yes, if it has all these digests, and return it. It covers each of its own once."""


@dataclass(frozen=True)
class LastingCards:
    host: LastingHost
    activity: Activity
    workspace: Workspace
    applies: Callable[[], bool]  # only to a run: a command has a caller, who waits for its outcome

    async def digests_of(self, calls: Sequence[PendingCall]) -> list[str]:
        return await asyncio.to_thread(lambda: [digests.of_call(each, self.activity, self.workspace) for each in calls])

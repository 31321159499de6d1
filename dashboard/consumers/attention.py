"""`/ws/attention`: what waits for a person, sent whenever it changes. A hidden tab's timers are too slow to poll."""

from typing import Any

from dashboard.consumers.base import SignedInConsumer
from dashboard.lib.errors import Refused
from dashboard.services.notifications import attention


class AttentionConsumer(SignedInConsumer):
    async def opened(self, query: dict[str, str]) -> None:
        if not self.who.sees_all:
            raise Refused(403, "This tells of everybody's sessions.")
        await self.accept()
        self.background.spawn(self._follow())

    async def handle(self, message: dict[str, Any]) -> None:
        raise Refused(400, "This socket only sends.")

    async def _follow(self) -> None:
        sent = None
        async with attention.feed.follow(None) as summaries:
            async for parts in summaries:
                if (summary := attention.seen_by(self.who, parts)) != sent:  # a repeat would tell of a private change
                    await self.send_json({"type": "attention", **(sent := summary)})
        await self.close(4500)  # the reader failed, and a reconnect starts another

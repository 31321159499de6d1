"""A server's background tasks. On a single machine, they include the worker."""

import asyncio
import contextlib

from agentcore.aio import Background
from dashboard import bus
from dashboard.config import load_config
from dashboard.services.notifications import metrics
from dashboard.services.queue import leases, nodes
from dashboard.worker.notifier import Notifier
from dashboard.worker.upkeep import Upkeep
from dashboard.worker.view_relay import ViewRelay
from dashboard.worker.worker import Worker

_LEAVE_SECONDS = 3


class ServerRuntime:
    def __init__(self) -> None:
        self._worker = None if load_config().clustered else Worker()
        self._background = Background()

    async def start(self) -> None:
        """Start the tasks. Call it before the first request."""
        relay, upkeep = ViewRelay(self._worker.receive if self._worker else bus.forward), Upkeep("server")
        bus.attach(relay.forward, self._worker.offer_commands if self._worker else None)
        metrics.start_counting()
        if self._worker:
            await bus.db(leases.recover)
            await self._worker.start()
        else:
            await upkeep.beat()
            bus.tell_worker({"type": "servers", "subject": None})  # their browsers must keep away from this one
        self._background.spawn(relay.run())
        self._background.spawn(upkeep.run())
        self._background.spawn(Notifier().run())

    async def stop(self) -> None:
        await self._background.close()
        if self._worker:
            await self._worker.stop("The server was shut down during this run.")
        else:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(bus.db(nodes.leave), _LEAVE_SECONDS)

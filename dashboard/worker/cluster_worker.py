"""A worker in a cluster, which receives its sessions as Procrastinate jobs."""

import asyncio
import contextlib
import logging
from pathlib import Path

from procrastinate.worker import Worker as JobRunner

from agentcore.aio import Background
from dashboard import bus
from dashboard.config import load_config
from dashboard.services.notifications import metrics
from dashboard.services.queue import jobs, nodes
from dashboard.worker.upkeep import Upkeep, beat_seconds, repeat
from dashboard.worker.worker import Worker

logger = logging.getLogger(__name__)
_LEAVE_SECONDS = 5
_DEAD_WORKERS_KEPT_SECONDS = 24 * 3600


class ClusterWorker:
    def __init__(self, copies_folder: Path) -> None:
        self._worker = Worker(copies_folder)
        self._upkeep = Upkeep("worker")
        self._leaving = asyncio.Event()
        self._hurry = asyncio.Event()
        self._background = Background()
        jobs.app.task(name=jobs.TASK)(self._worker.run_placement)
        self._runner = JobRunner(
            jobs.app,
            concurrency=load_config().max_sessions,
            fetch_job_polling_interval=bus.POLL_SECONDS,
            abort_job_polling_interval=3600,  # nothing aborts a job
            delete_jobs="always",
            install_signal_handlers=False,
            update_heartbeat_interval=beat_seconds(),
            # A starting worker removes the stalled ones, which after an outage of the database would be all.
            stalled_worker_timeout=_DEAD_WORKERS_KEPT_SECONDS,
        )

    def ask_to_leave(self) -> None:
        """Start draining. A second call stops waiting for the running sessions."""
        (self._hurry if self._leaving.is_set() else self._leaving).set()

    async def join(self) -> None:
        bus.attach()
        metrics.start_counting()
        await self._worker.start()
        await self._upkeep.beat()
        self._background.spawn(self._upkeep.run())

    async def stay(self) -> None:
        running = asyncio.create_task(self._runner.run())
        await asyncio.wait([running, self._background.spawn(self._leaving.wait())], return_when=asyncio.FIRST_COMPLETED)
        await self._drain()
        await self._worker.stop("This session's worker was shut down.")
        await self._background.close()
        with contextlib.suppress(TimeoutError):  # the database is away, and the others will find this worker dead
            async with asyncio.timeout(_LEAVE_SECONDS):
                await bus.db(nodes.leave)
                await asyncio.shield(running)

    async def _drain(self) -> None:
        seconds = load_config().drain_seconds
        logger.info("Draining: no new sessions, and %g seconds for those that are running", seconds)
        self._upkeep.draining = True
        self._runner.stop()
        self._background.spawn(repeat(self._beat_for_runner, beat_seconds()))
        waits = [self._background.spawn(self._worker.drain()), self._background.spawn(self._hurry.wait())]
        await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    async def _beat_for_runner(self) -> None:
        """Send Procrastinate's heartbeat. It stops its own while it waits for its jobs, which would look dead."""
        if self._runner.worker_id is not None:
            await jobs.app.job_manager.update_heartbeat(self._runner.worker_id)

"""Periodic tasks that every process runs, so that nothing depends on one process or on a message arriving."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from time import monotonic

from django.utils import timezone

from dashboard import bus
from dashboard.config import load_config
from dashboard.lib import outages
from dashboard.services.notifications import metrics
from dashboard.services.queue import leases, nodes, placement, set_aside
from dashboard.services.schedules import firing
from dashboard.services.team.sign_in import identities

logger = logging.getLogger(__name__)
_LAPSE_SECONDS = 60
_WORKER_DIED = "This session's worker died."


async def repeat(work: Callable[[], Awaitable[object]], seconds: float) -> None:
    """Run `work` for ever, with a pause between runs. An outage is logged once, however long it lasts."""
    outage = ""
    while True:
        try:
            await work()
            outage = ""
        except Exception as error:
            before, outage = outage, outages.explain(error)
            if not outage:
                logger.exception("A periodic task failed")
            elif outage != before:
                logger.error(outage)
        await asyncio.sleep(seconds)


def beat_seconds() -> float:
    return min(bus.POLL_SECONDS, load_config().worker_timeout_seconds / 6)


class Upkeep:
    def __init__(self, role: str) -> None:
        self.draining = False
        self._role = role
        self._last_beat = self._connected_since = monotonic()
        self._orphaned: set[int] = set()

    async def run(self) -> None:
        loops = [repeat(self._update_queue, bus.POLL_SECONDS)]
        if self._role == "server":  # only servers know the built-in token, which can own a schedule
            loops.append(repeat(self._attend_schedules, bus.POLL_SECONDS))
            loops.append(repeat(lambda: bus.db(identities.lapse_absent, timezone.now()), _LAPSE_SECONDS))
        if load_config().clustered:
            loops += [repeat(self.beat, beat_seconds()), repeat(self._reap, beat_seconds())]
        await asyncio.gather(*loops)

    async def beat(self) -> None:
        await bus.db(nodes.report, self._role, draining=self.draining, metrics=metrics.of_this_process())
        if monotonic() - self._last_beat > load_config().worker_timeout_seconds / 2:
            self._connected_since = monotonic()
        self._last_beat = monotonic()

    async def _update_queue(self) -> None:
        await bus.db(set_aside.expire_due, timezone.now())
        await bus.db(placement.request_for_all)
        await bus.db(placement.show_places)

    async def _attend_schedules(self) -> None:
        now = timezone.now()  # the same for all, so that the last of many is not taken for missed
        for schedule_id in await bus.db(firing.waiting, now):
            try:
                await bus.db(firing.attend, schedule_id, now)
            except Exception as error:
                if outages.explain(error):
                    raise
                logger.exception("Schedule %s could not be attended to", schedule_id)  # the others still run

    def _can_trust_heartbeats(self) -> bool:
        """Whether an old heartbeat means a dead worker. After a database outage, workers get time to send new ones."""
        timeout = load_config().worker_timeout_seconds
        return monotonic() - self._connected_since > timeout and monotonic() - self._last_beat < timeout / 2

    async def _reap(self) -> None:
        from dashboard.services.queue import jobs

        if not self._can_trust_heartbeats():
            return
        dead, orphaned = await jobs.of_dead_workers(), await bus.db(jobs.orphaned_placements)
        if not self._can_trust_heartbeats():  # those queries may have waited through an outage
            return
        for placement_id in {*dead.values(), *(orphaned & self._orphaned)}:
            logger.warning("Placement %s has lost its worker", placement_id)
            await bus.db(leases.release, placement_id, None, _WORKER_DIED)
        for job_id in dead:
            await jobs.clear_away(job_id)
        self._orphaned = orphaned
        await bus.db(nodes.forget_the_dead)

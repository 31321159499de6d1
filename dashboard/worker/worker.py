"""Keeps a runner for each session placed on this process, and routes the bus's messages to it."""

import asyncio
import hashlib
import logging
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from agentcore.aio import Background, Changes
from agentcore.browser.chromium.pacing import CpuSlots
from agentcore.browser.chromium.pool import BrowserPool
from agentcore.errors import Superseded
from dashboard import bus
from dashboard.config import load_config
from dashboard.demo.shop import Shop
from dashboard.lib import outages
from dashboard.services.queue import leases, nodes, placement
from dashboard.services.sessions import retention
from dashboard.services.setup import browsers
from dashboard.worker import idling
from dashboard.worker.database_host import LOST
from dashboard.worker.model_clients import ModelClients
from dashboard.worker.own_servers import OwnServers
from dashboard.worker.requirements import Requirements
from dashboard.worker.session_runner import Ending, SessionRunner, Shared
from dashboard.worker.upkeep import repeat

logger = logging.getLogger(__name__)
_SHUTDOWN_SECONDS = 15
_CLOSING_SECONDS = 20
_PRUNE_SECONDS = 3600
_REFRESH_SECONDS = 20  # in a cluster, where the message about a change can be lost


def _cpu_slots(database_url: str | None) -> CpuSlots:
    """A cluster's workers may share a machine's cores."""
    if not database_url:
        return CpuSlots()
    return CpuSlots(Path(tempfile.gettempdir(), f"pilothouse-{hashlib.sha256(database_url.encode()).hexdigest()[:16]}"))


class Worker:
    def __init__(self, copies_folder: Path | None = None) -> None:
        config = load_config()
        pool = BrowserPool(config, partial(bus.db, browsers.chosen), _cpu_slots(config.database_url))
        self._shared = Shared(pool, ModelClients(), Shop(), copies_folder)
        self._own_servers = OwnServers() if config.clustered else None
        self._runners: dict[str, SessionRunner] = {}
        self._requirements = Requirements(self._runners)
        self._active = 0  # runners, including those that are starting or closing
        self._slots = asyncio.Semaphore(config.max_sessions)  # in a cluster, Procrastinate counts them
        self._changes = Changes()
        self._channel = ""
        self._draining = False
        self._stopping = ""
        self._loops = Background()
        self._placements = Background()

    async def start(self) -> None:
        await self._refresh()
        self._loops.spawn(repeat(self._sweep, bus.POLL_SECONDS))
        self._loops.spawn(repeat(partial(asyncio.to_thread, retention.prune), _PRUNE_SECONDS))
        if load_config().clustered:
            self._channel = await bus.layer().new_channel()
            self._loops.spawn(bus.follow(self._channel, bus.WORKERS, self.receive))
            self._loops.spawn(repeat(self._refresh, _REFRESH_SECONDS))

    async def drain(self) -> None:
        """Release each session as it becomes idle, and return when none is left."""
        self._draining = True
        while self._active:
            for runner in self._runners.values():
                if runner.idle or runner.may_set_aside:
                    runner.give_back("since its worker is shutting down")
            await self._changes.until(lambda: not self._active, 0.1)

    async def stop(self, cause: str) -> None:
        # A signal to the process group ends Playwright's driver first, which it reports as a failure.
        asyncio.get_running_loop().set_exception_handler(lambda _, context: logger.debug("%s", context["message"]))
        self._stopping = cause
        await self._loops.close()
        for runner in self._runners.values():
            runner.interrupt("" if runner.idle else cause)
        try:
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                await self._changes.until(lambda: not self._active)
                await self._shared.pool.close()
        except Exception:  # a signal to the whole process group has already ended the browser
            logger.debug("The browser did not close cleanly", exc_info=True)
        await self._placements.close()
        await self._shared.models.close()
        self._shared.shop.close()

    def receive(self, message: bus.Message) -> None:
        try:
            self._dispatch(message["type"], message["subject"], message)
        except Exception:
            logger.exception("The worker could not handle a %s message", message["type"])

    def offer_commands(self, session_id: str, payload: dict[str, Any]) -> bool:
        runner = self._runners.get(session_id)
        return runner is not None and runner.offer_commands(payload)

    def _dispatch(self, kind: str, subject: Any, message: bus.Message) -> None:
        match kind:
            case "instructions" if subject in self._runners:
                self._runners[subject].wake()
            case "instructions":
                self._loops.spawn(self._request_worker(subject))
            case "view" if subject in self._runners:
                self._runners[subject].view(message)
            case "placed":
                self._placements.spawn(self._run_when_free(subject))
            case "shortage":
                self._loops.spawn(self._make_room())
            case "secrets":
                for runner in self._runners.values():
                    runner.reload_secrets()
            case "models" | "servers":
                self._loops.spawn(self._refresh())
            case "requirements":
                self._loops.spawn(self._requirements.refresh())
            case "profile":
                profile_id, changed_by = subject
                for session_id, runner in self._runners.items():
                    if runner.row.profile_id == profile_id and session_id != changed_by:
                        runner.background.spawn(runner.session.browser.sync_login())

    async def run_placement(self, placement_id: int) -> None:
        """Acquire a placed session's lease, run the session until it ends, and release the lease."""
        ending, address, session_id = Ending(cause=LOST), None, ""
        self._active += 1
        try:
            if not self._stopping and (lease := await bus.db(leases.acquire, placement_id, nodes.OWN_NAME)):
                session_id = lease.row.pk
                await self._requirements.refresh()
                ending, address = await self._run(SessionRunner(lease, self._shared))
        except Exception as error:
            if not outages.explain(error):
                logger.exception("A session could not be opened")
                await bus.db(leases.fail_to_open, placement_id)
        finally:
            try:
                await self._release_lease(placement_id, ending.cause, address)
            finally:
                self._active -= 1
                self._changes.notify()
        if session_id and not (ending.cause or self._stopping):
            await self._request_worker(session_id)  # an instruction may have come while it was closing

    async def _run_when_free(self, placement_id: int) -> None:
        async with self._slots:
            await self.run_placement(placement_id)

    async def _run(self, runner: SessionRunner) -> tuple[Ending, str]:
        session_id = runner.row.pk
        if earlier := self._runners.get(session_id):
            earlier.interrupt(LOST)
        self._runners[session_id] = runner
        self._requirements.impose_on(runner)
        if self._own_servers:
            self._own_servers.impose_on(runner.session.boundaries)
        if self._stopping:
            runner.interrupt(self._stopping)
        ending = Ending(cause=LOST)
        try:
            if self._channel:
                await bus.layer().group_add(bus.runner_of(session_id), self._channel)
                runner.wake()  # for instructions sent before it joined the group
            bus.publish(bus.SERVERS, {"type": "seated", "subject": session_id})
            ending = await runner.ending
        finally:
            address = runner.address
            if self._runners.get(session_id) is runner:
                del self._runners[session_id]
            try:
                async with asyncio.timeout(_CLOSING_SECONDS):  # a browser that hangs must not keep its slot
                    await runner.close(ending.notice)
            except Exception as error:
                expected = self._stopping or isinstance(error, Superseded) or outages.explain(error)
                logger.log(logging.DEBUG if expected else logging.ERROR, "A session closed badly", exc_info=True)
            if self._channel and session_id not in self._runners:
                await bus.layer().group_discard(bus.runner_of(session_id), self._channel)
        return ending, address

    async def _release_lease(self, placement_id: int, cause: str, address: str | None) -> None:
        """Release the lease, retrying through any outage: nobody else will while this worker lives."""
        while True:
            try:
                return await bus.db(leases.release, placement_id, nodes.OWN_NAME, cause, address)
            except Exception as error:
                if self._stopping or not outages.explain(error):
                    raise
            await asyncio.sleep(1)

    async def _request_worker(self, session_id: str) -> None:
        with outages.left_to_upkeep():
            await bus.db(placement.request, session_id)

    async def _refresh(self) -> None:
        await self._shared.models.refresh()
        if self._own_servers:
            await self._own_servers.refresh()
            for runner in self._runners.values():
                self._own_servers.impose_on(runner.session.boundaries)
                runner.reload_secrets()

    async def _sweep(self) -> None:
        """Wake the runners whose wake-up message was lost, and release unused sessions."""
        runners = list(self._runners.values())
        held = await bus.db(leases.held_by, nodes.OWN_NAME) if runners else {}
        if runners:
            await self._requirements.refresh()
        for runner in runners:
            if runner.placement_id not in held:  # it was deleted, or this worker was taken for dead
                runner.interrupt(LOST)
            elif not runner.ending.done():
                if held[runner.placement_id]:
                    runner.wake()
                runner.housekeep()
                if idling.has_timed_out(runner):
                    runner.give_back("after a while without use")
        await self._make_room()

    async def _make_room(self) -> None:
        if self._active < load_config().max_sessions or self._draining:
            return
        with outages.left_to_upkeep():
            shortage = await bus.db(placement.shortage)
            staying = [each for each in self._runners.values() if not each.ending.done()]
            for runner in idling.eviction_order(staying)[: max(0, shortage - (self._active - len(staying)))]:
                runner.give_back("to make room for others")

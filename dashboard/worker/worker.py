"""The worker that runs inside the server: it listens on the bus, and gives each session that needs one a tenancy."""

import asyncio
import logging
from time import monotonic
from typing import Any

from agentcore.browser.pool import BrowserPool
from agentcore.errors import Superseded
from agentcore.events import Notice
from agentcore.tasks import Background
from dashboard import bus
from dashboard.config import load_config
from dashboard.demo.shop import Shop
from dashboard.services import log, ownership, secrets
from dashboard.worker.models import Models
from dashboard.worker.tenancy import Shared, Tenancy

logger = logging.getLogger(__name__)
_FORGET_SECONDS = 30
_SHUTDOWN_SECONDS = 15


class Worker:
    def __init__(self) -> None:
        self._shared = Shared(BrowserPool(load_config()), Models(), Shop(), self._ended)
        self._tenancies: dict[str, Tenancy] = {}
        self._loops = Background()
        self._closing = Background(Superseded)

    def start(self) -> None:
        bus.attach()
        self._loops.spawn(self._listen())
        self._loops.spawn(self._sweep())

    async def stop(self) -> None:
        # A signal to the process group ends Playwright's driver first, which it reports as a failure.
        asyncio.get_running_loop().set_exception_handler(lambda _, context: logger.debug("%s", context["message"]))
        await self._loops.close()
        tenancies, self._tenancies = list(self._tenancies.values()), {}
        reason = "The server was shut down during this run. Nothing that was waiting for approval was sent."
        try:
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                await asyncio.gather(*(self._leave(each, reason) for each in tenancies), return_exceptions=True)
                await self._shared.pool.close()
        except Exception:  # a signal to the whole process group has already ended the browser
            logger.debug("The browser did not close cleanly", exc_info=True)
        await self._shared.models.close()
        self._shared.shop.close()

    async def _listen(self) -> None:
        await self._shared.models.refresh()
        while True:
            message = await bus.layer().receive(bus.WORKER)
            try:
                await self._dispatch(message["type"], message["subject"], message)
            except Exception:
                logger.exception("The worker could not handle a %s message", message["type"])

    async def _dispatch(self, kind: str, subject: Any, message: dict[str, Any]) -> None:
        match kind:
            case "instructions":
                (await self._tenancy(subject)).wake()
            case "view" if subject in self._tenancies or message["kind"] in ("watch", "take"):
                (await self._tenancy(subject)).audience.receive(message)
            case "models":
                await self._shared.models.refresh()
            case "secrets":
                for session_id, tenancy in list(self._tenancies.items()):
                    tenancy.session.watch.vault.replace(await bus.db(secrets.for_session, session_id))
            case "profile":
                profile_id, changed_by = subject
                for session_id, tenancy in self._tenancies.items():
                    if tenancy.row.profile_id == profile_id and session_id != changed_by:
                        tenancy.sync_login()

    async def _tenancy(self, session_id: str) -> Tenancy:
        if session_id not in self._tenancies:
            row = await bus.db(ownership.claim, session_id)
            self._tenancies[session_id] = Tenancy(row, await bus.db(log.past, session_id), self._shared)
        return self._tenancies[session_id]

    async def _sweep(self) -> None:
        """Finds the instructions whose wake-up was lost, and gives back what nobody uses."""
        while True:
            try:
                for session_id in await bus.db(ownership.with_instructions):
                    bus.tell_worker({"type": "instructions", "subject": session_id})
            except Exception:
                logger.exception("The worker could not read the database")
            self._give_back_unused()
            await asyncio.sleep(bus.POLL_SECONDS)

    def _give_back_unused(self) -> None:
        tenancies = sorted(self._tenancies.values(), key=lambda each: each.last_used)
        with_browser = [each for each in tenancies if each.session.browser.tabs]
        surplus = max(0, len(with_browser) - load_config().max_sessions)
        for tenancy in [each for each in with_browser if each.idle][:surplus]:
            self._closing.spawn(self._make_room(tenancy))
        for tenancy in tenancies:
            tenancy.audience.drop_absent()
            unused = tenancy.idle and not (tenancy.audience.present or tenancy.session.browser.tabs)
            if unused and monotonic() - tenancy.last_used > _FORGET_SECONDS:
                self._ended(tenancy)

    async def _make_room(self, tenancy: Tenancy) -> None:
        text = "This idle session's browser was closed to make room for others. Its login state is kept."
        await tenancy.session.browser.close()
        tenancy.session.watch.notes.append(text)
        await tenancy.session.watch.record(Notice(kind="info", text=text))

    def _ended(self, tenancy: Tenancy) -> None:
        if self._tenancies.get(tenancy.row.pk) is tenancy:
            del self._tenancies[tenancy.row.pk]
            self._closing.spawn(self._leave(tenancy, "The worker lost this session. Nothing that was held was sent."))

    async def _leave(self, tenancy: Tenancy, reason: str) -> None:
        try:
            await tenancy.close()
        finally:
            await bus.db(ownership.interrupt, tenancy.row.pk, reason, tenancy.row.epoch)

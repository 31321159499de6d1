"""One worker's ownership of one session, from its claim until it gives the browser back."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from agentcore.browser.pool import BrowserPool
from agentcore.errors import Superseded
from agentcore.events import Event
from agentcore.session import Session
from agentcore.tasks import Background
from dashboard import bus, models
from dashboard.config import load_config
from dashboard.demo.shop import Shop
from dashboard.services import files, ownership
from dashboard.worker.audience import Audience
from dashboard.worker.host import DatabaseHost
from dashboard.worker.models import Models
from dashboard.worker.orders import Orders
from dashboard.worker.terms import terms_for


@dataclass(frozen=True)
class Shared:
    """What the tenancies of one worker have in common."""

    pool: BrowserPool
    models: Models
    shop: Shop
    ended: Callable[["Tenancy"], None]


class Tenancy:
    def __init__(self, row: models.Session, past: list[Event], shared: Shared) -> None:
        config = load_config()
        self.row = row
        self.last_used = monotonic()
        self._shared = shared
        host = DatabaseHost(row, shared.models, lambda: shared.ended(self))
        self.session = Session(config, terms_for(row, config), shared.pool, host, files.workspace_of(row.pk), past)
        self.audience = Audience(row.pk, self.session)
        self._woken = asyncio.Event()
        self._orders = Orders(row, self.session, shared.shop)
        self._reading = False
        self._background = Background(Superseded)
        self._background.spawn(self._read_instructions())

    @property
    def idle(self) -> bool:
        busy = self.session.running or self._reading or self._orders.under_way or self._woken.is_set()
        return not (busy or self.session.desk.takeover)

    def wake(self) -> None:
        self.last_used = monotonic()
        self._woken.set()

    def sync_login(self) -> None:
        self._background.spawn(self.session.browser.sync_login())

    async def close(self) -> None:
        await self._background.close()
        await self._orders.close()
        await self.audience.close()
        await self.session.close()

    async def _read_instructions(self) -> None:
        try:
            while True:
                await self._woken.wait()
                self._woken.clear()
                self._reading = True
                for instruction in await bus.db(ownership.take_instructions, self.row.pk, self.row.epoch):
                    await self._orders.take(instruction)
                self._reading = False
        finally:
            self._shared.ended(self)

"""Stores the pages that a session visits and the files that it downloads."""

import asyncio
import logging
from dataclasses import replace

from django.db import DatabaseError

from agentcore.session import Session
from dashboard import bus
from dashboard.services.records import visits

logger = logging.getLogger(__name__)
_GATHER_SECONDS = 1


class VisitRecorder:
    def __init__(self, session_id: str, session: Session) -> None:
        self._session_id = session_id
        self._session = session

    async def run(self) -> None:
        while True:
            await self._session.browser.visits.until_new()
            await asyncio.sleep(_GATHER_SECONDS)
            await self.store()

    async def store(self) -> None:
        pages, downloads = self._session.browser.visits.take()
        address, sanitize = self._session.gate_state.cards.address, self._session.vault.sanitize
        titles = {address(url): sanitize(title) for url, title in pages.items()}
        shown = [replace(each, url=address(each.url), path=sanitize(each.path)) for each in downloads]
        try:
            if titles or shown:
                await bus.db(visits.store, self._session_id, titles, shown)
        except DatabaseError:  # these lists are a convenience, and the trace does not rest on them
            logger.warning("Visited pages and downloads could not be stored")

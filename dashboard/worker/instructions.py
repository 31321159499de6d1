"""Carries out a session's queued instructions: messages, commands, pause, stop and so on."""

import asyncio
import logging
from typing import Any

from agentcore.controls import UserMessage
from agentcore.errors import Superseded
from agentcore.events import Notice, Quote, StateChanged
from agentcore.security.http_sign_in import HttpSignIns
from agentcore.security.network.sites import endpoint_of
from agentcore.session import Session
from dashboard import bus, models
from dashboard.demo.script import demo_task
from dashboard.demo.shop import Shop
from dashboard.services.queue import leases
from dashboard.services.skills import runs
from dashboard.services.vault import profiles
from dashboard.worker import late_answers
from dashboard.worker.batches import Batches
from dashboard.worker.viewers import Viewers

logger = logging.getLogger(__name__)


class Instructions:
    def __init__(self, row: models.Session, session: Session, viewers: Viewers, shop: Shop) -> None:
        self._row = row
        self._session = session
        self._viewers = viewers
        self._shop = shop
        self.batches = Batches(row.pk, session)
        if row.scripted:
            shop.open()  # a demo that is resumed after a restart needs it too

    @property
    def under_way(self) -> bool:
        return self.batches.running > 0 or self._session.teaching.in_use

    async def take(self, instruction: models.Instruction) -> None:
        if instruction.kind == "commands":
            self.batches.start(instruction.payload)
            await asyncio.sleep(0)  # a task that is stopped before it has begun would never answer its caller
            return
        try:
            await self._carry_out(instruction.kind, instruction.by, instruction.payload)
        except Superseded:
            raise
        except Exception:
            logger.exception("A %s instruction failed", instruction.kind)
            reason = f"Pilothouse could not carry out the {instruction.kind}. The server's log has the details."
            await self._session.log.record(StateChanged(state="failed", reason=reason))
        await bus.db(leases.finish, instruction)

    async def close(self) -> None:
        await self.batches.stop()

    async def _carry_out(self, kind: str, by: str, payload: dict[str, Any]) -> None:
        session = self._session
        match kind:
            case "message":
                if session.is_set_aside:
                    await late_answers.take_up(self._row.pk, session, for_message=True)
                message = UserMessage(payload["message"], payload["images"], payload["files"])
                quote = Quote.model_validate(payload["quote"]) if payload.get("quote") else None
                await session.say(message, by, payload["output_schema"], quote, wakes=payload.get("wakes", True))
            case "demo":
                await session.say(UserMessage(demo_task(self._shop.open())), by)
            case "pause":
                await session.pause(by)
            case "answer" | "resume" if session.is_set_aside:
                await late_answers.take_up(self._row.pk, session)
            case "expire" if session.is_set_aside:
                await session.fail(payload["reason"])
            case "resume":
                stopped_job = None if session.running else await bus.db(runs.requeue_latest, self._row.pk)
                await (session.replay(stopped_job) if stopped_job else session.resume())
            case "replay":
                await session.replay(payload["job"])
            case "teach" if payload["on"]:
                await session.teaching.start(by)
            case "teach":
                await session.teaching.finish(by)
                self._viewers.hand_back_for(by)
            case "stop":
                await session.stop(by)
                await self.batches.stop()
            case "allow":
                await self._allow(payload["server"], by, certificate=payload["kind"] == "certificate")
            case profiles.CLEARING:
                await self._sign_out(by)
            case "close" | "erase":
                await self.batches.stop()
                if session.teaching.under_way:
                    await session.teaching.finish(by)
                await session.close_browser(by)
                if kind == "erase":
                    await bus.db(leases.erase, self._row.pk)
                    self._row.profile_id = None

    async def _sign_out(self, by: str) -> None:
        """Close the browser of a cleared profile, with all that its pages hold. A run pauses, or it might sign in."""
        session, browser = self._session, self._session.browser
        await session.pause(by)
        await self.batches.stop()
        was_open = browser.tabs is not None
        browser.sign_ins, browser.return_to = HttpSignIns(session.gate_state), ""
        await browser.close()
        await browser.keeper.forget()
        if was_open:
            text = f"{by} cleared this session's profile, so its tabs were closed and it is signed out of every site."
            session.log.notes.append(text)
            await session.log.record(Notice(kind="info", text=text))

    async def _allow(self, server: str, by: str, *, certificate: bool) -> None:
        endpoints = set(filter(None, [endpoint_of(f"http://{server}")]))
        if certificate:
            await bus.db(leases.add_servers, self._row.pk, "trusted_certificates", endpoints)
            self._session.boundaries.trusted_certificates |= endpoints
        else:
            await self._session.browser.name(endpoints)
        text = f"{by} allowed {'the certificate of ' if certificate else ''}{server} for this session."
        self._session.log.notes.append(text)
        await self._session.log.record(Notice(kind="info", text=text))

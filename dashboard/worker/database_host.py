"""Connects an agentcore session to the database, under one owner epoch."""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from time import monotonic
from typing import Any

from agentcore.browser.login_state import Login
from agentcore.errors import Superseded
from agentcore.events import ActionStarted, Event, Result, StateChanged, Step, WriteAnswered, WriteReleased
from agentcore.llm.model import Model
from agentcore.security.gate.allowances.matching import Charge, SessionLine
from agentcore.security.gate.allowances.rows import RunningRow
from agentcore.security.gate.cards import Decision, Question
from agentcore.security.gate.host import IsCovered
from agentcore.security.gate.permits import Permits
from agentcore.security.gate.quorum import Backing
from agentcore.security.gate.rules import Rule
from agentcore.security.network.sites import Endpoint
from agentcore.security.secrets import Secret, Vault
from agentcore.skills.definition import Definition
from agentcore.skills.host import Run
from dashboard import bus
from dashboard.config import load_config
from dashboard.demo.script import demo_model
from dashboard.lib import outages
from dashboard.models import Session
from dashboard.models.fields import new_id
from dashboard.services import approvals, votes
from dashboard.services.permits import grants
from dashboard.services.queue import leases
from dashboard.services.records import handed_over, log, pictures
from dashboard.services.skills import runs, versions
from dashboard.services.vault import profiles, secrets
from dashboard.worker.model_clients import ModelClients
from dashboard.worker.session_allowances import SessionAllowances

LOST = "The worker lost this session."
_RECENT_PICTURES = 4
_RECENT_SECONDS = 60  # far less than retention keeps a picture


class DatabaseHost:
    """A session's host. It tracks what is in flight, and calls `end` when the log cannot be written."""

    def __init__(
        self, row: Session, models: ModelClients, before_step: Callable[[], Awaitable[None]], end: Callable[[str], None]
    ) -> None:
        self.state = row.state
        self.last_event = monotonic()
        self.asking = 0
        self.unanswered: set[str] = set()  # the writes since the last action began
        self._row = row
        self._models = models
        self._before_step = before_step
        self._end = end
        self._stored: dict[str, float] = {}  # when, by name
        self._allowances = SessionAllowances(row)

    @contextlib.contextmanager
    def ending_on_outage(self) -> Iterator[None]:
        """End the session if the database or the storage is down, or it would act without leaving a trace."""
        try:
            yield
        except Exception as error:
            if outage := outages.explain(error):
                self._end(f"This session could not be saved. {outage}")
                raise Superseded from error
            raise

    async def record(self, event: Event) -> None:
        self.last_event = monotonic()
        match event:
            case WriteReleased():
                self.unanswered.add(event.write_id)
            case WriteAnswered() if event.status or event.replied or not event.sent:
                self.unanswered.discard(event.write_id)
            case ActionStarted() | Result():
                self.unanswered.clear()
        with self.ending_on_outage():
            if isinstance(event, Step):
                await self._before_step()
            data = event.model_dump()
            if isinstance(event, Result) and event.files:
                vault = Vault()
                vault.replace(await self.secrets())
                data["copies"] = await handed_over.keep(self._row.pk, event.files, vault)
            try:
                if not (isinstance(event, WriteAnswered) and await self._allowances.give_back(data)):
                    await bus.db(log.append, self._row.pk, data, self._row.epoch)
            except Superseded:
                self._end(LOST)
                raise
        if isinstance(event, StateChanged):
            self.state = event.state

    async def record_charged(self, writes: Sequence[tuple[WriteReleased, Charge]]) -> None:
        self.last_event = monotonic()
        with self.ending_on_outage():
            try:
                await self._allowances.charge(writes)
            except Superseded:
                self._end(LOST)
                raise
        self.unanswered.update(event.write_id for event, _ in writes)

    async def store_picture(self, picture: bytes) -> str:
        """Store a picture, unless it was just stored: a step's "before" is usually the last step's "after"."""
        name = pictures.name_of(picture)
        if monotonic() - self._stored.get(name, -math.inf) > _RECENT_SECONDS:
            with self.ending_on_outage():
                await self._store(name, picture)
            self._stored = dict([*self._stored.items(), (name, monotonic())][-_RECENT_PICTURES:])
        return name

    async def store_transcript(self, step: int, calls: list[dict[str, Any]]) -> None:
        await self.amend_step(step, {"transcript": await self._store(*pictures.pack(calls))})

    async def amend_step(self, step: int, fields: dict[str, Any]) -> None:
        await bus.db(log.amend, self._row.pk, step, fields)

    async def _store(self, name: str, content: bytes) -> str:
        await bus.db(pictures.claim, self._row.pk, name)
        await asyncio.to_thread(pictures.save, name, content)
        return name

    async def ask(self, question: Question, is_covered: IsCovered | None = None) -> Decision:
        if question.rows:  # from now on each row's start is noted, whatever becomes of this wait
            self._allowances.expect_one()
        self.asking += 1
        try:
            with self.ending_on_outage():
                decision = await self._wait_for_decision(question, is_covered)
            if decision.scope == "allowance":
                self._allowances.expect_one()
            return decision
        finally:
            self.asking -= 1

    async def _wait_for_decision(self, question: Question, is_covered: IsCovered | None) -> Decision:
        row, approval_id, seconds = self._row, new_id(), load_config().approval_timeout_seconds
        try:
            await bus.db(approvals.ask, row.pk, row.epoch, approval_id, question, seconds)
            return await self._decision_on(approval_id, is_covered)
        except BaseException:
            await asyncio.shield(bus.db(approvals.withdraw, approval_id))
            raise

    async def _decision_on(self, approval_id: str, is_covered: IsCovered | None) -> Decision:
        async with bus.listen(bus.events_of(self._row.pk)) as next_wake:
            while (decision := await bus.db(approvals.decision_on, approval_id)) is None:
                if is_covered and await is_covered() and await bus.db(approvals.close_as_covered, approval_id):
                    return Decision(approval_id=approval_id, status="covered")
                await next_wake()
            return decision

    async def spend(self, approval_id: str) -> None:
        with self.ending_on_outage():
            await bus.db(approvals.spend, approval_id, self._row.epoch)

    async def void(self, approval_id: str, why: str) -> None:
        await bus.db(approvals.void, approval_id, why)

    async def permits(self, origins: set[str]) -> Permits:
        return await bus.db(grants.for_session, self._row.pk, origins)

    async def allowances(self) -> Sequence[SessionLine]:
        return await self._allowances.lines()

    def running_row(self) -> RunningRow | None:
        return self._allowances.row

    async def secrets(self) -> list[Secret]:
        return await bus.db(secrets.for_session, self._row.pk)

    async def main_model(self) -> Model:
        return demo_model() if self._row.scripted else await self._models.main()

    async def security_model(self) -> Model | None:
        return None if self._row.scripted else await self._models.security()

    async def released_skills(self) -> list[str]:
        return await bus.db(versions.catalogue)

    async def order_run(self, key: str, params: dict[str, str]) -> str:
        return await bus.db(runs.order_for_a_model, self._row.pk, key, params)

    async def next_run(self, job_id: str) -> Run | None:
        if run := await bus.db(runs.take_next, job_id, self._row.epoch):
            await self._allowances.note_start(run)
        return run

    async def save_run(self, run: Run) -> None:
        self._allowances.note_progress(run)
        await bus.db(runs.save, run.model_copy(deep=True), self._row.epoch)

    async def abandon_job(self, job_id: str, why: str) -> None:
        await bus.db(runs.abandon, job_id, why)

    async def granted(self, release_id: str) -> set[Rule]:
        return await bus.db(versions.granted, release_id)

    async def backing_of_release(self, release_id: str) -> Backing:
        return await bus.db(versions.backing, release_id, self._row.pk)

    async def backing_of_approval(self, approval_id: str) -> Backing:
        return await bus.db(votes.backing, approval_id)

    async def offer_repair(self, run: Run, repaired: Definition, note: str) -> int:
        return await bus.db(versions.offer_repair, run.release_id, repaired, note, self._row.pk)

    async def remember_named(self, endpoints: set[Endpoint]) -> None:
        await bus.db(leases.add_servers, self._row.pk, "named_servers", endpoints)

    async def load_login(self) -> Login:
        return await bus.db(profiles.load, self._row.profile_id) if self._row.profile_id else {}

    async def save_login(self, changes: Login) -> None:
        if self._row.profile_id:
            await bus.db(profiles.save, self._row.profile_id, self._row.pk, self._row.epoch, changes)

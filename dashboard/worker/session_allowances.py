"""One session's allowances, as its worker sees them."""

from collections.abc import Sequence
from time import monotonic
from typing import Any

from agentcore.events import WriteReleased
from agentcore.security.gate.allowances.matching import Charge, SessionLine
from agentcore.security.gate.allowances.rows import RunningRow
from agentcore.skills.host import Run
from dashboard import bus
from dashboard.models import Session
from dashboard.services.allowances import rows, spending


class SessionAllowances:
    """Loads and spends them. A session that has none is spared the queries."""

    def __init__(self, session: Session) -> None:
        self.row: RunningRow | None = None
        self._session = session
        self._receipts: dict[str, spending.Receipt] = {}  # of the charged writes that have no answer yet
        # A scheduled run's card can grant one at any time, and any card may have under an earlier lease.
        self._may_have: bool | None = None if session.epoch > 1 else False
        if session.allowance_id or session.schedule_id:
            self._may_have = True

    def expect_one(self) -> None:
        self._may_have = True

    async def _exist(self) -> bool:
        if self._may_have is None:
            self._may_have = await bus.db(self._session.own_allowances.exists) or bool(self._may_have)
        return self._may_have

    async def lines(self) -> Sequence[SessionLine]:
        return await bus.db(spending.for_session, self._session.pk, self.row) if await self._exist() else ()

    async def charge(self, writes: Sequence[tuple[WriteReleased, Charge]]) -> None:
        charged = [(event.model_dump(), charge) for event, charge in writes]
        receipts = await bus.db(spending.record, self._session.pk, self._session.epoch, charged)
        self._receipts.update(zip((event.write_id for event, _ in writes), receipts, strict=True))

    async def give_back(self, answer: dict[str, Any]) -> bool:
        """Record the answer and undo its write's charge, if it had one and was never sent. Returns whether it did."""
        if not (receipt := self._receipts.pop(answer["write_id"], None)) or answer["sent"]:
            return False
        await bus.db(spending.give_back, self._session.pk, self._session.epoch, answer, receipt)
        return True

    async def note_start(self, run: Run) -> None:
        if run.row is not None:
            if await self._exist():
                await bus.db(rows.note_start, run.id)
            self.row = RunningRow(run.id, run.values, monotonic())

    def note_progress(self, run: Run) -> None:
        if self.row and self.row.id == run.id and run.state != "running":
            self.row = None

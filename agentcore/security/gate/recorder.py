"""Records the gate's verdicts, and the sites' answers."""

import contextlib
from secrets import token_hex

from agentcore.errors import Superseded
from agentcore.events import BackgroundWrite, CallDecided, WriteAnswered, WriteReleased
from agentcore.security.event_log import EventLog
from agentcore.security.gate.activity import SentWrite
from agentcore.security.gate.allowances.matching import Charge
from agentcore.security.gate.pending import Clearance, PendingCall
from agentcore.security.gate.permits import Permit, UnboundRule
from agentcore.security.gate.questions import edits_in
from agentcore.security.gate.rules import Rule
from agentcore.security.gate.state import GateState
from agentcore.security.gate.verdicts import Deny, Pass, Release

_MOST_NOTED = 500


def _released_by(verdict: Release, pending: PendingCall) -> str:
    person = verdict.consent.by if verdict.consent else ""
    if verdict.charge:
        line = verdict.charge.on
        return f"the allowance “{line.title}”, granted by {line.backing.by or line.granted_by}"
    agreed = f", agreed by {verdict.permit.backing.by}" if verdict.permit and verdict.permit.backing.by else ""
    if isinstance(verdict.permit, UnboundRule):
        return f"the rule {verdict.permit.rule}{agreed}"
    if isinstance(verdict.permit, Permit):
        return f"the rule for {verdict.permit}{agreed}"
    return {
        "operator": f"{pending.operator}, holding the controls",
        "open_policy": "the open policy",
        "redo": f"{person}, as a redo",
        "sign_in": f"{person}, as part of a sign-in",
        "write_origin": "the task's allowed origin",
        "model_read": "the security model, as a read",
    }.get(verdict.code, person)


class Recorder:
    def __init__(self, log: EventLog, state: GateState) -> None:
        self._log = log
        self._state = state
        self._cards = state.cards
        self._noted: set[object] = set()

    def is_first(self, kind: object) -> bool:
        """Whether this kind of call is yet to be recorded. A page can repeat one for as long as it is open."""
        if kind in self._noted or len(self._noted) >= _MOST_NOTED:
            return False
        self._noted.add(kind)
        return True

    async def release(self, pending: PendingCall, verdict: Release) -> Clearance:
        """Record a write before it leaves, and return its clearance."""
        assert not verdict.charge
        event, clearance = self._write(pending, verdict)
        await self._log.record(event)
        return clearance

    async def charge(self, charges: dict[PendingCall, Charge]) -> None:
        """Record writes and spend their allowances, and give each its clearance. Raises `NoRoom`."""
        writes = {each: self._write(each, Release("allowance", charge=charge)) for each, charge in charges.items()}
        await self._state.record_charged([(event, charges[each]) for each, (event, _) in writes.items()])
        for pending, (_, clearance) in writes.items():
            pending.charged = clearance
        for event, _ in writes.values():
            for listener in self._log.listeners:
                await listener(event)

    def _write(self, pending: PendingCall, verdict: Release) -> tuple[WriteReleased, Clearance]:
        """Make a write's event, with every text masked, and its clearance."""
        cards, call = self._cards, pending.call
        sent = SentWrite(f"{call.method} {cards.address(call.url)}")
        clearance = Clearance(call.url, verdict.code, token_hex(8), verdict.consent, sent, pending.required)
        action, changes = pending.action, list(map(cards.change, edits_in(pending)))
        summary = "By hand" if pending.operator else action.summary if action else "The page sent this by itself"
        behind = verdict.consent or verdict.permit or (verdict.charge.on if verdict.charge else None)
        event = WriteReleased(
            method=call.method,
            url=cards.address(call.url),
            released_by=cards.show(_released_by(verdict, pending)),
            approval_id=verdict.consent.approval_id if verdict.consent else None,
            write_id=clearance.write_id,
            rule=None if pending.leak else cards.rule(call).model_dump(),
            code=verdict.code,
            permit_id=(verdict.permit.id or None) if verdict.permit else None,
            granted_by=verdict.permit.granted_by if verdict.permit else "",
            allowance_id=verdict.charge.on.allowance_id if verdict.charge else None,
            agreed_by=list(behind.backing.people) if behind else [],
            changes=changes,
            step=pending.step,
            action=cards.show(summary),
            fingerprints=cards.fingerprints(call, action, changes),
            unprompted=not (action or pending.operator or pending.carried),
        )
        return event, clearance

    async def verdict(self, pending: PendingCall, verdict: Pass | Deny) -> None:
        """Record a known read or a denial. Repeats of a page's own calls and of denied ones are left out."""
        call, permit = pending.call, verdict.permit if isinstance(verdict, Pass) else None
        is_single = pending.action is not None and isinstance(verdict, Pass)
        started = pending.action.started if pending.action else None
        kind = verdict.code, Rule.covering(call), started, pending.tab.id, pending.page.number
        if is_single or self.is_first(kind):
            event = CallDecided(
                verdict="pass" if isinstance(verdict, Pass) else "deny",
                code=verdict.code,
                method=call.method,
                url=self._cards.address(call.url),
                permit_id=(permit.id or None) if permit else None,
                step=pending.step,
            )
            await self._log.record(event)

    async def background(self, pending: PendingCall, code: str, status: int | None, failure: str) -> None:
        url, kind = self._cards.address(pending.call.url), code.replace("_", " ")
        event = BackgroundWrite(method=pending.call.method, url=url, kind=kind, status=status, failure=failure)
        with contextlib.suppress(Superseded):
            await self._log.record(event)

    async def reply(self, clearance: Clearance) -> None:
        """Record that the server has sent something after a socket message."""
        if clearance.sent:
            clearance.sent.answer = "the site replied"
        with contextlib.suppress(Superseded):
            await self._log.record(WriteAnswered(write_id=clearance.write_id, replied=True))

    async def answer(self, clearance: Clearance, status: int | None, failure: str, *, sent: bool = True) -> None:
        if clearance.sent and status:
            clearance.sent.answer = f"the site answered {status}"
        event = WriteAnswered(write_id=clearance.write_id, status=status, failure=failure, sent=sent)
        with contextlib.suppress(Superseded):
            await self._log.record(event)

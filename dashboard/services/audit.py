"""The audit record: what was sent, what was denied, and who changed what."""

from typing import Literal

from agentcore.text import clean
from dashboard.access import Principal
from dashboard.models.team import AuditEntry
from dashboard.services import sql

Kind = Literal[
    "write",
    "approval",
    "denial",
    "takeover",
    "rule",
    "secret",
    "profile",
    "people",
    "token",
    "skill",
    "session",
    "settings",
]


def record(who: Principal | str, kind: Kind, summary: str, session_id: str = "", **details: str) -> None:
    """Call it in the transaction of the change, and before a session that it names is deleted."""
    about = session_id and sql.first_row("SELECT title, started_by FROM dashboard_session WHERE id = %s", session_id)
    title, started_by = about or ("", "")
    sql.insert(
        AuditEntry,
        kind=kind,
        actor=who if isinstance(who, str) else who.name,
        summary=clean(summary),
        session_id=session_id,
        session_title=title,
        started_by=started_by,
        **details,
    )

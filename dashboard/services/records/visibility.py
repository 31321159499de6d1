"""Whether somebody may see one session. `Principal.visible` answers the same for a query's rows."""

from collections.abc import Sequence

from agentcore.text import clean
from dashboard.access import Principal, SessionAccess
from dashboard.lib import sql
from dashboard.lib.errors import or_404
from dashboard.models import Session
from dashboard.models.privacy import Audience

CHANGES = "rights"  # the group that is woken when somebody's rights change
NO_SESSION = "There is no such session."
_JOINED = "dashboard_session s LEFT JOIN dashboard_audience a ON a.profile_id = s.source_profile"
_ACCESS_QUERY = f"""
    SELECT s.id, s.owner, a.keys, s.policy, s.write_origin, p.key, p.label, p.ceiling, p.owner, p.shared_with
    FROM {_JOINED} LEFT JOIN dashboard_profile p ON p.id = s.profile_id WHERE s.id = %s
"""


def _find(who: Principal, session_id: str) -> SessionAccess | None:
    if who.addressed and who.addressed.id == session_id:
        return who.addressed
    row = sql.first_row(_ACCESS_QUERY, clean(session_id))
    access = SessionAccess(*row) if row else None
    return access if access and who.sees(access.owner, access.audience) else None


def may_see(who: Principal, session_id: str) -> bool:
    """Whether the session exists for the caller."""
    return _find(who, session_id) is not None


def check(who: Principal, session_id: str) -> SessionAccess:
    """Refuse a session that the caller may not see, as if it did not exist. Return what their other rights rest on."""
    return or_404(_find(who, session_id), NO_SESSION)


def audiences() -> dict[int, str]:
    """The keys of each private profile's audience, by the profile's id."""
    return dict(Audience.objects.values_list("pk", "keys"))


def is_closed_to(key: str, profile_id: int | None) -> bool:
    """Whether what comes from the profile is hidden from that person or token, or with `ANYBODY` from some."""
    return profile_id is not None and Audience.without(key).filter(pk=profile_id).exists()


def mark(sessions: Sequence[Session]) -> None:
    """Set the `audience` of many sessions with one query."""
    found = audiences() if sessions else {}
    for session in sessions:
        session.audience = found.get(session.source or 0)


def marked(session_id: str) -> Session | None:
    """Get a session with its `audience`, in one query."""
    query = f"SELECT s.*, a.keys AS audience FROM {_JOINED} WHERE s.id = %s"
    return next(iter(Session.objects.raw(query, [session_id])), None)

"""Whether somebody may see one session. `Principal.visible` answers the same for a query's rows."""

from collections.abc import Sequence

from agentcore.text import clean
from dashboard.access import Principal
from dashboard.lib import sql
from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.models.privacy import Audience

CHANGES = "rights"  # the group that is woken when somebody's rights change
NO_SESSION = "There is no such session."
_JOINED = "dashboard_session s LEFT JOIN dashboard_audience a ON a.profile_id = s.source_profile WHERE s.id = %s"


def may_see(who: Principal, session_id: str) -> bool:
    """Whether the session exists for the caller."""
    row = sql.first_row(f"SELECT s.owner, a.keys FROM {_JOINED}", clean(session_id))
    return row is not None and who.sees(*row)


def check(who: Principal, session_id: str) -> None:
    """Refuse a session that the caller may not see, as if it did not exist."""
    if not may_see(who, session_id):
        raise Refused(404, NO_SESSION)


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
    return next(iter(Session.objects.raw(f"SELECT s.*, a.keys AS audience FROM {_JOINED}", [session_id])), None)

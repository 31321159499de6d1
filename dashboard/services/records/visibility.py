"""Whether somebody may see one session. `Principal.visible` answers the same for a query's rows."""

from agentcore.text import clean
from dashboard.access import Principal
from dashboard.lib import sql
from dashboard.lib.errors import Refused

NO_SESSION = "There is no such session."
_QUERY = """
    SELECT s.owner, a.keys FROM dashboard_session s
    LEFT JOIN dashboard_audience a ON a.profile_id = s.source_profile WHERE s.id = %s
"""


def may_see(who: Principal, session_id: str) -> bool:
    """Whether the session exists for the caller."""
    row = sql.first_row(_QUERY, clean(session_id))
    return row is not None and who.sees(*row)


def check(who: Principal, session_id: str) -> None:
    """Refuse a session that the caller may not see, as if it did not exist."""
    if not may_see(who, session_id):
        raise Refused(404, NO_SESSION)

"""Whether a session's owner still has the rights that it was started with."""

from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.services import permissions, principals


def obstacle(session_id: str) -> str:
    """Why the owner could not give the session work now, or the empty text."""
    session = Session.objects.get(pk=session_id)
    if not (owner := principals.with_key(session.owner)) or "run" not in owner.scopes:
        return f"Its owner, {session.started_by}, may no longer run sessions."
    if not owner.sees(session.owner, session.audience):
        return f"Its profile is no longer shared with its owner, {owner.name}."
    try:
        permissions.check_work(session_id, owner)
    except Refused as refusal:
        return f"Its owner, {owner.name}, would be refused now: {refusal}"
    return ""

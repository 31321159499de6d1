"""What templates ask about private sessions."""

from collections.abc import Iterable
from typing import Any

from django import template

from dashboard.access import BUILT_IN_KEYS, Principal
from dashboard.audiences import EVERYONE
from dashboard.services.records import drafts, visibility
from dashboard.services.sessions import undecidable

register = template.Library()
register.filter("lacks_approver", undecidable.lacks_approver)
register.filter("is_private_draft", drafts.is_private)


@register.filter
def sees(who: Principal, session_id: str | None) -> bool:
    return session_id is not None and visibility.may_see(who, session_id)


@register.filter
def has_company(who: Principal, directory: Iterable[str]) -> bool:
    """Whether there is another person, or a token that an admin has made."""
    return bool(set(directory) - {who.key, EVERYONE, *BUILT_IN_KEYS})


@register.filter
def has_own_profile(who: Principal, rows: Iterable[dict[str, Any]]) -> bool:
    return any(row["thing"].key == f"own:{who.key}" for row in rows)

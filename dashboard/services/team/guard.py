"""Refuses a request whose address names something that its caller may not see, before any view runs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agentcore.text import clean
from dashboard.access import Principal
from dashboard.lib.errors import or_404
from dashboard.models import Approval
from dashboard.services.records import drafts, visibility

GUARDED = frozenset({"session_id", "approval_id", "key"})


def check(who: Principal, arguments: Mapping[str, Any]) -> Principal:
    """Judge a route's arguments by their names, so that a new route which uses them is covered too.

    Return the caller for the rest of this request, whose checks of the same session then need no query.
    """
    if "session_id" in arguments:
        who = replace(who, addressed=visibility.check(who, arguments["session_id"]))
    if "approval_id" in arguments and who.sees_all:  # the others lack the scope for any approval
        named = Approval.objects.filter(pk=clean(arguments["approval_id"]))
        or_404(who.without_private(named).values("pk").first(), "There is no such approval.")
    if "key" in arguments:
        drafts.check(who, arguments["key"], arguments.get("number"))
    return who

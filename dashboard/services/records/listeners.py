"""What else happens, in the same transaction, when an event is appended."""

from collections.abc import Callable
from typing import Any

from dashboard.services import audit
from dashboard.services.notifications import attention, webhooks
from dashboard.services.permits import uses

Follower = Callable[[str, str, dict[str, Any]], None]  # given the session's id, the event's type and its data
FOLLOWERS: list[Follower] = [audit.follow, attention.follow, uses.follow, webhooks.follow]

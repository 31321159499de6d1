"""Counts the uses of known reads and rules from the log."""

from typing import Any

from django.db.models import F
from django.utils import timezone

from dashboard.models import KnownRead, Permit, Rule

_COUNTED: dict[tuple[str, object], type[Permit]] = {("verdict", "known_read"): KnownRead, ("write", "rule"): Rule}


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    model = _COUNTED.get((kind, data.get("code")))
    if model and data["permit_id"]:
        model._default_manager.filter(pk=data["permit_id"]).update(uses=F("uses") + 1, used_at=timezone.now())

"""Says what released a write, and which people stand behind that."""

from dataclasses import dataclass
from typing import Any

from dashboard.lib import sql
from dashboard.models import Allowance, Approval, Release


@dataclass(frozen=True)
class Released:
    """`grant_id` is of the rule, the skill's release or the allowance. A rule for one page has none."""

    words: str
    people: list[str]
    grant_id: str = ""


def approvers(approval: Approval) -> list[str]:
    return [approval.decided_by]


def of_write(event: dict[str, Any]) -> Released:
    words, permit_id = event["released_by"], event.get("permit_id") or ""
    if event.get("code") == "skill_rule":
        release = (
            Release.objects.select_related("version__skill").defer("version__content").filter(pk=permit_id).first()
        )
        if release:
            version, by = release.version, release.released_by
            return Released(f"version {version.number} of the skill {version.skill}, released by {by}", [by], permit_id)
    if by := event.get("granted_by"):
        return Released(f"{words}, granted by {by}", [by], permit_id)
    if event.get("allowance_id") and (allowance := sql.get(Allowance, event["allowance_id"])):
        return Released(words, [allowance.granted_by], allowance.pk)
    if event.get("approval_id") and (approval := sql.get(Approval, event["approval_id"])):
        return Released(words, approvers(approval))
    return Released(words, [], permit_id)

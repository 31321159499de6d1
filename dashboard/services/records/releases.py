"""Says what released a write, and which people stand behind that."""

from dataclasses import dataclass
from typing import Any

from dashboard.lib import sql
from dashboard.models import Allowance, Approval, Release, Token


@dataclass(frozen=True)
class Released:
    """`grant_id` is of the rule, the skill's release or the allowance. A rule for one page has none."""

    words: str
    people: list[str]
    grant_id: str = ""


def approvers(approval: Approval) -> list[str]:
    """Who said yes to a card. Where two people had to, a token is named with its maker, as whom it voted."""
    if not (approval.quorum and approval.votes):
        return [approval.decided_by]
    keys = (vote["key"].partition("-") for vote in approval.votes)
    tokens = Token.objects.filter(pk__in=[number for kind, _, number in keys if kind == "token"])
    return [*(vote["name"] for vote in approval.votes), *tokens.values_list("made_by__username", flat=True)]


def of_write(event: dict[str, Any]) -> Released:
    """`agreed_by` has the people behind a permission that several gave. The event's words name them already."""
    words, permit_id, agreed = event["released_by"], event.get("permit_id") or "", event.get("agreed_by") or []
    if event.get("code") == "skill_rule":
        of_id = Release.objects.select_related("version__skill").defer("version__content").filter(pk=permit_id)
        if release := of_id.first():
            version, by = release.version, release.released_by
            words = f"version {version.number} of the skill {version.skill}, released by {by}"
            return Released(
                f"{words}, agreed by {' and '.join(agreed)}" if agreed else words, agreed or [by], permit_id
            )
    if by := event.get("granted_by", ""):
        return Released(words if agreed else f"{words}, granted by {by}", agreed or [by], permit_id)
    if event.get("allowance_id") and (allowance := sql.get(Allowance, event["allowance_id"])):
        return Released(words, agreed or [allowance.granted_by], allowance.pk)
    if event.get("approval_id") and (approval := sql.get(Approval, event["approval_id"])):
        return Released(words, approvers(approval))
    return Released(words, agreed, permit_id)

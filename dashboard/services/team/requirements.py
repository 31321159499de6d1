"""Sets and lifts the requirement that two people agree, for a site or for a profile."""

import re
from collections.abc import Iterable
from typing import Annotated, Self

from django.db import transaction
from pydantic import AfterValidator, BaseModel, Field, model_validator

from agentcore.security.gate import quorum
from agentcore.security.gate.cards import Question
from agentcore.security.network.sites import check_host_pattern, endpoint_of
from agentcore.text import clean
from dashboard import bus
from dashboard.access import Principal
from dashboard.audiences import ANYBODY, admits
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Approval, Profile, Requirement
from dashboard.models.privacy import Audience
from dashboard.services import audit, voters, votes
from dashboard.services.sessions import undecidable
from dashboard.services.vault import profiles

_PRIVATE = "Its sessions are private, so the profile has to be shared with another operator."


def _check_site(text: str) -> str:
    site = text and check_host_pattern(text)
    endpoint = endpoint_of(f"http://{site}")
    if text and not (endpoint and all(endpoint[0].split("."))):
        raise ValueError(f'"{clean(text)}" is not a host. Write it like example.com or localhost:3000.')
    return re.sub(r":0+(\d+)$", r":\1", site)  # a port is matched as text


class NewRequirement(BaseModel, str_strip_whitespace=True, extra="forbid"):
    """Either a `site`, which is a host with its subdomains and an optional port, or the name of a `profile`."""

    site: Annotated[str, Field(max_length=260), AfterValidator(_check_site)] = ""
    profile: str = Field("", max_length=200)
    author_may_agree: bool = False

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if bool(self.site) == bool(self.profile):
            raise ValueError("Name either a site or a profile.")
        return self


def for_profile(rows: Iterable[Requirement], profile_id: int | None) -> tuple[quorum.Requirement, ...]:
    """The requirements for a session with that profile."""
    return tuple(each.for_gate for each in rows if each.profile_id in (None, profile_id))


def listed(who: Principal) -> list[Requirement]:
    who.require("admin")
    return list(Requirement.objects.select_related("profile").defer("profile__login").order_by("created_at"))


def _profile_called(name: str, who: Principal) -> Profile:
    found = [each for each in profiles.listed(who) if name in (each.key, each.label)]
    return or_404(next(iter(found), None), f"There is no profile “{clean(name)}”.")


def warning(requirement: Requirement) -> str:
    """Say so if too few people could approve what it governs."""
    audience = Audience.of(requirement.profile_id)
    able = [each.name for each in voters.approvers_in(audience)]
    remedy = "Invite somebody in Settings → People." if admits(audience, ANYBODY) else _PRIVATE
    if len(able) < 2:
        few = f"Only {able[0]} can" if able else "Nobody can"
        return f"{few} approve here, so no change can be made until there are two people who can. {remedy}"
    if len(able) == 2 and not requirement.author_may_agree:
        few = f"Only {voters.names_of(able)} can"
        return f"{few} approve here, so no task that either of them gives can be approved. {remedy}"
    return ""


def _places_of(card: Question) -> list[str]:
    """A stored card may have no `places`."""
    return card.places or [card.action.page_url, *(each.url for each in card.requests)]


def _apply() -> None:
    """Bring the waiting cards and the workers up to date."""
    rows = list(Requirement.objects.all())
    for approval in Approval.objects.filter(status="pending").select_related("session").order_by("pk"):
        needed = quorum.required_at(_places_of(approval.card), for_profile(rows, approval.session.profile_id))
        if needed != approval.quorum and Approval.objects.filter(pk=approval.pk, status="pending").update(
            quorum=needed
        ):
            approval.refresh_from_db(fields=["quorum", "votes"])
            votes.announce(approval)
    undecidable.warn_all()
    bus.wake_worker("requirements")


@transaction.atomic
def put(new: NewRequirement, who: Principal) -> Requirement:
    """Set a requirement, or change whether the author may be one of the two."""
    who.require("admin")
    subject = {"site": new.site} if new.site else {"profile": _profile_called(new.profile, who)}
    terms = {"author_may_agree": new.author_may_agree, "set_by": who.name}
    requirement, _ = Requirement.objects.update_or_create(**subject, defaults=terms)
    author = "may" if new.author_may_agree else "may not"
    audit.record(who, "rule", f"Required two people for {requirement}. The task’s author {author} be one of them")
    _apply()
    return requirement


@transaction.atomic
def lift(requirement_id: str, who: Principal) -> None:
    who.require("admin")
    found = Requirement.objects.select_for_update().filter(pk=clean(requirement_id)).first()
    requirement = or_404(found, "There is no such requirement. It may have been lifted already.")
    audit.record(who, "rule", f"Lifted the requirement of two people for {requirement}")
    requirement.delete()
    _apply()


def check_may_delete(profile: Profile) -> None:
    """Refuse to delete a profile that has a requirement, since one of the same name would have none."""
    if Requirement.objects.filter(profile=profile).exists():
        raise Refused(409, f"Two people must agree to changes with {profile}. An admin has to lift that first.")

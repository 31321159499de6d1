"""The votes on a card where two people must agree."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver

from agentcore.security.gate.quorum import ALONE, Backing, Quorum
from agentcore.text import clean, map_strings
from dashboard.access import Principal
from dashboard.audiences import ANYBODY, admits
from dashboard.lib.errors import Refused
from dashboard.models import Approval, Author, Guest, Session
from dashboard.models.privacy import Audience
from dashboard.services import answers, audit, voters
from dashboard.services.allowances import grants as allowances
from dashboard.services.answers import Answer
from dashboard.services.records import log
from dashboard.services.vault import secrets
from dashboard.services.voters import Voter

SHARE_IT = "Share its profile with an operator in Settings → Profiles, or the card will expire."


@dataclass(frozen=True)
class Tally:
    """Who has agreed to a card, and who still could. `voters` and the lists after it are set while it waits for two."""

    required: int
    agreed: list[str]
    voters: list[Voter] = field(default_factory=list)
    awaited: list[Principal] = field(default_factory=list)
    authors: list[Principal] = field(default_factory=list)  # who could approve, and do not count here
    is_private: bool = False

    @property
    def missing(self) -> int:
        return self.required - len(self.agreed)

    @property
    def shortage(self) -> str:
        """Say so if too few people are left to agree, and what helps."""
        if self.required < 2 or len(self.awaited) >= self.missing:
            return ""
        if self.is_private:
            return f"Too few people who may see this private session can approve. {SHARE_IT}"
        return "Too few people can approve this. An admin can add somebody, or change the requirement in Settings."

    @property
    def version(self) -> str:
        shown = [self.as_json(), [each.vote for each in self.voters], [each.key for each in self.authors]]
        return hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()[:16]

    def as_json(self) -> dict[str, Any]:
        awaited = [each.name for each in self.awaited]
        return {"votes": len(self.agreed), "required": self.required, "agreed": self.agreed, "awaited": awaited}


class _Electorate:
    """Whose yes counts on one card."""

    def __init__(self, approval: Approval) -> None:
        session = Session.objects.filter(pk=approval.session_id)
        audience = Audience.objects.filter(pk__in=session.values("source_profile"))
        self.audience = audience.values_list("keys", flat=True).first()
        self.barred = voters.InSession(approval.session_id).authors if approval.quorum == Quorum.TWO_OTHERS else set()

    def counts(self, voter: Voter) -> bool:
        return voter.person.key not in self.barred and admits(self.audience, voter.credential.key)


def tally(approval: Approval) -> Tally:
    if not approval.quorum:
        return Tally(1, [approval.decided_by] if approval.status in ("approved", "void") else [])
    if approval.status != "pending":
        return Tally(2, [each["name"] for each in approval.votes])
    electorate = _Electorate(approval)
    agreed = voters.counted(approval.votes, electorate.counts)
    done = {each.person.key for each in agreed}
    others = [each for each in voters.approvers_in(electorate.audience) if each.key not in done]
    awaited = [each for each in others if each.key not in electorate.barred]
    authors = [each for each in others if each not in awaited]
    return Tally(2, list(map(str, agreed)), agreed, awaited, authors, not admits(electorate.audience, ANYBODY))


def announce(approval: Approval, by: str = "") -> None:
    """Log a waiting card's tally, which has changed. `by` has just voted, if somebody has."""
    log.append(approval.session_id, {"type": "vote", "approval_id": approval.pk, "by": by, **tally(approval).as_json()})


def lock(approval: Approval) -> bool:
    """Lock a card and read its votes again. Return False if it is closed, or its requirement has changed."""
    unchanged = Approval.objects.filter(pk=approval.pk, status="pending", quorum=approval.quorum)
    if not unchanged.update(quorum=approval.quorum):
        return False
    approval.refresh_from_db(fields=["votes"])
    return True


def cast(approval: Approval, who: Principal, answer: Answer) -> list[Voter]:
    """Add a yes to a locked card, and return those that count. Votes that no longer count are dropped."""
    person, electorate = voters.check_counts(who), _Electorate(approval)
    through = "" if person.key == who.key else f"This token votes as {person.name}. "
    if person.key in electorate.barred:
        problem = "Two people besides this work’s authors must agree to it"
        raise Refused(403, f"{through}{problem}, and {f'{person.name} is' if through else 'you are'} an author.")
    earlier = voters.counted(approval.votes, electorate.counts)
    if any(each.person.key == person.key for each in earlier):
        subject = f"{through}They have" if through else "You have"
        raise Refused(409, f"{subject} agreed already. This waits for a second person.")
    if answer.allowance:
        allowances.check_on_card(answer.allowance, approval.card)
    given = answer.model_dump(mode="json") | {"note": secrets.redact(answer.note, approval.session_id)}
    vote = voters.vote_of(who)
    vote["answer"] = map_strings(given, clean)
    agreed = [*earlier, Voter(person, who, vote)]
    approval.votes = [each.vote for each in agreed]
    approval.save(update_fields=["votes"])
    _record(approval, agreed, answer)
    if len(agreed) < 2:
        announce(approval, str(agreed[-1]))
    return agreed


def _record(approval: Approval, agreed: list[Voter], answer: Answer) -> None:
    card, voter = approval.card, agreed[-1]
    what = f"{card.request.method} {card.request.url}" if card.request else card.action.summary
    more = f", and to {beyond}" if (beyond := answers.beyond_the_card(answer)) else ""
    summary = f"Agreed, as the {'second' if agreed[1:] else 'first'} of two, to {what}{more}"
    facts = {"code": "vote", "approval_id": approval.pk, "answer": voter.vote["answer"]["note"]}
    names = audit.as_lines([voter.person.name, voter.credential.name])
    audit.record(str(voter), "approval", summary, approval.session_id, approvers=names, **facts)


def answer_of(voter: Voter) -> Answer:
    return answers.stored(voter.vote["answer"])


def joining(approval: Approval, seen: str, note: str) -> Answer:
    """The first person's answer as another's, if it is still the one in the tally whose version they have `seen`."""
    if approval.status != "pending":
        return Answer(decision="approve")  # which is refused, with the card's fate
    if not (now := tally(approval)).voters or now.version != seen:
        raise Refused(409, "The votes on this card have changed. Read it again.")
    return answer_of(now.voters[0]).model_copy(update={"note": note})


def outcome(agreed: list[Voter]) -> Answer:
    """What two people have agreed to, with the notes of both."""
    first, second = map(answer_of, agreed)
    notes = " ".join(dict.fromkeys(filter(None, (first.note, second.note))))
    return answers.in_common(first, second).model_copy(update={"note": notes})


def backing(approval_id: str) -> Backing:
    """How the votes of an approved card count now."""
    found = Approval.objects.filter(pk=approval_id).values_list("session", "votes").first()
    return voters.InSession(found[0]).backing(found[1]) if found else ALONE


@receiver(post_save, sender=Author)
@receiver(post_save, sender=Guest)
def recount_on_commit(**_: Any) -> None:
    """Recount once a change of who counts is committed: of somebody's rights, or of a session's authors."""
    transaction.on_commit(_recount, robust=True)


def _recount() -> None:
    """Announce the tally of each card that waits for two, if it is no longer the one last announced."""
    for approval in Approval.objects.filter(status="pending", quorum__gt=0).order_by("pk"):
        with transaction.atomic():
            if not lock(approval):
                continue
            events = approval.session.events.filter(type__in=("approval", "vote"), data__approval_id=approval.pk)
            told = events.order_by("seq").values_list("data", flat=True).last() or {}
            if told | tally(approval).as_json() != told:
                announce(approval)

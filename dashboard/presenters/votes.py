"""The contexts of card_votes.html and agreement.html: who has agreed to a card, or to a stored permission."""

from typing import Any

from django.http import HttpRequest

from dashboard.access import person
from dashboard.models import Approval, Requirement
from dashboard.presenters.allowances import line_in_words
from dashboard.services import answers, voters, votes
from dashboard.services.team import agreements

_MOST_NAMED = 8


def _awaited(tally: votes.Tally) -> str:
    names = [each.name for each in tally.awaited]
    if len(names) <= tally.missing:
        return voters.names_of(names)
    shown = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED + 1 else names
    return f"{'one' if tally.missing == 1 else 'two'} of {voters.names_of(shown)}"


def of_card(approval: Approval) -> dict[str, Any]:
    tally = votes.tally(approval)
    context = {"approval": approval, "tally": tally, "version": tally.version, "awaited": _awaited(tally)}
    context["authors"] = voters.names_of(each.name for each in tally.authors)
    if not tally.voters:
        return context
    answer = votes.answer_of(tally.voters[0])
    context |= {"first": tally.voters[0], "answer": answer, "beyond": answers.beyond_the_card(answer)}
    if terms := answer.allowance:
        context |= {"lines": terms.lines, "sentences": [line_in_words(line, terms.period) for line in terms.lines]}
    elif answer.scope in answers.PERMIT_SCOPES:
        context["permits"] = [each.for_any_field() if answer.any_field else each for each in approval.card.permits]
    return context


def _requirements(request: HttpRequest) -> list[Requirement]:
    """All requirements, read once for a page."""
    if "requirements" not in vars(request):
        vars(request)["requirements"] = list(Requirement.objects.select_related("profile").defer("profile__login"))
    return list(vars(request)["requirements"])


def of_permission(permission: agreements.Permission, request: HttpRequest) -> dict[str, Any]:
    """Empty unless a requirement can concern it."""
    who, addresses = person(request.user), agreements.addresses_of(permission)
    rows = [each for each in _requirements(request) if any(map(each.for_gate.covers, addresses))]
    if rows and (session := getattr(permission, "session", None) or getattr(permission, "only_in", None)):
        rows = [each for each in rows if each.profile_id in (None, session.profile_id)]
    if not rows:
        return {}

    def named(chosen: list[Requirement]) -> str:
        unseen = "a profile that is not shared with you"
        names = (
            str(each) if not each.profile or who.is_admin or each.profile.is_open_to(who.key) else unseen
            for each in chosen
        )
        return voters.names_of(dict.fromkeys(names))

    agreed = voters.counted(permission.all_votes)
    strict = [each for each in rows if not each.author_may_agree]
    is_wanted = len(agreed) < (3 if strict else 2)
    return {
        "permission": permission,
        "kind": agreements.KINDS[type(permission)],
        "version": agreements.version_of(permission),
        "where": named(rows),
        "excludes_authors": named(strict) if is_wanted else "",
        "voters": agreed,
        "names": voters.names_of(agreed),
        "may_agree": is_wanted and "approve" in who.scopes and who.key not in {each.person.key for each in agreed},
    }

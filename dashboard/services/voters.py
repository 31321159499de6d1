"""Counts people, not credentials: whose votes count now, and who is an author of a session's work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from django.contrib.auth.models import User

from agentcore.security.gate.quorum import ALONE, Backing, Quorum
from dashboard.access import BUILT_IN_KEYS, ROLES, Principal, key_of, role_of
from dashboard.audiences import admits
from dashboard.lib.errors import Refused
from dashboard.models import Author, Guest, Session, Token
from dashboard.models.votes import Vote
from dashboard.services import principals


@dataclass(frozen=True)
class Voter:
    """A vote that counts. `credential` gave it, and is the `person` or a token of theirs."""

    person: Principal
    credential: Principal
    vote: Vote

    def __str__(self) -> str:
        is_token = self.credential.key != self.person.key
        return f"{self.person.name}, by {self.credential.name}" if is_token else self.person.name


def vote_of(who: Principal) -> Vote:
    return Vote(key=who.key, name=who.name)


def names_of(voters: Iterable[object]) -> str:
    *others, last = [*map(str, voters)] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def approvers() -> list[Principal]:
    """The people who may approve, by name."""
    users = User.objects.filter(is_active=True).prefetch_related("groups").order_by("username")
    roles = ((user, role_of(user)) for user in users)
    return [Principal(str(user), key_of(user), ROLES[role], role) for user, role in roles if "approve" in ROLES[role]]


def approvers_in(audience: str | None) -> list[Principal]:
    """The people who could vote on a card of that audience, themselves or by a token that is in it."""
    members = (principals.with_key(key) for key in (audience or "").split() if key.startswith("token-"))
    makers = _people_behind([each.key for each in members if each and "approve" in each.scopes])
    return [each for each in approvers() if admits(audience, each.key) or each.key in makers]


def _people_behind(keys: Iterable[str]) -> set[str]:
    """The keys of the people among these, and of the makers of the tokens, revoked or not."""
    numbers = [number for kind, _, number in (key.partition("-") for key in keys) if kind == "token"]
    makers = Token.objects.filter(pk__in=numbers).values_list("made_by", flat=True)
    return {key for key in keys if key.startswith("user-")} | {key_of(User(pk=each)) for each in makers}


def _person_of(credential: Principal) -> Principal | None:
    """The person whom a credential votes as, if they may approve."""
    if "approve" not in credential.scopes:
        return None
    if credential.role:
        return credential
    maker = next(map(principals.with_key, _people_behind([credential.key])), None)
    return maker if maker and "approve" in maker.scopes else None


def check_counts(who: Principal) -> Principal:
    """Return the person whom the caller votes as, or refuse a caller who is none."""
    if who.key in BUILT_IN_KEYS:
        problem = (
            f"Two people must agree to this, and the built-in {who.name.removesuffix(' token')} token is no person."
        )
        raise Refused(403, f"{problem} Its yes does not count. Use the dashboard, or a token that you made.")
    if not (person := _person_of(who)):
        raise Refused(403, "Two people must agree to this. A token votes as its maker, who may no longer approve.")
    return person


def counted(votes: Iterable[Vote], counts: Callable[[Voter], bool] = lambda voter: True) -> list[Voter]:
    """The first vote of each person, of those whose credential and person may still approve."""
    voters: dict[str, Voter] = {}
    for vote in votes:
        credential = principals.with_key(vote["key"])
        if credential and (person := _person_of(credential)) and counts(voter := Voter(person, credential, vote)):
            voters.setdefault(person.key, voter)
    return list(voters.values())


def note_author(session_id: str, key: str) -> None:
    Author.objects.get_or_create(session_id=session_id, key=key)


class InSession:
    """Weighs votes for one session. It asks the database nothing until two people have voted."""

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self._known: dict[tuple[str, ...], Backing] = {}

    @cached_property
    def authors(self) -> set[str]:
        """The keys of its owner, its schedule's owner and whoever else gave it work, each as a person."""
        owners = Session.objects.filter(pk=self._session_id).values_list("owner", "schedule__owner").first() or ()
        guests = Guest.objects.filter(session_id=self._session_id).values_list("key", flat=True)
        others = Author.objects.filter(session_id=self._session_id)
        return _people_behind([*filter(None, owners), *guests, *others.values_list("key", flat=True)])

    def backing(self, votes: list[Vote]) -> Backing:
        if len(votes) < 2:
            return ALONE
        if (keys := tuple(each["key"] for each in votes)) not in self._known:
            self._known[keys] = self._weigh(counted(votes))
        return self._known[keys]

    def _weigh(self, voters: list[Voter]) -> Backing:
        if len(voters) < 2:
            return ALONE
        others = [each for each in voters if each.person.key not in self.authors]
        quorum = Quorum.TWO_OTHERS if len(others) >= 2 else Quorum.TWO
        return Backing(quorum, names_of(voters), tuple(each.person.name for each in voters))

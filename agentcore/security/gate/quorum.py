"""Two-person approval: how many people a place requires, and how many stand behind a permission."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from agentcore.security.network.sites import endpoint_of, is_address, matches_host

_LOGIN = "login:"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "::", "0.0.0.0", "::ffff:7f00:1")


class Quorum(IntEnum):
    """How many people must agree, or have. A permission holds wherever its quorum is at least the required one."""

    ONE = 0
    TWO = 1
    TWO_OTHERS = 2  # neither of them is an author of the session's work


@dataclass(frozen=True)
class Backing:
    """The people behind a stored permission, as they count in one session. `by` names them if they are several."""

    quorum: Quorum = Quorum.ONE
    by: str = ""
    people: tuple[str, ...] = ()  # by their own names, also if a token voted


ALONE = Backing()


def login_at(domain_or_origin: str) -> str:
    """Spell the login state of a cookie's domain, or of a storage's origin, as a place."""
    endpoint = endpoint_of(domain_or_origin)
    return _LOGIN + (endpoint[0] if endpoint else domain_or_origin.lower().strip("[]").rstrip("."))


def is_login(place: str) -> bool:
    return place.startswith(_LOGIN)


@dataclass(frozen=True)
class Requirement:
    """`site` is a host pattern. Without one, it is for all that the session does."""

    site: str
    quorum: Quorum

    def covers(self, place: str) -> bool:
        """Whether it governs an address, or what `login_at` spells."""
        own = endpoint_of(f"http://{self.site}")
        if not (self.site and own):
            return True
        if is_login(place):
            return _shares_cookies(place.removeprefix(_LOGIN), own[0])
        if matches_host(place, [self.site]):
            return True
        # One port of this machine is one server, whichever name it is given.
        other = endpoint_of(place)
        is_local = _is_this_machine(own[0]) and self.site.endswith(f":{own[1]}")
        return bool(is_local and other and _is_this_machine(other[0]) and other[1] == own[1])


def _is_this_machine(host: str) -> bool:
    return host in _THIS_MACHINE or host.endswith(".localhost") or (is_address(host) and host.startswith("127."))


def _shares_cookies(domain: str, host: str) -> bool:
    """Whether a cookie of that domain goes to the host or to a subdomain of it. Cookies know no ports."""
    name = domain.lstrip(".")
    if name == host or (name in _THIS_MACHINE and host in _THIS_MACHINE):
        return True
    return not is_address(host) and (name.endswith(f".{host}") or (domain != name and host.endswith(domain)))


def required_at(places: Iterable[str], requirements: Iterable[Requirement]) -> Quorum:
    """The strictest requirement for any of the places."""
    places = ["", *places]
    return max((each.quorum for each in requirements if any(map(each.covers, places))), default=Quorum.ONE)

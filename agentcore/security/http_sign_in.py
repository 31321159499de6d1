"""HTTP sign-in (Basic and Digest): the name and password that were given for each origin, and how they fared."""

from collections import deque
from dataclasses import dataclass, field
from urllib.parse import unquote

from agentcore.browser.chromium.interception import Challenge
from agentcore.errors import ActionError, Blocked
from agentcore.security.gate.state import GateState
from agentcore.security.network.sites import origin_of
from agentcore.security.secrets import PLACEHOLDER
from agentcore.userinfo import MASK, Userinfo

_REMEMBERED_REQUESTS = 500


@dataclass
class _Given:
    userinfo: Userinfo  # a secret is filled in only when the site asks
    requests: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_REQUESTS))
    refused_in: set[str] = field(default_factory=set)  # realms


class HttpSignIns:
    def __init__(self, state: GateState) -> None:
        self._state = state
        self._given: dict[str, _Given] = {}  # by origin
        self._in_browser: dict[str, Userinfo] = {}  # what the browser remembers, and sends unasked

    async def check(self, url: str, userinfo: Userinfo) -> Userinfo:
        """Fail unless that sign-in may go to the address. A masked password becomes the one that it stands for."""
        vault, origin = self._state.vault, origin_of(url)
        if unquote(userinfo.password) == MASK:
            if not (known := vault.hidden_in_address(url, userinfo.name)):
                raise ActionError(f"The password in that address was not kept. {_how_to(origin)}")
            userinfo = known
        if PLACEHOLDER.search(text := f"{userinfo.name}:{userinfo.password}"):
            await self._state.reload_secrets()
            if any(each.kind == "totp" for each in vault.named_in(text, origin, "address")):
                raise Blocked("HTTP sign-in sends its password with every request, so it cannot take a one-time code.")
        return userinfo

    def give(self, url: str, userinfo: Userinfo) -> None:
        """Keep a checked sign-in for the address's origin, and for no other."""
        self._given[origin_of(url)] = _Given(userinfo)
        if userinfo.password and not PLACEHOLDER.search(userinfo.password):
            self._state.activity.passwords.add(unquote(userinfo.password))

    def answer(self, challenge: Challenge) -> tuple[str, str] | None:
        """The name and password for a challenge. A request that is challenged again has had them refused."""
        origin, state = origin_of(challenge.origin), self._state
        if not (given := self._given.get(origin)):
            return None
        if challenge.request_id in given.requests:
            given.refused_in.add(challenge.realm)
            self._in_browser.pop(origin, None)
        if challenge.realm in given.refused_in:
            return None
        try:
            name, password = (self._revealed(each, origin) for each in (given.userinfo.name, given.userinfo.password))
        except ActionError:  # the secret was removed, or is now for other sites
            del self._given[origin]
            return None
        if PLACEHOLDER.search(given.userinfo.password):
            state.activity.private.add(password)
        given.requests.append(challenge.request_id)
        self._in_browser[origin] = given.userinfo
        return name, password

    def explain(self, origin: str) -> str:
        """Say why a challenge of that origin got no answer, and what to do."""
        given = self._given.get(origin := origin_of(origin))
        if given and given.refused_in:
            return f"{origin} refused the name or the password of the HTTP sign-in. Check both before you try again."
        return f"{origin} asks for an HTTP sign-in. {_how_to(origin)}"

    def confirm(self, url: str, status: int | None) -> None:
        """Fail if the page that was opened with a sign-in did not take it."""
        given = self._given.get(origin := origin_of(url))
        if given and given.refused_in and status == 401:
            raise ActionError(self.explain(origin))
        if given and (earlier := self._in_browser.get(origin, given.userinfo)).name != given.userinfo.name:
            raise ActionError(
                f'The browser is still signed in to {origin} as "{unquote(earlier.name)}", until it is closed. '
                "Run `close`, then open the address again."
            )

    def browser_closed(self) -> None:
        self._in_browser.clear()
        for given in self._given.values():
            given.requests.clear()

    def _revealed(self, spelt: str, origin: str) -> str:
        # Escapes are undone around the placeholders only, so that an escaped one is not filled in.
        parts = PLACEHOLDER.split(spelt)
        parts[::2] = map(unquote, parts[::2])
        parts[1::2] = [self._state.vault.reveal(f"{{{{secret:{name}}}}}", origin) for name in parts[1::2]]
        return "".join(parts)


def _how_to(origin: str) -> str:
    example = origin.replace("://", "://USER:{{secret:NAME}}@")
    return f"Open {example}/… with a stored secret, or have a person sign in at the controls."

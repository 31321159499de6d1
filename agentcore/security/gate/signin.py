"""Follows a sign-in through its writes (name, password, second factor, redirects), so that it asks once."""

import re
from dataclasses import dataclass, field
from time import monotonic

from agentcore.browser.reading.facts import Facts
from agentcore.security.gate.calls import DELETE_WORDS, Call
from agentcore.security.gate.facts import Consent
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.risk import risky_address
from agentcore.security.gate.values import Values
from agentcore.security.network.sites import same_site, site_of

_LASTS_SECONDS = 300
_CREDENTIALS = ("username", "password", "code")
_GOES_ON = re.compile(r"(confirm|send)( code)?|(подтвердить|отправить)( код)?|确认", re.IGNORECASE)
_FEDERATION = [{"SAMLResponse"}, {"SAMLRequest"}, {"code", "state"}, {"id_token"}, {"wresult"}]
_FEDERATION_EXTRAS = {"RelayState", "SigAlg", "Signature", "state", "session_state", "iss", "scope", "wa", "wctx"}
_ENDS_A_TOKEN = re.compile(
    rf"{DELETE_WORDS}|(log|sign).?(out|off)|revoc|blacklist|invalidate|regenerate|api[_-]?(token|key)|settings", re.I
)
_TOKEN_KEYS = {
    *("granttype", "refreshtoken", "refresh", "clientid", "clientsecret", "scope", "audience", "resource"),
    *("code", "codeverifier", "redirecturi", "key"),
}


@dataclass
class _SignIn:
    site: str
    consent: Consent
    until: float
    sent: set[str] = field(default_factory=set)
    redirecting: bool = False


class SignIns:
    def __init__(self) -> None:
        self._typed = {kind: Values() for kind in _CREDENTIALS}
        self._other = Values()
        self._current: _SignIn | None = None
        self._issuers: set[str] = set()

    def note_typed(self, field: Facts, kind: str, value: str) -> None:
        """Note typed text by its kind. A field beside a password is the user name, whatever it calls itself."""
        beside_password = any(other.kind == "password" for other in field.fields) and len(field.fields) <= 4
        self._typed.get(kind or ("username" if beside_password else ""), self._other).add(value)

    def note_code(self, placeholder: str) -> None:
        """Note a one-time code by its placeholder, since a call is read with that in the code's place."""
        self._typed["code"].add(placeholder)

    def credentials_in(self, call: Call) -> set[str]:
        from_boxes = "".join(value for _, value in call.fields if len(value) == 1)
        return {kind for kind, values in self._typed.items() if values.in_fields((*call.fields, ("", from_boxes)))}

    def is_sign_in(self, call: Call, target: Facts | None) -> bool:
        """Whether the call signs in. One with more than credentials, or with two passwords, changes an account."""
        kinds = [each.kind for each in target.fields] if target else []
        # A name is in many a later request, so alone it counts only where a field has just asked for it.
        credentials = self.credentials_in(call) - (set() if set(kinds) & set(_CREDENTIALS) else {"username"})
        is_more = call.too_large or kinds.count("password") > 1 or self._other.in_fields(call.fields)
        return bool(credentials) and not (is_more or risky_address(call.url) or call.sounds_destructive)

    def begin(self, url: str, consent: Consent, call: Call | None = None) -> None:
        self._current = _SignIn(site_of(url), consent, monotonic() + _LASTS_SECONDS)
        self._issuers.add(site_of(url))
        if call:
            self._current.sent, self._current.redirecting = self.credentials_in(call), True

    def end(self) -> None:
        self._current = None

    def is_under_way(self, url: str) -> bool:
        return bool(self._current and self._current.site == site_of(url) and monotonic() < self._current.until)

    @property
    def redirecting(self) -> bool:
        return bool(self._current and self._current.redirecting and monotonic() < self._current.until)

    def awaits_code(self, url: str) -> bool:
        return bool(self._current and self.is_under_way(url) and "code" not in self._current.sent)

    def is_next_step(self, intent: Intent) -> bool:
        """Whether the target is the "Confirm" under a second factor, which would be risky anywhere else."""
        target, current = intent.target, self._current
        if not (current and target and intent.verb in ("activate", "submit") and self.is_under_way(target.origin)):
            return False
        label = target.form.submit_label if target.form and intent.verb == "submit" else target.name
        unsent = {each.kind for each in target.fields} & {"password", "code"} - current.sent
        return bool(unsent and _GOES_ON.fullmatch(label))

    def agent_moved_on(self, intent: Intent) -> None:
        """End the sign-in at work away from it, or a code that confirms a payment would pass as a second factor."""
        if not self._current:
            return
        self._current.redirecting = False
        kinds = {intent.target.kind, *(each.kind for each in intent.target.fields)} if intent.target else set()
        if intent.verb in ("navigate", "script") or (intent.verb == "activate" and kinds.isdisjoint(_CREDENTIALS)):
            self.end()

    def consent_for(self, call: Call, target: Facts | None) -> Consent | None:
        """The sign-in's approval, if the call is its next part. Each kind of credential goes once."""
        current = self._current
        if not current or call.method != "POST" or call.too_large:
            return None
        is_next_credential = self._unsent_credentials(call) and self.is_under_way(call.url)
        is_part = self._is_federation(call) or (is_next_credential and self.is_sign_in(call, target))
        return current.consent if is_part else None

    def continue_with(self, call: Call) -> None:
        if self._is_federation(call):
            self._issuers.add(site_of(call.url))
        elif self._current:
            self._current.sent |= self._unsent_credentials(call)
            self._current.redirecting = True

    def _is_federation(self, call: Call) -> bool:
        keys = {key for key, _ in call.body}
        return self.redirecting and any(form <= keys <= form | _FEDERATION_EXTRAS | {"code"} for form in _FEDERATION)

    def _unsent_credentials(self, call: Call) -> set[str]:
        return self.credentials_in(call) - (self._current.sent if self._current else set()) - {"username"}

    def refreshes_token(self, call: Call, page_url: str) -> bool:
        fields = {re.sub(r"[^a-z]", "", key.lower()): value for key, value in call.fields if value != "{}"}
        grants = ("refresh_token", "authorization_code") if self.redirecting else ("refresh_token",)
        path_says_so = bool(re.search(r"(token|auth|session)\w*[/_-]refresh|refresh.?token", call.path))
        says_so = fields["granttype"] in grants if "granttype" in fields else "refreshtoken" in fields or path_says_so
        to_issuer = site_of(call.url) in self._issuers or same_site(call.url, page_url)
        plain = call.method == "POST" and not call.unreadable and fields.keys() <= _TOKEN_KEYS
        if _ENDS_A_TOKEN.search(call.path) or call.sounds_destructive:
            return False
        return says_so and to_issuer and plain and bool(re.search(r"token|refresh|auth|session", call.path, re.I))

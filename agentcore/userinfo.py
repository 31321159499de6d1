"""The name and password in an address: how they are split off, and how the password is hidden in any text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote

MASK = "••••••••"
_REFERENCE = r"\{\{[\w:.-]+\}\}"  # to a secret, or to a skill's parameter
_NAME = rf"(?P<name>(?:{_REFERENCE}|[^\s/?#:\[\"<>]){{0,256}}+)"
_SERVER = r"(?P<server>(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d+)?)"
_NO_PORT = r"(?!\d{0,5}[/?#])"
_NO_SCHEME = r"(?!(?:mailto|sips?|xmpp|tel|data|blob|file|about|javascript|view-source|https?):)(?![^:]*:/)"
# In running text, an address ends at a space or a quote, and a port may be followed by a comma and an email address.
_IN_TEXT = re.compile(
    rf"://{_NAME}:(?!\d{{2,5}}[,;|)'][^@]{{0,200}}@(?![\w.-]+[:/]))(?P<password>[^\s/?#\"<>]{{1,4096}})"
    rf"(?:@{_SERVER}|(?<!\d)(?=…))",
    re.IGNORECASE,
)


def _given(goes_on: str = "") -> str:
    """A pattern for what is given as an address. It may lack its scheme, and its password may have any character."""
    password = rf"(?:{goes_on}[^/?#])*|{_NO_PORT}(?:{goes_on}[^@])*(?<!/)"
    return rf"(?:(?P<scheme>https?://)|{_NO_SCHEME}){_NAME}:(?P<password>{password})@{_SERVER}(?![^\s/?#\"'])"


_AS_ADDRESS = re.compile(r"\s*" + _given(), re.IGNORECASE)
_OPENING = r"(?:[\w-]+ +)*?(?:open|goto|navigate|tab +new) +(?P<quote>[\"'])?"
_IN_COMMAND = re.compile(_OPENING + _given(r"(?(quote)(?!(?P=quote))|(?!\s))"), re.IGNORECASE)
_USERINFO = re.compile(rf"(https?://){_NAME}(?::(?P<password>[^/?#]*))?@", re.IGNORECASE)
_NAME_ALONE = re.compile(r"(https?://)(?P<name>[^/?#]*)@", re.IGNORECASE)


@dataclass(frozen=True)
class Userinfo:
    """A name and a password, spelt as in an address."""

    name: str
    password: str = field(repr=False)


def with_plain_userinfo(text: str) -> str:
    """Escape the password of what was given as an address, so that it is found in any text. Adds a missing scheme."""
    if not (found := _AS_ADDRESS.match(text)):
        return text
    password = re.sub(r'[\s/?#"<>@,;|)\']', lambda odd: quote(odd[0], safe=""), found["password"])
    scheme = found["scheme"] or ("http://" if is_local(found["server"]) else "https://")
    return f"{scheme}{found['name']}:{password}{text[found.end('password') :]}"


def is_local(server: str) -> bool:
    """Whether a host, with or without a port, is one that is reached by HTTP when no scheme is given."""
    return bool(re.fullmatch(r"(?:[^.]+|[\d.]+|.*\.localhost|.*:.*:.*)(?::\d+)?", server))


def split_userinfo(url: str) -> tuple[str, Userinfo | None]:
    """The address without its name and password, and those."""
    if "@" not in url or not (found := _USERINFO.match(url) or _NAME_ALONE.match(url)):
        return url, None
    return found[1] + url[found.end() :], Userinfo(found["name"], found.groupdict().get("password") or "")


def without_userinfo(url: str) -> str:
    return split_userinfo(url)[0]


def hide_passwords(text: str, note: Callable[[str, Userinfo], None] | None = None) -> str:
    """Mask the password of each address in the text. `note` is told each one, after the start of its address."""

    def hide(found: re.Match[str]) -> str:
        password = found["password"]
        if password in ("", MASK) or re.fullmatch(_REFERENCE, password):
            return found[0]
        if note and found["server"]:
            scheme = re.search(r"https?://$", text[max(0, found.start("name") - 8) : found.start("name")], re.I)
            note(f"{scheme[0] if scheme else ''}{found['server']}", Userinfo(found["name"], password))
        start, end = found.span("password")
        return text[found.start() : start] + MASK + text[end : found.end()]

    if "@" in text[:5000] and (command := _IN_COMMAND.match(text[:5000])):
        text = hide(command) + text[command.end() :]
    return _IN_TEXT.sub(hide, text) if "://" in text else text

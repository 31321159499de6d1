"""Derives endpoints, origins and sites from addresses, and matches them against host patterns."""

import contextlib
import ipaddress
import re
from functools import cache
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

from agentcore.text import clean

Endpoint = tuple[str, int]
_DEFAULT_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}
_MENTION = re.compile(
    r"""(?<![\w@./-])(?:(https?)://(?:[^\s/?#]+@)?([\w.-]*\w|\[[0-9a-f:.]+\])|
        (localhost|(?:[a-z0-9-]+\.)+[a-z0-9-]+|\[[0-9a-f:.]+\]|[a-z][\w-]*(?=:\d{4,5}\b)))(?::(\d{1,5}))?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_HOST_PATTERN = re.compile(r"(?:[a-z]+://)?(?:\*\.)?([\w.-]+|\[[0-9a-f:]+\])(?::(\d{1,5}))?/?")


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def has_known_suffix(host: str) -> bool:
    return _suffixes().privatesuffix(host, accept_unknown=False) is not None


def endpoint_of(url: str) -> Endpoint | None:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _DEFAULT_PORTS and parts.hostname:
            return parts.hostname.rstrip("."), parts.port or _DEFAULT_PORTS[parts.scheme]
    return None


def spell_endpoint(endpoint: Endpoint) -> str:
    host, port = endpoint
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def origin_of(url: str) -> str:
    """The origin, without a default port. Empty unless the address is HTTP or WebSocket."""
    if not (endpoint := endpoint_of(url)):
        return ""
    scheme = urlsplit(url).scheme
    return f"{scheme}://{spell_endpoint(endpoint).removesuffix(f':{_DEFAULT_PORTS[scheme]}')}"


def site_of_endpoint(endpoint: Endpoint) -> str:
    """The registrable domain. Where there is none, ports tell unrelated servers apart."""
    domain = None if is_address(endpoint[0]) else _suffixes().privatesuffix(endpoint[0])
    return str(domain or spell_endpoint(endpoint))


def site_of(url: str) -> str:
    return site_of_endpoint(endpoint) if (endpoint := endpoint_of(url)) else ""


def same_site(a: str, b: str) -> bool:
    return site_of(a) == site_of(b) != ""


def mentioned_endpoints(text: str) -> set[Endpoint]:
    """The servers that a person names in a message. A host without a port stands for ports 80 and 443."""
    found: set[Endpoint] = set()
    for _, after_scheme, bare, port in _MENTION.findall(text):
        host = (after_scheme or bare).lower().strip("[]")
        found |= {(host, int(port))} if port else {(host, 80), (host, 443)}
    return found


def check_host_pattern(pattern: str) -> str:
    """Validate and normalize a pattern: a host, which also covers its subdomains, with an optional port."""
    pattern = clean(pattern)  # pydantic cannot report an error that contains a lone surrogate
    if not (found := _HOST_PATTERN.fullmatch(pattern.strip().lower())):
        raise ValueError(f'"{pattern}" is not a host. Write it like example.com or localhost:3000.')
    host = found[1].rstrip(".")
    if not host.isascii():
        host = host.encode("idna").decode()
    if _suffixes().is_public(host, accept_unknown=False):
        raise ValueError(f'"{pattern}" would cover sites of many owners. Name one of them.')
    return f"{host}:{found[2]}" if found[2] else host


def matches_host(url: str, patterns: list[str]) -> bool:
    if not (endpoint := endpoint_of(url)):
        return False
    with_port = spell_endpoint(endpoint)
    spellings = (with_port, with_port.rpartition(":")[0])
    return any(
        spelling == pattern or (spelling.endswith(f".{pattern}") and not is_address(endpoint[0]))
        for pattern in patterns
        for spelling in spellings
    )

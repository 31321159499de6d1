"""Where a session's browser may connect. These rules hold under every policy."""

import asyncio
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from agentcore.errors import Blocked
from agentcore.security.network.sites import (
    Endpoint,
    is_address,
    matches_host,
    site_of,
    site_of_endpoint,
    spell_endpoint,
)

Address = IPv4Address | IPv6Address
_NAT64 = ip_network("64:ff9b::/96")
# Ranges that some versions of Python call global.
_ALSO_PRIVATE = [ip_network(network) for network in ("fec0::/10", "64:ff9b:1::/48", "192.0.0.0/24")]
# Cloud metadata services that lie outside the link-local ranges.
_METADATA = {ip_address(address) for address in ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254")}


class OutOfBounds(Blocked):
    """A refused connection or site. `liftable` names the server if an operator may allow it for the session."""

    def __init__(self, message: str, liftable: str = "") -> None:
        super().__init__(message)
        self.liftable = liftable


def is_own_address(address: Address) -> bool:
    """Whether the address belongs to this machine, tested by binding to it. Nothing is sent."""
    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True


def _unwrap(address: Address) -> Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64 or 1 < int(address) < 2**32:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address


async def resolve(host: str) -> list[Address]:
    """Return a host's addresses. Raises `OSError` for a name that does not exist."""
    if is_address(host):
        return [ip_address(host)]
    if host == "localhost" or host.endswith(".localhost"):
        return [ip_address("127.0.0.1"), ip_address("::1")]
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError as error:
        raise socket.gaierror(socket.EAI_NONAME, str(error)) from error
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


@dataclass
class Boundaries:
    allow_private: bool = False
    own_ports: set[int] = field(default_factory=set)  # the dashboard's and any debugger's, on this machine
    own_endpoints: set[Endpoint] = field(default_factory=set)  # the dashboard behind a proxy
    named: set[Endpoint] = field(default_factory=set)
    trusted_certificates: set[Endpoint] = field(default_factory=set)
    allowed_sites: list[str] = field(default_factory=list)
    blocked_sites: list[str] = field(default_factory=list)
    is_own: Callable[[Address], bool] = is_own_address
    check_more: Callable[[Endpoint], None] = lambda endpoint: None  # raises `OutOfBounds`

    def check_address(self, endpoint: Endpoint, address: Address | None) -> None:
        """Raise unless the browser may connect. `address` is the one to dial, or None if the name is not resolved."""
        self.check_more(endpoint)
        server = spell_endpoint(endpoint)
        address = address and _unwrap(address)
        on_own_port = address is not None and endpoint[1] in self.own_ports
        if endpoint in self.own_endpoints or (
            address and on_own_port and (address.is_loopback or address.is_unspecified or self.is_own(address))
        ):
            raise OutOfBounds(f"{server} is Pilothouse itself, which the browser may never reach.")
        if address is None:
            return
        if address.is_link_local or address.is_multicast or address in _METADATA:
            raise OutOfBounds(f"{server} is a link-local or metadata address, which the browser may never reach.")
        public = address.is_global and not any(address in network for network in _ALSO_PRIVATE)
        if not (public or self.allow_private or endpoint in self.named):
            raise OutOfBounds(f"{server} is a private address that nobody has named for this session.", server)

    def check_site(self, url: str, *, embedded: bool = False) -> None:
        """Apply the site lists to a navigation or a write. Images, scripts and frames may still load from elsewhere."""
        if matches_host(url, self.blocked_sites):
            raise OutOfBounds(f"{site_of(url)} is on this session's list of blocked sites.")
        if self.allowed_sites and not embedded and not matches_host(url, self.allowed_sites):
            raise OutOfBounds(f"{site_of(url)} is not on this session's list of allowed sites.")

    def names_site(self, url: str) -> bool:
        return site_of(url) in map(site_of_endpoint, self.named) or matches_host(url, self.allowed_sites)

    async def permitted_addresses(self, endpoint: Endpoint) -> list[Address]:
        """Resolve a name, and refuse it if any of its addresses is out of bounds. Raises `OSError` if it has none."""
        self.check_address(endpoint, None)
        addresses = await resolve(endpoint[0])
        for address in addresses:
            self.check_address(endpoint, address)
        return addresses

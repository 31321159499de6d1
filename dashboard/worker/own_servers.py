"""The cluster's own servers, PostgreSQL and Redis, which no session's browser may reach."""

import contextlib
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings

from agentcore.security.network.boundaries import Address, Boundaries, is_own_address, resolve
from agentcore.security.network.sites import Endpoint, endpoint_of
from dashboard import bus
from dashboard.config import load_config
from dashboard.services.queue import nodes


def _backing_services() -> set[Endpoint]:
    database = settings.DATABASES["default"]["OPTIONS"]
    hosts = f"{database.get('host', 'localhost')},{database.get('hostaddr', '')}".split(",")
    ports = [int(port or 5432) for port in str(database.get("port", "")).split(",")]
    found = {(host, port) for host in hosts for port in ports}
    redis = urlsplit(load_config().redis_url or "")
    found.add((redis.hostname or "localhost", redis.port or 6379))
    # Behind a Unix socket, the same server usually listens on loopback too.
    return {("localhost" if host.startswith("/") else host.lower(), port) for host, port in found if host}


class OwnServers:
    """The addresses and ports to block, in every combination. Entries are never removed."""

    def __init__(self) -> None:
        self._endpoints: set[Endpoint] = set()
        self._ports: set[int] = set()
        self._addresses: set[Address] = set()

    async def refresh(self) -> None:
        named = _backing_services()
        for server in await bus.db(nodes.servers):
            self._ports.add(server.port)
            self._addresses |= set(map(ip_address, server.addresses))
            self._endpoints |= set(filter(None, [endpoint_of(server.public_url)]))
        self._endpoints |= named
        self._ports |= {port for _, port in named}
        for host, _ in named:
            with contextlib.suppress(OSError):
                self._addresses |= set(await resolve(host))

    def impose_on(self, boundaries: Boundaries) -> None:
        boundaries.own_endpoints |= self._endpoints
        boundaries.own_ports |= self._ports
        boundaries.is_own = lambda address: address in self._addresses or is_own_address(address)

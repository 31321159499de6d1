"""Proxies that the browser's traffic goes through after the egress listener."""

import asyncio
import base64
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from python_socks.async_.asyncio import Proxy

from agentcore.config import Config
from agentcore.security.network.sites import Endpoint, spell_endpoint

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Upstream:
    plain: str | None = None
    secure: str | None = None
    bypass: str = ""

    @classmethod
    def configured(cls, config: Config) -> "Upstream":
        return cls(config.http_proxy or config.all_proxy, config.https_proxy or config.all_proxy, config.no_proxy or "")

    def applies_to(self, endpoint: Endpoint) -> bool:
        bypassed = self.bypass and proxy_bypass_environment(spell_endpoint(endpoint), {"no": self.bypass})
        return bool(self.plain or self.secure) and not bypassed

    def proxy_for(self, opening: bytes) -> str | None:
        """Choose the proxy by the first bytes. SOCKS does not name the protocol, but TLS starts with 0x16."""
        return self.secure if opening.startswith(b"\x16") else self.plain


async def connect_through(proxy: str, endpoint: Endpoint, opening: bytes) -> Streams:
    """Connects, and sends the browser's first bytes."""
    parts = urlsplit(proxy)
    request = re.match(rb"([A-Z]+) /", opening)
    if parts.scheme == "http" and request and b"\r\nupgrade:" not in opening.partition(b"\r\n\r\n")[0].lower():
        # Most HTTP proxies allow CONNECT to port 443 only, so plain requests go in absolute form, one a connection.
        reader, writer = await asyncio.open_connection(parts.hostname, parts.port or 80)
        head, _, body = opening.partition(b"\r\n\r\n")
        first, *headers = head.split(b"\r\n")
        authority = spell_endpoint(endpoint).removesuffix(":80")
        lines = [first.replace(b" /", f" http://{authority}/".encode(), 1), b"Connection: close"]
        lines += [header for header in headers if not header.lower().startswith(b"connection:")]
        if parts.username:
            credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()
            lines.append(b"Proxy-Authorization: Basic " + base64.b64encode(credentials))
        opening = b"\r\n".join(lines) + b"\r\n\r\n" + body
    else:
        address = proxy if parts.port else f"{parts.scheme}://{parts.netloc}:{80 if parts.scheme == 'http' else 1080}"
        tunnel = await Proxy.from_url(address.replace("socks5h:", "socks5:", 1), rdns=True).connect(*endpoint)
        reader, writer = await asyncio.open_connection(sock=tunnel)
    writer.write(opening)
    return reader, writer

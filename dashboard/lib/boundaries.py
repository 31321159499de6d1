"""The boundaries that this installation sets for browsers and for the notifications of those who are no admins."""

from agentcore.security.network.boundaries import Boundaries
from agentcore.security.network.sites import endpoint_of
from dashboard.config import ServerConfig


def configured_boundaries(config: ServerConfig) -> Boundaries:
    debugger, public = endpoint_of(config.cdp_url or ""), endpoint_of(config.public_url or "")
    return Boundaries(
        allow_private=config.allow_private_network,
        own_ports={config.port, *([debugger[1]] if debugger else [])},
        own_endpoints={public} if public else set(),
    )

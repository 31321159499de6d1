"""Builds the gate's policy for a session from its row and the server's settings."""

from dataclasses import replace
from typing import cast

from agentcore.policies import Policy
from agentcore.security.gate.state import SessionPolicy
from agentcore.security.gate.telemetry import BUNDLED, Telemetry
from agentcore.security.network.sites import endpoint_of
from dashboard.config import ServerConfig
from dashboard.lib.boundaries import configured_boundaries
from dashboard.models import Session


def policy_for(row: Session, config: ServerConfig) -> SessionPolicy:
    own_app = endpoint_of(row.write_origin)
    boundaries = replace(
        configured_boundaries(config),
        named={*map(tuple, row.named_servers), *([own_app] if own_app else [])},
        trusted_certificates=set(map(tuple, row.trusted_certificates)),
        allowed_sites=row.allowed_sites,
        blocked_sites=row.blocked_sites,
    )
    edited = config.folder / BUNDLED.name
    telemetry = Telemetry(edited if edited.is_file() else BUNDLED)
    return SessionPolicy(cast(Policy, row.policy), boundaries, row.write_origin, telemetry)

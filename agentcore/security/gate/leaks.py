"""Finds navigations that would carry the agent's data to a site that nobody expects."""

from agentcore.security.gate.state import GateState
from agentcore.security.network.sites import matches_host, site_of


def carries_data(state: GateState, url: str) -> bool:
    """Whether the address holds typed or remembered text. Its site does not count: "python" leads to python.org."""
    return state.activity.private.in_address(url.partition("://")[2].replace(site_of(url), "", 1))


def find_leak(state: GateState, url: str, linked_sites: set[str]) -> str | None:
    """Say why a person should see that address first, or return None."""
    if not carries_data(state, url) or not site_of(url):
        return None
    for secret in state.vault.typed:
        if secret.kind == "text" and not matches_host(url, secret.sites) and secret.pattern.search(url):
            return f'The address carries the secret "{secret.name}" to {site_of(url)}, which it does not belong to.'
    if state.boundaries.names_site(url) or site_of(url) in linked_sites:
        return None
    return (
        f"The address carries something that the agent typed or remembered to {site_of(url)}, "
        "which the task did not name and the page did not link to."
    )

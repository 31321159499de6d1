"""The inspector: a page's console, requests and snapshot, redacted. The debugging port is never exposed."""

from agentcore.browser.reading.snapshot import CHARACTERS_A_TOKEN, View, take_snapshot
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.evidence import went_wrong
from agentcore.live.requests import Inspect
from agentcore.live.viewer import ViewerMessage
from agentcore.security.gate.state import GateState
from agentcore.text import shorten

_MOST_REQUESTS = 200


async def inspect(tabs: Tabs, tab: Tab, state: GateState, given: Inspect) -> ViewerMessage:
    """The rows of one inspector panel: a label, a text, and whether it is an error."""
    rows: list[tuple[str, str, bool]]
    if given.what == "console":
        rows = [(level, state.vault.sanitize(text), level == "error") for level, text in tabs.console]
    elif given.what == "network":
        rows = []
        for each in list(tabs.network.log)[-_MOST_REQUESTS:]:
            status = str(each.status or ("failed" if each.failure else "pending"))
            url = shorten(state.cards.address(each.url), 500)
            rows.append((status, f"{each.method} {url} ({each.failure or each.resource})", went_wrong(each)))
    else:
        reading = take_snapshot(tab, View(budget=state.config.observation_tokens * CHARACTERS_A_TOKEN))
        rows = [("", state.vault.sanitize(await tab.guard(reading, unless_leaving=tab.cdp)), False)]
    return {"type": "inspected", "what": given.what, "rows": list(map(list, rows))}

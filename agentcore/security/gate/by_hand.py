"""Tells the gate what a person does by hand where two must agree, since their calls are judged like the agent's."""

from time import monotonic

from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.security.gate.activity import GatedAction
from agentcore.security.gate.edits import note_edits_before
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.risk import find_risk
from agentcore.security.gate.state import GateState
from agentcore.security.gate.uses import use_of

_TYPING = Intent("enter", gesture="typing by hand")


def is_governed(state: GateState, tab: Tab) -> bool:
    return bool(state.requirements and state.required_at(tab.url, *(frame.url for frame in tab.page.frames)))


def _begin(state: GateState, tab: Tab, summary: str, intent: Intent, world: World | None = None) -> GatedAction:
    action = GatedAction("by_hand", f"{summary}, by hand", intent, world=world, tab=tab, page_url=tab.url)
    action.page, action.use, action.risk = state.activity.page(tab), use_of(intent, tab.url), find_risk(intent)
    state.activity.begin(action)
    action.ended = monotonic()
    action.page.denied_shapes.clear()
    state.sign_ins.agent_moved_on(intent)
    return action


async def note_use(state: GateState, tab: Tab, summary: str, intent: Intent, world: World) -> None:
    """Note a control that is about to be worked."""
    action = _begin(state, tab, summary, intent, world)
    if action.risk and intent.verb in ("activate", "submit"):
        state.activity.watch_reads_after(action)
    await note_edits_before(action, state.activity.page(tab))


def note_unknown_use(state: GateState, tab: Tab) -> None:
    """Note a press on something that could not be read. It counts as risky."""
    action = _begin(state, tab, "A press", Intent("activate", gesture="a press by hand"))
    action.risk = "The control could not be read."
    state.activity.watch_reads_after(action)


def note_typing(state: GateState, tab: Tab) -> None:
    """Note a keystroke. The page is not asked, so typing stays fast."""
    latest = state.activity.latest
    if latest and latest.intent is _TYPING and latest.tab is tab and not latest.covered:
        latest.ended = monotonic()
    else:
        _begin(state, tab, "Typing", _TYPING)


def note_confirmed(state: GateState, tab: Tab, message: str) -> None:
    action = _begin(state, tab, "Accept the dialog", Intent("confirm", text=message, gesture="accept by hand"))
    action.risk = action.risk or "The page asked for a confirmation."
    state.activity.watch_reads_after(action)

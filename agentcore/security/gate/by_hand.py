"""Tells the gate what a person does by hand where two must agree, since their calls are judged like the agent's."""

import contextlib
from time import monotonic

from agentcore.browser.reading.elements import focused_element
from agentcore.browser.reading.facts import Facts
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError
from agentcore.security.gate.activity import GatedAction
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.risk import find_risk
from agentcore.security.gate.state import GateState
from agentcore.security.gate.uses import use_of

_TYPING = Intent("enter", gesture="typing by hand")


def is_governed(state: GateState, tab: Tab) -> bool:
    return bool(state.requirements and state.required_at(tab.url, *(frame.url for frame in tab.page.frames)))


def _begin(state: GateState, tab: Tab, summary: str, intent: Intent) -> GatedAction:
    action = GatedAction("by_hand", f"{summary}, by hand", intent, tab=tab, page_url=tab.url)
    action.page, action.use = state.activity.page(tab), use_of(intent, tab.url)
    action.risk = None if state.sign_ins.is_next_step(intent) else find_risk(intent)
    state.activity.begin(action)
    action.ended = monotonic()
    action.page.denied_shapes.clear()
    action.page.worked_by_hand = True
    state.sign_ins.agent_moved_on(intent)
    return action


def note_use(state: GateState, tab: Tab, summary: str, intent: Intent) -> None:
    """Note a control that is about to be worked."""
    action = _begin(state, tab, summary, intent)
    if action.risk and intent.verb in ("activate", "submit"):
        state.sign_ins.end()
        state.activity.watch_reads_after(action)


def note_unknown_use(state: GateState, tab: Tab) -> None:
    """Note a press on something that could not be read. It counts as risky."""
    action = _begin(state, tab, "A press", Intent("activate", gesture="a press by hand"))
    action.risk = "The control could not be read."
    state.activity.watch_reads_after(action)


async def note_typing(state: GateState, tab: Tab, typed: str) -> None:
    """Note a text or the name of a key. The page is asked only where a run of characters begins, so typing is fast."""
    action = state.activity.latest
    if not (action and action.intent is _TYPING and action.page is state.activity.page(tab) and not action.covered):
        action = _begin(state, tab, "Typing", _TYPING)
    action.ended, known, action.typing = monotonic(), action.typing, None
    is_character = len(typed) == 1
    if not (known := known if known and is_character else await _focused_field(tab)):
        return
    field, held = known
    if not field.kind:  # else a code that confirms what was typed here could pass as a second factor
        state.sign_ins.end()
    state.typed_by_hand.note(field, held + typed, *([] if is_character else [held]))
    action.typing = (field, held + typed) if is_character else None


async def _focused_field(tab: Tab) -> tuple[Facts, str] | None:
    """The text field that has the focus, with its value. A page whose form is held answers nothing."""
    if not tab.network.holding_navigation:
        with contextlib.suppress(ActionError):
            facts = await (await focused_element(tab)).facts()
            return (facts, facts.field.after if facts.field else "") if facts.editable else None
    return None


def note_confirmed(state: GateState, tab: Tab, message: str) -> None:
    action = _begin(state, tab, "Accept the dialog", Intent("confirm", text=message, gesture="accept by hand"))
    action.risk = action.risk or "The page asked for a confirmation."
    state.activity.watch_reads_after(action)

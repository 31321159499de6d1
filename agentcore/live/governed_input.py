"""Reads what a person's input is about to work on a page where two must agree, and tells the gate."""

import asyncio

from playwright.async_api import Error

from agentcore.browser.reading.elements import element_at, focused_element
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, Blocked
from agentcore.live.requests import Key, Mouse, Text, Touch
from agentcore.security.gate import by_hand
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.state import GateState
from agentcore.security.network.sites import same_site, site_of

_READ_SECONDS = 2
_WHILE_HELD_SECONDS = 0.2
_CANNOT_HOLD = "Two people must agree here, and what this control sends cannot be held. Have the agent use it."
_PRESSING_KEYS = ("Enter", "NumpadEnter", "Space", " ")


async def announce(state: GateState, tabs: Tabs, tab: Tab, given: Mouse | Touch | Key | Text) -> None:
    """Call it before the page gets the input. Raises `Blocked` if what it would send could not be held."""
    if not by_hand.is_governed(state, tab) or tab.dialog:
        return
    before = state.activity.latest
    try:
        # A page whose form is held answers nothing.
        async with asyncio.timeout(_WHILE_HELD_SECONDS if tab.network.holding_navigation else _READ_SECONDS):
            await _announce(state, tab, given)
    except (ActionError, Error, TimeoutError):
        by_hand.note_unknown_use(state, tab)
    action = state.activity.latest
    if action and action is not before and action.risk:
        workers = await tabs.workers_with_socket()
        if any(same_site(each, tab.url) or not site_of(each) for each in workers):
            raise Blocked(_CANNOT_HOLD)


async def _announce(state: GateState, tab: Tab, given: Mouse | Touch | Key | Text) -> None:
    match given:
        case Mouse(event="down"):
            await _press_at(state, tab, given.x, given.y, "" if given.button == "left" else f"{given.button}-click")
        case Touch(event="start", fingers=[*_, finger]):
            await _press_at(state, tab, finger.x, finger.y, "")
        case Key(event="down" | None) if (key := given.key.rpartition("+")[2]) in _PRESSING_KEYS:
            await _press_key(state, tab, "Enter" if "Enter" in key else "Space")
        case Key(event="down" | None) | Text():
            await by_hand.note_typing(state, tab, given.key if isinstance(given, Key) else given.text)


async def _press_at(state: GateState, tab: Tab, x: float, y: float, gesture: str) -> None:
    facts = await (await element_at(tab, x, y)).facts()
    by_hand.note_use(state, tab, f"Click {facts}", Intent("activate", facts, gesture=gesture))


async def _press_key(state: GateState, tab: Tab, key: str) -> None:
    facts = await (await focused_element(tab)).facts()
    if facts.editable and key == "Space":
        await by_hand.note_typing(state, tab, " ")
        return
    submits = key == "Enter" and facts.tag == "input" and facts.role != "button"
    intent = Intent("submit" if submits else "activate", facts, gesture=key if facts.editable else "")
    by_hand.note_use(state, tab, f"Press {key} on {facts}", intent)

"""Waits for what an action started, and for nothing else."""

import asyncio
import contextlib
from time import monotonic

from agentcore.browser.network import PATIENCE_SECONDS
from agentcore.browser.tab import Tab, Unresponsive
from agentcore.browser.tabs import Tabs
from agentcore.browser.world import World
from agentcore.errors import ActionError, DialogOpen, PageChanged
from agentcore.methods import SAFE_METHODS
from agentcore.text import shorten

_LONGEST_SECONDS = 10.0
_TIMER_BUDGET_SECONDS = 1.6
_MOST_FRAMES = 8


def begin(tabs: Tabs) -> None:
    """Start an action: whatever the page starts from now on is attributed to it."""
    tabs.network.begin()
    tabs.current.touched.clear()
    tabs.current.reactions.clear()
    tabs.current.leaving, tabs.current.settled = False, None


async def settle(tabs: Tabs, *, after_click_or_text: bool = False) -> None:
    """Wait until the action's requests and timers have ended. Either can start the other, hence the loop."""
    network, started = tabs.network, monotonic()
    timer_budget, first_progress = _TIMER_BUDGET_SECONDS, network.progress
    socket_waits = network.socket_waits
    while tabs.all and not tabs.closed:
        tab, progress, downloads, round_started = tabs.current, network.progress, len(tabs.downloads.all), monotonic()
        out_of_time = round_started - max(started, network.hold_ended) > _LONGEST_SECONDS
        # A socket's answer is drawn like a new page, often in slices and with scripts that load only then.
        if answered := network.socket_waits != socket_waits:
            timer_budget = _TIMER_BUDGET_SECONDS
        try:
            meanwhile = await _quiet(tab, timer_budget, after_click_or_text and progress == first_progress, answered)
            tab.reactions |= meanwhile
            if "emptied" in meanwhile:
                tabs.notes.append("The page has emptied the field since.")
            if "download" in meanwhile and downloads == len(tabs.downloads.all):
                network.expect("download", PATIENCE_SECONDS)
            spent = monotonic() - max(round_started, network.hold_ended, tab.committed_at)
            timer_budget = max(0.0, timer_budget - spent)
        except PageChanged:
            network.progress += 1
        except DialogOpen:
            return
        except Unresponsive:
            if await _was_handing_over_a_body(tabs):
                continue
            if not (network.overdue() or out_of_time):
                continue  # a long page is still being parsed
            if not network.overdue():
                raise
            break
        await network.drain()
        if await _was_handing_over_a_body(tabs):
            continue
        if out_of_time or (progress == network.progress and tab is tabs.current):
            break
    if late := network.overdue():
        tabs.notes.append("Still loading: " + ", ".join(f"{each.method} {shorten(each.url, 120)}" for each in late[:3]))
    tabs.notes.extend(f"Could not load {shorten(each.url, 200)}: {each.failure}." for each in network.failed_pages[-1:])
    tabs.notes.extend(map(str, tabs.downloads.unfinished()))


async def _was_handing_over_a_body(tabs: Tabs) -> bool:
    """Whether a write was overdue only because its large body was still on its way to the gate."""
    if all(each.method in SAFE_METHODS for each in tabs.network.overdue()):
        return False
    await tabs.current.catch_up()
    return not tabs.network.overdue()


async def _worlds_to_settle(tab: Tab) -> list[World]:
    worlds = [await tab.main()]
    for frame_id in list(tab.touched - {tab.id})[:_MOST_FRAMES]:
        with contextlib.suppress(PageChanged):
            worlds.append(await tab.worlds.of(frame_id, tab.cdp))
    return worlds


async def _quiet(tab: Tab, budget: float, after_click_or_text: bool, answered: bool) -> set[str]:
    """Wait for the frames' timers and redraws. Returns what any of them did, in the words of js/world/settle.js."""

    if tab.settled and tab.touched <= {tab.id} and not tab.network.has_progressed and not tab.opener:
        settled, tab.settled = tab.settled, None
        return {what for what, happened in settled.items() if happened}

    async def all_frames() -> set[str]:
        main, *frames = await _worlds_to_settle(tab)
        if tab.opener and tab.url == "about:blank":  # an empty popup gets its content from its opener's timers
            with contextlib.suppress(ActionError):
                frames.append(await tab.opener.main())
        asked = await asyncio.gather(
            *(world.call("quiet", budget * 1000, after_click_or_text, answered) for world in (main, *frames)),
            return_exceptions=True,
        )
        if isinstance(asked[0], BaseException):
            raise asked[0] if isinstance(asked[0], Exception) else PageChanged("The browser closed.")
        return {what for answer in asked if isinstance(answer, dict) for what, happened in answer.items() if happened}

    return await tab.guard(all_frames(), PATIENCE_SECONDS)

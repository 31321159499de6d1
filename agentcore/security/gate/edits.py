"""Keeps track of the fields that were edited since the last released write. The page's side is js/world/edits.js."""

import asyncio
import contextlib
from time import monotonic, time
from typing import Any

from agentcore.browser.reading.facts import Edit, Timer
from agentcore.browser.reading.form_state import FormState
from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.security.gate.activity import GatedAction, PageRecord
from agentcore.security.gate.allowances.trail import Trail
from agentcore.security.gate.intent import Intent

_COMPARED_BYTES = 40_000  # enough for the characters that js/timers.js compares
_ANSWER_SECONDS = 2  # a page that waits on a synchronous request never answers


async def _ask(world: World, name: str, *arguments: object) -> Any:
    """Call the frame's script. Returns None if the frame is gone, or stopped by a dialog or a held navigation."""
    tab = world.tab
    if tab.worlds.knows(world) and not tab.network.holding_navigation:
        with contextlib.suppress(ActionError, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                return await world.ask_afterwards(name, *arguments)
    return None


def _intended_value(intent: Intent) -> str | None:
    target = intent.target
    if target and target.checked is not None and intent.verb == "activate":
        return target.name if target.role == "radio" else "unchecked" if target.checked else "checked"
    return intent.text if intent.verb == "enter" and intent.text else None


async def note_edits_before(action: GatedAction, page: PageRecord) -> None:
    """Note the edits as they will be after the action, since a page answers nothing while its form is held."""
    for world in [each for each in page.edits if each is not action.world]:
        if (listed := await _ask(world, "listEdits", False)) is not None:
            page.edits[world] = [Edit(**each) for each in listed]
    note_value(action, page, _intended_value(action.intent))


async def note_row_page(action: GatedAction, page: PageRecord, trail: Trail, opener: GatedAction | None) -> None:
    """Read the fields that go with a row's action. The answer to a dialog has those of the action that opened it."""
    intent, state = action.intent, None
    if opener:
        action.row_page = opener.row_page and trail.continued(opener.row_page)
        return
    if action.world and intent.target:
        state = await _ask(action.world, "formState", intent.target.serial, intent.verb == "submit")
    form = FormState(**state) if state else FormState(address=action.page_url, fields=[])
    works = intent.verb in ("activate", "enter")
    action.row_page = trail.see((page, action.world), form, intent.target, ticks=action.ticks, works=works)


def note_value(action: GatedAction, page: PageRecord, value: str | None) -> None:
    """Note the edits of the action's frame, with `value` in its target."""
    if not (action.world and (target := action.intent.target)):
        return
    edits = list(target.edits)
    if (field := target.field) and value is not None:
        earlier = next((each for each in edits if each.label == field.label), field)
        edits = [each for each in edits if each is not earlier]
        if value != earlier.before:
            edits.append(earlier.model_copy(update={"after": value}))
    page.edits[action.world] = edits


async def read_page(page: PageRecord, url: str, data: bytes, seconds_ago: float) -> list[Timer | None]:
    """Bring the page's edits up to date, and return what sent each of its recent calls that may be this one."""
    text = data[:_COMPARED_BYTES].decode(errors="ignore")
    call = {"url": url, "text": text, "size": len(data), "withinMs": seconds_ago * 1000}
    timers: list[Timer | None] = []
    for world in list(page.edits):
        asked = monotonic()
        if state := await _ask(world, "sendingState", call):
            page.edits[world] = [Edit(**each) for each in state["edits"]]
            answered = _when_answered(state["clockMs"], asked)
            timers += [each and Timer(set_at=answered - each.pop("age"), **each) for each in state["timers"]]
    return timers


def _when_answered(clock_ms: int, asked: float) -> float:
    """When the page gave its answer. Counting from its arrival would credit a timer to a later action than its own."""
    on_its_way = max(0.0, time() - (clock_ms + 1) / 1000)  # the page rounds its clock down
    return max(asked, monotonic() - on_its_way)


async def forget_edits(page: PageRecord, sent: dict[World, list[Edit]]) -> None:
    for world, edits in sent.items():
        if edits:
            page.edits[world] = [each for each in page.edits.get(world, []) if each not in edits]
            await _ask(world, "forgetEdits", [each.model_dump() for each in edits])

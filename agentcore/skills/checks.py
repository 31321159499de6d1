"""Checks that a replayed step led where it should."""

import asyncio
import contextlib
from collections.abc import Mapping
from time import monotonic

from agentcore.actions.context import ActionContext
from agentcore.actions.waiting import shows
from agentcore.errors import ActionError, PageChanged
from agentcore.security.gate.rules import Rule
from agentcore.skills.definition import SkillStep, fill, place_of
from agentcore.skills.write_tracker import WriteTracker
from agentcore.text import shorten

PATIENCE_SECONDS = 3.0  # counted while no page is loading


async def _mismatch(context: ActionContext, step: SkillStep, values: Mapping[str, str], url_before: str) -> str | None:
    check, url = step.check, context.vault.sanitize(context.tab.url)
    if not check.model_copy(update={"url": fill(check.url, values)}).allows(url):
        return f"It should lead to {check.url}, and the page is {shorten(url, 200)}."
    if check.url and check.moves and place_of(url) == place_of(url_before):
        return f"It should lead to another page, and this is still {shorten(url, 200)}."
    with contextlib.suppress(PageChanged):
        if not check.text or await shows(context, fill(check.text, values)):
            return None
    return f'The page should show "{fill(check.text, values)}", and it does not.'


async def _await_answers(context: ActionContext, step: SkillStep, tracker: WriteTracker) -> None:
    """Raise `ActionError` if the site refused or ignored the step's recorded write. Other writes do not count."""
    own = [each for each in tracker.writes if each.rule and Rule(**each.rule) in step.writes]
    if not (last := next((each for each in reversed(own) if each.method != "WEBSOCKET"), None)):
        return
    seconds = 0 if step.check.moves else context.navigation_seconds
    await tracker.answered.until(lambda: last.write_id in tracker.answers, seconds)
    answer, request = tracker.answers.get(last.write_id), f"{last.method} {shorten(last.url, 200)}"
    if answer and answer.status and answer.status >= 400:
        raise ActionError(f"The site answered {answer.status} to {request}.")
    if not step.check.moves and not (answer and answer.status):
        raise ActionError(f"The site gave no answer to {request}.")


async def verify(
    context: ActionContext, step: SkillStep, values: Mapping[str, str], url_before: str, tracker: WriteTracker
) -> None:
    """Wait for the step's check to hold. Raises `ActionError`."""
    started = quiet_since = monotonic()
    while mismatch := await _mismatch(context, step, values, url_before):
        now = monotonic()
        if context.tabs.network.holding:
            started = quiet_since = now
        elif context.tab.loading_document():
            quiet_since = now
        if now - quiet_since > PATIENCE_SECONDS or now - started > context.navigation_seconds:
            await _await_answers(context, step, tracker)  # an HTTP error is the more useful message
            raise ActionError(mismatch)
        await asyncio.sleep(0.05)
    await _await_answers(context, step, tracker)

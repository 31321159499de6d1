"""Checks that a replayed step sent what it should, and led where it should."""

import asyncio
import contextlib
from collections.abc import Mapping
from time import monotonic
from urllib.parse import urlsplit

from agentcore.actions.context import ActionContext
from agentcore.actions.waiting import shows
from agentcore.browser.network import Exchange
from agentcore.errors import ActionError, PageChanged
from agentcore.events import CallDecided
from agentcore.security.gate.calls import path_pattern
from agentcore.security.gate.rules import Rule
from agentcore.security.network.sites import origin_of
from agentcore.skills import objections
from agentcore.skills.definition import Definition, fill, place_of
from agentcore.skills.sending import duty_of, recorded_writes
from agentcore.skills.write_tracker import WriteTracker
from agentcore.text import shorten

PATIENCE_SECONDS = 3.0  # counted while no page is loading
_CALLS = ("document", "fetch", "xhr")


class Rejected(ActionError):
    """The page did not send the step's write, or the site answered it with a 4xx."""


class StepCheck:
    """Watches one step. Call `begin` before it is taken, and `verify` afterwards."""

    def __init__(self, context: ActionContext, tracker: WriteTracker, definition: Definition, index: int) -> None:
        self._context = context
        self._tracker = tracker
        self._definition = definition
        self._index = index
        self._step = definition.steps[index]
        self._recorded = recorded_writes(definition, index)
        self._url_before = self._url

    @property
    def _url(self) -> str:
        return self._context.vault.sanitize(self._context.tab.url) if self._context.browser.tabs else ""

    async def begin(self) -> None:
        if self._recorded:
            await objections.watch(self._context)

    async def verify(self, values: Mapping[str, str]) -> None:
        """Wait for the step's write to go and its check to hold. Raises `ActionError`, with what the page says."""
        try:
            await self._wait(values)
        except ActionError as error:
            if isinstance(error, Rejected) and self._step.tool != "eval":  # a script may have done anything
                self._tracker.take_back(self._duty_writes)
            said = await objections.read(self._context)
            if place_of(self._url) != place_of(self._url_before) or not self._recorded:
                said.appeared = []
            raise type(error)(f"{error}{said}") from None

    @property
    def _duty_writes(self) -> list[Rule]:
        """The writes that are the step's own, even if a timer sends them."""
        duty = duty_of(self._definition, self._index, self._tracker.unprompted, has_moved=False)
        return [] if duty.fails_on == "field" else duty.writes

    async def _wait(self, values: Mapping[str, str]) -> None:
        context = self._context
        started = quiet_since = monotonic()
        while failure := await self._unsent() or await self._mismatch(values):
            now = monotonic()
            if context.tabs.network.holding:
                started = quiet_since = now
            elif context.tab.loading_document():
                quiet_since = now
            if now - quiet_since > PATIENCE_SECONDS or now - started > context.navigation_seconds:
                await self._await_answers()  # an HTTP error is the more useful message
                raise failure
            await asyncio.sleep(0.05)
        await self._await_answers()

    async def _unsent(self) -> ActionError | None:
        if not self._recorded:
            return None
        tracker, has_moved = self._tracker, self._url != self._url_before
        duty = duty_of(self._definition, self._index, tracker.unprompted, has_moved=has_moved)
        sent = [Rule(**each.rule) for each in tracker.own_writes(duty.writes) if each.rule]
        missing = [rule for rule in duty.writes if rule not in sent and not self._passed_as_no_write(rule)]
        # Another row's write may have another address, so one that was not recorded stands in for a missing one.
        if len(missing) <= len(set(sent) - set(duty.writes)):
            return None
        is_partly_sent, fails_on = bool(sent) or len(missing) < len(duty.writes), duty.fails_on
        if is_partly_sent:
            fails_on = (
                "alert"
                if fails_on == "silence" and duty.writes[-1] in missing and self._step.noise is not None
                else "field"
            )
        if fails_on != "silence":
            said = await objections.read(self._context)
            if not (said.fields or (fails_on == "alert" and said.alerts)):
                return None
        if is_partly_sent:
            return ActionError(f"It should also send {missing[-1]}, and did not.")
        return Rejected(f"Nothing was sent, though it should send {missing[-1]}.")

    def _passed_as_no_write(self, rule: Rule) -> bool:
        """Whether such a request has gone as a known read or without being held, as a GET under a release's rules."""

        def is_like(method: str, url: str) -> bool:
            return (method, path_pattern(urlsplit(url).path or "/")) == (rule.method, rule.path)

        log, began = self._context.tabs.network.log, self._tracker.began
        gone = [each for each in log if each.started >= began and each.status and each.resource in _CALLS]
        if rule.method == "GET":
            return any(each.method == "GET" and origin_of(each.url) == rule.origin for each in gone)
        passed: list[CallDecided | Exchange] = [*self._tracker.known_reads, *([] if rule.operation else gone)]
        return any(is_like(each.method, each.url) for each in passed)

    async def _mismatch(self, values: Mapping[str, str]) -> ActionError | None:
        check, url = self._step.check, self._url
        if not check.model_copy(update={"url": fill(check.url, values)}).allows(url):
            return ActionError(f"It should lead to {check.url}, and the page is {shorten(url, 200)}.")
        if check.url and check.moves and place_of(url) == place_of(self._url_before):
            return ActionError(f"It should lead to another page, and this is still {shorten(url, 200)}.")
        with contextlib.suppress(PageChanged):
            if not check.text or await shows(self._context, fill(check.text, values)):
                return None
        return ActionError(f'The page should show "{fill(check.text, values)}", and it does not.')

    async def _await_answers(self) -> None:
        """Raise `ActionError` if the site refused or ignored the step's write. The page's own do not count."""
        step, tracker = self._step, self._tracker
        own = tracker.own_writes(self._duty_writes)
        recorded = [each for each in own if each.rule and Rule(**each.rule) in (*step.writes, *self._recorded)]
        judged = recorded or (own if self._duty_writes else [])
        if not (last := next((each for each in reversed(judged) if each.method != "WEBSOCKET"), None)):
            return
        seconds = 0 if step.check.moves else self._context.navigation_seconds
        await tracker.answered.until(lambda: last.write_id in tracker.answers, seconds)
        answer, request = tracker.answers.get(last.write_id), f"{last.method} {shorten(last.url, 200)}"
        if answer and answer.status and answer.status >= 400:
            failure = Rejected if answer.status < 500 else ActionError
            raise failure(f"The site answered {answer.status} to {request}.")
        if not step.check.moves and not (answer and answer.status):
            raise ActionError(f"The site gave no answer to {request}.")

"""Collects a step's evidence for the trace: pictures, requests, console errors and what changed."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from time import monotonic

from agentcore.actions.context import ActionContext
from agentcore.browser.network import Exchange
from agentcore.browser.reading.facts import Facts
from agentcore.errors import ActionError
from agentcore.events import Mark, Request, Step
from agentcore.host import Host
from agentcore.text import shorten

PAUSE_SECONDS = 0.6  # after a command, before its picture is taken
_FRESH_SECONDS = 1.5
_READ_SECONDS = 2
_CHANGED_LINES = 5
_MOST_REQUESTS = 20
_MOST_ERRORS = 10
_LISTED_RESOURCES = ("document", "fetch", "xhr", "ping")


def changed_lines(old: Iterable[str], new: Iterable[str]) -> list[str]:
    before, after, lines = Counter(old), Counter(new), []
    for sign, changed in (("-", list(before - after)), ("+", list(after - before))):
        lines += [f"{sign} {shorten(line, 120)}" for line in changed[:_CHANGED_LINES]]
        if len(changed) > _CHANGED_LINES:
            lines.append(f"{sign} and {len(changed) - _CHANGED_LINES} more lines")
    return lines


@dataclass(frozen=True)
class _View:
    """The page at one moment."""

    name: str
    picture: bytes
    url: str
    lines: list[str]
    takeovers: int
    at: float


class Evidence:
    def __init__(self, context: ActionContext, host: Host) -> None:
        self._context = context
        self._host = host
        self._view: _View | None = None  # dropped by the next action on the page
        self._before: _View | None = None
        self._last_request: Exchange | None = None
        self._last_error: str | None = None
        self._pending_step: Step | None = None  # a command's step that has no picture yet
        self._late_picture: asyncio.Task[None] | None = None

    @property
    def fresh_picture(self) -> bytes | None:
        view = self._current()
        return view.picture if view and monotonic() - view.at < _FRESH_SECONDS else None

    @property
    def picture(self) -> bytes | None:
        """The latest picture, if no action has changed the page since."""
        view = self._current()
        return view.picture if view else None

    def cancel_late_picture(self) -> None:
        """Cancel the delayed picture of the last command, so that the next one does not wait for it."""
        if self._late_picture:
            self._late_picture.cancel()
            self._late_picture = None

    def page_will_change(self) -> None:
        if not self._before or self._pending_step:
            self._before = self._current()
        self._view = self._pending_step = None

    async def mark_target(self, step: Step, target: Facts, *, may_wait: bool, may_ask: bool) -> None:
        """Marks the step's first target, on a picture from before the action if there is one.

        An action that may need a card gets a picture of this moment, so that the card does not have to wait for one.
        """
        size = self._context.tab.page.viewport_size
        if step.mark or not size:
            return
        box, across, down = target.box, 100 / size["width"], 100 / size["height"]
        shares = box.x * across, box.y * down, box.width * across, box.height * down
        step.mark = Mark(**{name: round(share, 2) for name, share in zip(Mark.model_fields, shares, strict=True)})
        if self._view and target.as_pictured:
            self._view = replace(self._view, at=monotonic())
        is_stale = target.just_scrolled or (may_wait and may_ask and not self.fresh_picture)
        view = None if is_stale else self._current()
        if not view and may_wait:
            view = self._view = await self._capture()
        step.picture_before = view.name if view else ""

    async def photograph(self, step: Step) -> None:
        if view := await self._capture():
            before, self._before, self._view, step.picture = self._before, None, view, view.name
            if before and before.url == view.url:
                step.changed = changed_lines(before.lines, view.lines)

    async def photograph_hand_back(self, step: Step) -> None:
        """Photograph the page as an operator left it, unless they typed a password, a code or card details."""
        tab = self._context.tab
        if not (self._context.activity.page(tab).holds_secret or tab.dialog or tab.loading_document()):
            await self.photograph(step)
            self._view = None  # the page may still be answering their last click

    def photograph_later(self, step: Step | None) -> None:
        """Photograph a step once the caller pauses. Without `step`, the one that still lacks its picture."""
        self.cancel_late_picture()
        self._pending_step = step or self._pending_step
        if self._pending_step:
            self._late_picture = self._context.log.background.spawn(self._after_a_pause(self._pending_step))

    def collect(self, step: Step) -> None:
        """Add the requests and console errors since the last step, including those that came late."""
        if not (tabs := self._context.browser.tabs):
            return
        new = list(takewhile(lambda each: each is not self._last_request, reversed(tabs.network.log)))
        errors = list(takewhile(lambda each: each is not self._last_error, reversed(tabs.console_errors)))
        self._last_request = new[0] if new else self._last_request
        self._last_error = errors[0] if errors else self._last_error
        listed = [each for each in reversed(new) if each.resource in _LISTED_RESOURCES or went_wrong(each)]
        step.requests = list(map(self._request, listed[:_MOST_REQUESTS]))
        step.other_requests, step.console = len(new) - len(step.requests), errors[:_MOST_ERRORS][::-1]

    def _request(self, exchange: Exchange) -> Request:
        url = shorten(self._context.state.cards.address(exchange.url[:4000]), 300)
        return Request(method=exchange.method, url=url, status=exchange.status, failure=exchange.failure or "")

    def _current(self) -> _View | None:
        view, tabs = self._view, self._context.browser.tabs
        unchanged = view and tabs and view.url == tabs.current.url
        return view if view and unchanged and view.takeovers == self._context.controls.takeovers else None

    async def _capture(self) -> _View | None:
        context, tabs = self._context, self._context.browser.tabs
        if not tabs or not (picture := await context.state.screenshots.take(tab := tabs.current)):
            return None
        lines: list[str] = []
        with contextlib.suppress(ActionError, TimeoutError):
            if not tab.network.holding:
                async with asyncio.timeout(_READ_SECONDS):
                    visible = await (await tab.main()).call("afterPicture")
                    lines = context.vault.sanitize("\n".join(visible)).splitlines()
        name = await self._host.store_picture(picture)
        return _View(name, picture, tab.url, lines, context.controls.takeovers, monotonic())

    async def _after_a_pause(self, step: Step) -> None:
        await asyncio.sleep(PAUSE_SECONDS)
        if self._context.controls.operator is None:  # else it could show what they type
            await self.photograph(step)
        self._pending_step = None
        if step.picture:
            await asyncio.shield(self._host.amend_step(step.step, {"picture": step.picture, "changed": step.changed}))


def went_wrong(exchange: Exchange) -> bool:
    return bool(exchange.failure) or (exchange.status or 0) >= 400

"""Decides which idle sessions release their worker, and when."""

from collections.abc import Iterable

from agentcore import states
from dashboard.config import load_config
from dashboard.worker.session_runner import SessionRunner

_WITHOUT_BROWSER_SECONDS = 30
_AFTER_SCHEDULED_RUN_SECONDS = 1
_BETWEEN_COMMANDS_SECONDS = 5  # a caller who is working through a page needs its refs to last


def has_timed_out(runner: SessionRunner) -> bool:
    allowed = load_config().idle_minutes * 60
    if not runner.session.browser.tabs:
        allowed = min(allowed, _WITHOUT_BROWSER_SECONDS)
    if runner.row.schedule_id and runner.state in states.OVER and runner.row.state not in states.OVER:
        allowed = min(allowed, _AFTER_SCHEDULED_RUN_SECONDS)  # it has just ended, and nobody waits to go on with it
    return runner.idle and not runner.viewers.present and runner.unused_seconds > allowed


def eviction_order(runners: Iterable[SessionRunner]) -> list[SessionRunner]:
    """The sessions to close when others wait, best first.

    A paused run stays, or a half-filled form would be lost. A scheduled one that waits for a card goes last.
    """

    def may_go(each: SessionRunner) -> bool:
        rested = each.state in states.OVER or each.unused_seconds > _BETWEEN_COMMANDS_SECONDS
        return (each.may_set_aside or (each.idle and not each.session.running)) and rested

    def cost_of_closing(each: SessionRunner) -> tuple[bool, bool, bool, bool, float]:
        has_browser, unfinished = bool(each.session.browser.tabs), each.state not in states.OVER
        return each.may_set_aside, has_browser, each.viewers.present, unfinished, -each.unused_seconds

    return sorted(filter(may_go, runners), key=cost_of_closing)

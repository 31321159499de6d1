"""Gathers the calls that one action sends close together, so that they get one answer."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from time import monotonic

from agentcore.aio import Background
from agentcore.security.gate.pending import PendingCall
from agentcore.security.gate.verdicts import Verdict

MOST_CALLS = 100  # on one card
TOO_MANY = f"More than {MOST_CALLS} requests came at once, which is more than a card shows. None of them was sent."
_GAP_SECONDS = 0.15
_LONGEST_SECONDS = 2


@dataclass(eq=False)
class Group:
    calls: list[PendingCall] = field(default_factory=list)
    verdicts: dict[PendingCall, Verdict] = field(default_factory=dict)
    is_open: bool = True  # more calls may join
    has_late_yes: bool = False  # which comes before a rule, an allowance and the security model
    error: BaseException | None = None  # why those without a verdict have none
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Groups:
    """Forms the groups. `settle` gives one its verdicts or raises, and `held` lists every undecided call."""

    def __init__(self, settle: Callable[[Group], Awaitable[None]], held: list[PendingCall], tasks: Background) -> None:
        self._settle = settle
        self._held = held
        self._tasks = tasks
        self._open: dict[tuple[object, ...], Group] = {}
        self._expected: dict[PendingCall, asyncio.Event] = {}

    @contextlib.contextmanager
    def expecting(self, pending: PendingCall) -> Iterator[None]:
        """Keep the groups of the call's actions open during a check that comes before its hold."""
        self._expected[pending] = asyncio.Event()
        try:
            yield
        finally:
            self._expected.pop(pending).set()

    async def verdict_for(self, pending: PendingCall, *, apart: bool) -> Verdict:
        """Add the call to its group, and wait for its verdict. Calls that are `apart` only need the model's opinion."""
        key = pending.tab, pending.action, apart
        group = self._open.get(key)
        if group is None or not group.is_open:
            group = self._open[key] = Group()
            self._tasks.spawn(self._run(group)).add_done_callback(lambda _: self._end(key, group))
        group.calls.append(pending)
        await group.done.wait()
        if pending not in group.verdicts:
            raise group.error or asyncio.CancelledError()
        return group.verdicts[pending]

    async def _run(self, group: Group) -> None:
        await self._gather(group)
        group.calls.sort(key=lambda each: each.arrived)
        try:
            await self._settle(group)
        except Exception as error:
            group.error = error

    def _end(self, key: tuple[object, ...], group: Group) -> None:
        if self._open.get(key) is group:
            del self._open[key]
        group.done.set()

    async def _gather(self, group: Group) -> None:
        """Wait until no further call has come for a moment. A slow gate must not split what the page sent together."""
        first = group.calls[0]
        size, latest, last_moment = 0, first.arrived, first.arrived + _LONGEST_SECONDS
        while size < len(group.calls) and latest < last_moment:
            size, latest = len(group.calls), max(each.arrived for each in group.calls)
            await asyncio.sleep(min(latest + _GAP_SECONDS, last_moment) - monotonic())
            await self._take_in_others(first)

    async def _take_in_others(self, first: PendingCall) -> None:
        """Wait until each call that the browser has reported so far has joined its group, if it has one."""
        await first.tab.catch_up()
        for checked in [checked for each, checked in self._expected.items() if first.action in each.actions]:
            await checked.wait()
        for each in list(self._held):
            await each.looked_at.wait()
        await asyncio.sleep(0)  # they join in their own tasks

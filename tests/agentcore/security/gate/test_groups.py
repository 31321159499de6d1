"""Calls that the page sends together share a card, however slow the gate is to take them in."""

import asyncio
import time

import pytest

from agentcore.security.gate.groups import Groups
from agentcore.security.gate.http import HttpGate
from agentcore.security.gate.observer import Observer
from agentcore.security.network import boundaries
from tests.agentcore.security.pages import button, serve


@pytest.fixture
def card_sizes(guarded, site):
    """Clicks a button that posts after each of those milliseconds, and gives the number of calls on each card."""

    async def click(*delays):
        guarded.host.answer = "approved"
        posts = [f"setTimeout(post,{delay},'/effect',{{n:{n}}})" for n, delay in enumerate(delays)]
        await guarded("open " + serve(site, button(";".join(posts))), "click button")
        assert len(site.effects) == len(delays)
        return [len(each.requests) for each in guarded.host.questions]

    return click


async def test_looking_at_the_calls_outlasts_the_limit(card_sizes, monkeypatch):
    look_closer, one_at_a_time = Observer.look_closer, asyncio.Lock()

    async def slowly(self, pending):
        if pending.data != b'{"n":0}':
            async with one_at_a_time:
                await asyncio.sleep(1.1)
        await look_closer(self, pending)

    monkeypatch.setattr(Observer, "look_closer", slowly)
    assert await card_sizes(0, 0, 100, 200) == [4]


async def test_a_name_resolves_slowly(card_sizes, monkeypatch):
    judge, resolve, slow = HttpGate._judge, boundaries.resolve, set()

    async def noting(self, pending, *others):
        if pending.data == b'{"n":1}':
            slow.add(asyncio.current_task())
        await judge(self, pending, *others)

    async def slowly(host):
        await asyncio.sleep(0.6 if asyncio.current_task() in slow else 0)
        return await resolve(host)

    monkeypatch.setattr(HttpGate, "_judge", noting)
    monkeypatch.setattr(boundaries, "resolve", slowly)
    assert await card_sizes(0, 0) == [2]


async def test_the_server_stalls_between_two_calls(card_sizes, monkeypatch):
    gather = Groups._gather

    async def stalling(self, group):
        time.sleep(0.8)  # noqa: ASYNC251
        await gather(self, group)

    monkeypatch.setattr(Groups, "_gather", stalling)
    assert await card_sizes(0, 100) == [2]

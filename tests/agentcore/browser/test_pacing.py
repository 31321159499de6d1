import asyncio
import os

from agentcore.browser import pacing
from tests.support.waiting import until


async def test_a_busy_process_gives_turns_in_order_and_one_that_waits_loses_its_turn(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(pacing, "_BUSY_SHARE", 0)
    monkeypatch.setattr(pacing, "_MOST_CHECKS", 1000)
    turns, started, waiting, asked, over = pacing.Turns(), [], set(), [], asyncio.Event()

    async def work(name):
        async with turns.take(lambda: asked.append(name) or name in waiting):
            started.append(name)
            await over.wait()

    working = asyncio.gather(*map(work, "abc"))
    await until(lambda: asked)
    assert started == ["a"]
    waiting.add("a")
    await until(lambda: "b" in asked)
    assert started == ["a", "b"]
    over.set()
    await working
    assert started == ["a", "b", "c"]

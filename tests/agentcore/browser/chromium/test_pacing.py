import asyncio
import os

import pytest

from agentcore.browser.chromium import pacing
from tests.support.waiting import until


@pytest.mark.parametrize("processes", [1, 2])
async def test_turns_come_in_order_and_one_that_waits_loses_its_turn(monkeypatch, tmp_path, processes):
    monkeypatch.setattr(pacing, "_MOST_TRIES", 10_000)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(pacing, "_BUSY_SHARE", 0)
    monkeypatch.setattr(pacing, "_MOST_CHECKS", 1000)
    turns = [pacing.CpuSlots(tmp_path / "turns" if processes > 1 else None) for _ in range(processes)]
    started, waiting, asked, over = [], set(), [], asyncio.Event()

    async def work(name):
        turn = pacing.CpuSlot(turns[(name != "a") % processes], lambda: asked.append(name) or name in waiting)
        await turn.begin()
        await turn.begin()
        started.append(name)
        await over.wait()
        turn.end()

    first = asyncio.create_task(work("a"))
    await until(lambda: started)
    working = asyncio.gather(first, *map(work, "bc"))
    await until(lambda: len(asked) > 1)
    assert started == ["a"]
    waiting.add("a")
    await until(lambda: "b" in asked)
    assert started == ["a", "b"]
    over.set()
    await working
    assert started == ["a", "b", "c"]

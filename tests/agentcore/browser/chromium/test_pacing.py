import asyncio
import fcntl
import itertools
import math

import pytest

from agentcore.browser.chromium.pacing import CpuSlot, CpuSlots
from tests.support.waiting import until

ENDLESS = 10**9


def is_locked(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


async def queue_for(slots):
    """Returns the task of a new taker, once it is in the queue or has its slot."""
    before = slots.waiting
    taking = asyncio.create_task(slots.take())
    await until(lambda: taking.done() or slots.waiting > before)
    return taking


async def test_slots_are_given_in_the_order_of_asking():
    slots = CpuSlots(count=2)
    first, second, third, fourth = [await queue_for(slots) for _ in range(4)]
    assert [each.done() for each in (first, second, third, fourth)] == [True, True, False, False]
    assert slots.waiting == 2

    second.result().close()
    await until(lambda: slots.waiting == 1)
    assert (third.done(), fourth.done()) == (True, False)

    first.result().close()
    await until(fourth.done)
    assert slots.waiting == 0


async def test_a_cancelled_taker_leaves_the_queue():
    slots = CpuSlots(count=1)
    holder, cancelled, last = [await queue_for(slots) for _ in range(3)]
    cancelled.cancel()
    holder.result().close()
    await until(last.done)
    assert slots.waiting == 0


async def test_processes_pass_a_shared_slot_on_through_its_lock_file(tmp_path):
    ours, theirs = (CpuSlots(tmp_path / "slot", count=1, lock_tries=ENDLESS) for _ in range(2))
    with await ours.take():
        [lock] = tmp_path.iterdir()
        assert is_locked(lock)
        taking = await queue_for(theirs)
        assert not taking.done()
    await until(taking.done)
    with taking.result():
        assert is_locked(lock)
    assert not is_locked(lock)


async def test_a_process_that_hangs_with_the_lock_stops_no_other(tmp_path):
    hung, other = (CpuSlots(tmp_path / "slot", count=1, lock_tries=1) for _ in range(2))
    with await hung.take():
        taking = await queue_for(other)
        await until(taking.done)
        taking.result().close()
        assert is_locked(tmp_path / "slot.0")


async def test_a_working_session_keeps_its_one_slot_until_it_ends_it():
    slots, checks, answers = CpuSlots(count=1), [], itertools.cycle([True, False, False])

    def waits_only_briefly():
        checks.append(next(answers))
        return checks[-1]

    slot = CpuSlot(slots, waits_only_briefly, busy_share=0, checks=ENDLESS)
    await slot.begin()
    following = await queue_for(slots)
    again = asyncio.create_task(slot.begin())
    await until(lambda: len(checks) > 4 or following.done())
    assert (again.done(), following.done(), slots.waiting) == (True, False, 1)

    slot.end()
    await until(following.done)


@pytest.mark.parametrize(
    ("is_waiting", "busy_share", "checks"),
    [(True, 0, ENDLESS), (False, math.inf, ENDLESS), (False, 0, 1)],
    ids=["the session waits", "the process is idle", "the time is up"],
)
async def test_a_slot_is_released_by_itself_and_must_then_be_queued_for(is_waiting, busy_share, checks):
    slots = CpuSlots(count=1)
    slot = CpuSlot(slots, lambda: is_waiting, busy_share=busy_share, checks=checks)
    await slot.begin()
    following = await queue_for(slots)
    await until(following.done)

    again = asyncio.create_task(slot.begin())
    await until(lambda: again.done() or slots.waiting)
    assert not again.done()
    following.result().close()
    await until(again.done)
    slot.end()

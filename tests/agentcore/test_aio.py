import asyncio
import contextlib

from agentcore import aio


async def test_a_task_that_swallows_its_cancellation_is_cancelled_again():
    async def stubborn():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    background = aio.Background()
    task = background.spawn(stubborn())
    await asyncio.sleep(0)
    await asyncio.wait_for(background.close(), 30)
    assert task.cancelled()

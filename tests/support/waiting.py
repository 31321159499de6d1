import asyncio
import inspect
from time import monotonic


async def until(condition, seconds=20):
    """Returns the condition's first true value. In a long wait, one that is slow to check is checked less often."""
    started = monotonic()
    async with asyncio.timeout(seconds):
        while True:
            asked, value = monotonic(), condition()
            if value := (await value if inspect.isawaitable(value) else value):
                return value
            cost, waited = monotonic() - asked, asked - started
            await asyncio.sleep(0.02 + min(8 * cost, waited / 4, 0.25))

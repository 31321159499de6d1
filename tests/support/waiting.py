import asyncio
import inspect


async def until(condition, seconds=20):
    """Returns the condition's first true value."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := (await value if inspect.isawaitable(value) else value):
                return value
            await asyncio.sleep(0.02)

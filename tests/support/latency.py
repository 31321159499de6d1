"""A slow and uneven network for the operator's browser, which brings out races in screens and in their tests."""

import asyncio
import contextlib
import random

from playwright.async_api import Error


async def delay_requests(page, seconds):
    """Holds each request, and then its response, for up to that long. Sockets are not held, so their news overtakes."""
    cdp = await page.context.new_cdp_session(page)

    async def release(paused):
        await asyncio.sleep(random.uniform(0, seconds))
        with contextlib.suppress(Error):  # the page has gone meanwhile
            await cdp.send("Fetch.continueRequest", {"requestId": paused["requestId"]})

    cdp.on("Fetch.requestPaused", release)
    await cdp.send("Fetch.enable", {"patterns": [{"requestStage": "Request"}, {"requestStage": "Response"}]})

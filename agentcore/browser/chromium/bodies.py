"""The limit on the body of a page's request."""

import contextlib
import re

from playwright.async_api import BrowserContext, Error, Worker

from agentcore.browser.scripts import LARGE_BODIES

# DevTools writes a body into one message twice, at up to 7.4 bytes for each byte. Playwright's driver dies of a message
# over 512 MB, and every session with it.
LARGEST_BODY = 60 * 2**20
_NOTE = re.compile(rb"pilothouse-body-too-large-(\d{1,15})-bytes")  # from js/large_bodies.js


async def limit_in(context: BrowserContext) -> None:
    """Keep the context's pages from handing the browser a body over the limit. A worker is covered once it runs."""
    script = f"{LARGE_BODIES}({LARGEST_BODY});"

    async def limit_worker(worker: Worker) -> None:
        with contextlib.suppress(Error):
            await worker.evaluate(script)

    context.on("page", lambda page: page.on("worker", limit_worker))
    context.on("serviceworker", limit_worker)
    await context.add_init_script(script)


def refusal_of(body: bytes) -> str:
    """Why the body cannot be sent, or nothing if it can."""
    size = int(note[1]) if (note := _NOTE.fullmatch(body)) else len(body)
    if not note and size <= LARGEST_BODY:
        return ""
    limit = f"{LARGEST_BODY // 2**20} MB"
    return f"The request's body has {size:,} bytes, which is over the limit of {limit}. It was not sent."

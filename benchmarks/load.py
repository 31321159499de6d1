"""Many sessions and viewers at once, their memory, and what is left of closed ones. Linux only.

Usage: python -m benchmarks.load embedded|cluster [--sessions N] [--no-memory] ... (see --help)
"""

import argparse
import asyncio
import contextlib
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median
from typing import Any

from playwright.async_api import Browser, async_playwright

from agentcore.browser.chromium.pool import BrowserPool
from agentcore.config import Config
from benchmarks.crowd import PAGE, Crowd, plan
from benchmarks.growth import megabytes
from benchmarks.processor_time import milliseconds_by_part
from benchmarks.tools import CHROMIUM
from tests.support.browsers import FULL_BROWSER
from tests.support.cluster import Cluster
from tests.support.model_server import ModelServer
from tests.support.processes import family
from tests.support.server import Server
from tests.support.site import Site

SETTLE_SECONDS = 3
AT_A_TIME = 4


def row(name: str, value: object) -> None:
    print(f"| {name} | {value} |", flush=True)


def spread(milliseconds: list[float]) -> str:
    ranked = sorted(milliseconds) or [math.nan]
    high = ranked[math.ceil(0.95 * len(ranked)) - 1]
    return f"median {median(ranked):.0f}, 95th percentile **{high:.0f}**, worst {ranked[-1]:.0f} (n = {len(ranked)})"


async def memory(*process_ids: int) -> float:
    """Once it has stopped falling: Chromium takes its time to give memory back."""
    before, now = math.inf, sum(map(megabytes, process_ids))
    while now < 0.99 * before:
        await asyncio.sleep(SETTLE_SECONDS)
        before, now = now, sum(map(megabytes, process_ids))
    return now


async def bare_context_megabytes(browser: Browser, url: str, count: int, steps: int) -> float:
    """With the same page, typing and clicks as a session, and nothing else."""

    async def use() -> Any:
        context = await browser.new_context(viewport={"width": 1280, "height": 900})
        page = await context.new_page()
        page.set_default_timeout(120_000)
        await page.goto(url)
        for action in plan(url, steps)[1:-1]:
            if action["tool"] == "click":
                await page.get_by_role("button", name=action["ref"]).dispatch_event("click")
            else:
                await page.get_by_label(action["ref"]).fill(action["text"])
        return context

    await (await use()).close()
    before = await memory(os.getpid())
    await asyncio.gather(*(use() for _ in range(count)))
    return (await memory(os.getpid()) - before) / count


async def bare_contexts(count: int, steps: int) -> dict[str, float]:
    """Before Pilothouse starts: two browsers would share pages of memory, and each would look smaller."""
    with Site() as site:
        site.pages["/notes.html"], url = PAGE, f"{site.url}/notes.html"
        async with (
            async_playwright() as playwright,
            await playwright.chromium.launch(executable_path=CHROMIUM) as plain,
        ):
            found = {"Playwright's own flags": await bare_context_megabytes(plain, url, count, steps)}
        pool = BrowserPool(Config())
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(pool.close)
            chromium = await pool.get()
            await chromium.cdp.send("Fetch.disable")
            return found | {"Pilothouse's flags": await bare_context_megabytes(chromium.browser, url, count, steps)}


@contextlib.asynccontextmanager
async def service(mode: str, model: Any, seats: int, workers: int = 2) -> AsyncIterator[tuple[list[Any], list[Any]]]:
    """Its servers, and all of its processes. A cluster's `workers` share the `seats`."""
    with tempfile.TemporaryDirectory() as folder:
        if mode == "embedded":
            async with Server(
                Path(folder, "data"), model, BROWSER_AGENT_MAX_SESSIONS=str(seats), **FULL_BROWSER
            ) as server:
                yield [server], [server]
        else:
            each = str(math.ceil(seats / workers))
            async with Cluster(
                Path(folder), model, durable=True, workers=workers, BROWSER_AGENT_MAX_SESSIONS=each, **FULL_BROWSER
            ) as cluster:
                yield cluster.servers, cluster.processes


async def open_and_close(servers: list[Any], url: str, count: int) -> None:
    numbers = iter(range(count))

    async def one_after_another() -> None:
        for number in numbers:
            server = servers[number % len(servers)]
            await (sandbox := await server.sandbox())(f"open {url}", "snapshot")
            await server.call("DELETE", sandbox.path)

    await asyncio.gather(*(one_after_another() for _ in range(AT_A_TIME)))


def footprint(process_ids: list[int], total: float) -> str:
    statuses = [Path(f"/proc/{each}/smaps_rollup").read_text() for each in process_ids]
    python = sum(int(re.findall(r"^Pss: +(\d+)", status, re.MULTILINE)[0]) for status in statuses) / 1024
    descriptors = sum(len(list(Path(f"/proc/{each}/fd").iterdir())) for each in process_ids)
    processes = sum(len(family(each)) for each in process_ids)
    return f"Python {python:.0f} MB, browser {total - python:.0f} MB, {descriptors} descriptors, {processes} processes"


async def run_crowd(crowd: Crowd, process_ids: list[int], options: argparse.Namespace) -> None:
    used, started = milliseconds_by_part(process_ids), time.monotonic()
    await crowd.run(options.sessions, max(options.viewers, options.sessions))
    row(f"{options.sessions} sessions of {options.steps} steps, s", f"{time.monotonic() - started:.0f}")
    for part, milliseconds in (milliseconds_by_part(process_ids) - used).most_common():
        row(f"Processor time of a step, ms: {part}", f"{milliseconds / options.sessions / options.steps:.0f}")
    row("Request held to card shown, ms", spread(crowd.to_card))
    row("Click to request released, ms", spread(crowd.to_release))


async def measure(options: argparse.Namespace) -> list[str]:
    """Returns the errors."""
    sessions, browsers = options.sessions, options.workers if options.mode == "cluster" else 1
    bare = await bare_contexts(sessions, options.steps) if options.memory else {}
    print(f"| {options.mode.capitalize()} | |\n|---|---|")
    with ModelServer() as model, Site() as site:
        async with service(options.mode, model, options.seats or sessions, options.workers) as (servers, processes):
            ids = [each.process.pid for each in processes]
            crowd = Crowd(servers, model, site, options.steps, options.model_seconds)
            while sum(len(family(each)) > 1 for each in ids) < browsers:
                await open_and_close(servers, crowd.url, AT_A_TIME)  # until each worker has started its browser
            before = await memory(*ids)
            await run_crowd(crowd, ids, options)
            each_session = (await memory(*ids) - before) / sessions
            await crowd.check_and_leave()
            seen = sum(len(each.seqs) for each in crowd.viewers), sum(each.frames for each in crowd.viewers)
            row(f"Sent to {len(crowd.viewers)} viewers", "{:,} events, {:,} frames".format(*seen))
            row("Events lost", crowd.lost_events)
            row("Memory for each session, MB", f"{each_session:.0f}")
            for flags, size in bare.items():
                row(
                    f"A bare context with {flags}, MB",
                    f"{size:.0f} (a session is {each_session / size:.2f} times that)",
                )
            for quarter in range(5 if options.memory else 0):
                await open_and_close(servers, crowd.url, options.churn // 4 if quarter else 0)
                row(f"After {options.churn // 4 * quarter} more opened and closed", footprint(ids, await memory(*ids)))
            logs = [line for each in processes for line in each.log.read_text().splitlines()]
            errors = crowd.errors + [line for line in logs if "ERROR" in line]
    row("Errors", len(errors))
    return errors + ["Events were lost"] * bool(crowd.lost_events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["embedded", "cluster"])
    for name, default in {"sessions": 20, "steps": 30, "viewers": 50, "churn": 200, "workers": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--seats", type=int, help="how many sessions run at once; by default all")
    parser.add_argument("--model-seconds", type=float, default=1)
    parser.add_argument("--no-memory", dest="memory", action="store_false", help="skip the bare contexts and the churn")
    sys.exit("\n".join(asyncio.run(measure(parser.parse_args()))) or 0)


if __name__ == "__main__":
    main()

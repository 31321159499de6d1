import ast
import asyncio
import contextlib
from pathlib import Path

from playwright.async_api import Error

from agentcore import aio
from tests.support.waiting import until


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


async def test_an_expected_failure_in_a_listener_fails_no_other_call(pool, caplog):
    browser = (await pool.get()).browser
    background, failed = aio.Background(Error), []

    async def ask_too_late(page):
        try:
            await page.evaluate("1")
        finally:
            failed.append(page)

    async with await browser.new_context() as context:
        closing, other = await context.new_page(), await context.new_page()
        closing.on("close", background.listener(ask_too_late))
        await closing.close()
        await until(lambda: failed)
        assert [await other.evaluate("1") for _ in range(2)] == [1, 1]
    assert not caplog.records


def test_no_listener_hands_its_task_to_playwright():
    def calls(node, name):
        return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == name

    root = Path(aio.__file__).parents[1]
    listeners = {
        f"{path.relative_to(root)}:{node.lineno}": node.args[-1]
        for path in [*root.glob("agentcore/**/*.py"), *root.glob("dashboard/worker/*.py")]
        for node in ast.walk(ast.parse(path.read_text()))
        if calls(node, "on") and node.args and isinstance(node.args[-1], ast.Lambda)
    }
    assert listeners
    assert [place for place, listener in listeners.items() if calls(listener.body, "spawn")] == []

"""A server with one seat: the queue, and idle sessions."""

import asyncio
import contextlib
import sqlite3

import pytest
from playwright.async_api import expect

from tests.support import processes
from tests.support.model_server import Slow
from tests.support.pilot import act
from tests.support.server import Server
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("capacity")
DONE = act("done", output="Done.")


@pytest.fixture(scope="module")
async def small(tmp_path_factory, model):
    settings = {"MAX_SESSIONS": "1", "MAX_QUEUED": "4", "IDLE_MINUTES": "0.15"}
    env = {f"BROWSER_AGENT_{name}": value for name, value in settings.items()}
    async with Server(tmp_path_factory.mktemp("capacity") / "data", model, **env) as server:
        yield server


async def test_sessions_queue_in_order_show_their_place_and_can_leave(small, model, sign_in):
    async def start(task):
        return (await small.chat("timeout", message=task, timeout_seconds=0.2))["session_id"]

    async def place(session_id):
        return (await small.call("GET", f"/v1/chat/{session_id}"))["queue_position"]

    def commands():
        with contextlib.closing(sqlite3.connect(small.folder / "pilothouse.sqlite3")) as database:
            return database.execute("SELECT 1 FROM dashboard_instruction WHERE kind = 'commands'").fetchall()

    model.play(first := Slow(DONE), DONE, DONE)
    await start("First")
    await until(first.reached.is_set, 40)
    second, third, fourth = [await start(task) for task in ("Second", "Third", "Fourth")]
    await small.reaches(fourth, "queued")
    assert [await place(each) for each in (second, third, fourth)] == [1, 2, 3]

    sandbox = await small.sandbox()
    command = asyncio.create_task(small.call("POST", f"{sandbox.path}/browser/exec", 503, cmd="get url", timeout=1))
    await small.reaches(sandbox.id, "queued")
    assert "4 sessions are queued" in (await small.call("POST", "/v1/chat", 429, message="Fifth"))["detail"]
    assert "No browser came free" in (await command)["detail"]
    leaving = asyncio.create_task(sandbox.run("get url", timeout=300))
    await until(commands)
    leaving.cancel()
    await until(lambda: not commands())
    await small.call("DELETE", sandbox.path)

    page = await sign_in(small)
    await page.goto(f"{small.url}/sessions/{fourth}")
    await expect(page.get_by_role("heading", name="Fourth")).to_be_visible()
    await expect(page.locator("#session-bar .status")).to_have_text("Queued, number 3")
    await small.tell(second, "stop")
    await expect(page.locator("#session-bar .status")).to_have_text("Queued, number 2")
    stopped = await small.reaches(second, "stopped")
    assert [event["text"] for event in stopped["events"] if event["type"] == "message"] == ["Second"]

    first.go_on.set()
    await small.chat("completed", session_id=fourth)
    assert ["Third" in str(request) for request in model.requests] == [False, True, False]
    assert await place(fourth) is None


async def test_an_idle_session_gives_its_browser_back_and_returns(small, model, site):
    url = site.page("<form method=post action=/effect><button>Send</button></form>") + "?from=before#part"
    older, newer = [await small.sandbox(policy="open") for _ in range(2)]
    await older(f"open {url}", "cookies set kept yes", "storage local set key value", "click button")
    await older("network route **/mocked --body 7731")
    await newer(f"open {site.url}/other")  # which has to wait for the seat
    assert "to make room" in str((await small.trace(older.id))["events"])
    with_page = len(processes.renderers(small.process.pid))

    async def given_back():
        return "without use" in str((await small.trace(newer.id))["events"])

    await until(given_back, 40)
    await until(lambda: len(processes.renderers(small.process.pid)) < with_page)
    assert await older("get url") == url  # the page before the write, which is not sent again
    assert (site.requests[-1].headers["Cookie"], len(site.effects)) == ("kept=yes", 1)
    assert await older("storage local key") == "value"
    assert await older('''eval "fetch('/mocked').then(answer => answer.text())"''') == "7731"
    assert {(await small.trace(each.id))["state"] for each in (older, newer)} == {"idle"}
    await small.call("DELETE", f"/v1/chat/{older.id}")
    assert await older("get url") == "about:blank"  # closed on purpose
    await small.call("DELETE", older.path)

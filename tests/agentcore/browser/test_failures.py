"""Every call ends, and the next one works, whatever becomes of the page or the browser."""

import asyncio

import pytest

from agentcore.browser import tab
from agentcore.browser.chromium.pool import BrowserPool
from agentcore.browser.tabs import Tabs
from agentcore.config import Config
from tests.support import processes
from tests.support.waiting import until


@pytest.fixture
async def own_pool():
    pool = BrowserPool(Config())
    yield pool
    await pool.close()


async def process_ids(cdp, kind):
    listed = (await cdp.send("SystemInfo.getProcessInfo"))["processInfo"]
    return {process["id"] for process in listed if process["type"] == kind}


async def kill(pool, kind):
    cdp = await (await pool.get()).browser.new_browser_cdp_session()
    processes.kill(await process_ids(cdp, kind))


async def test_an_endless_loop_is_broken_when_the_command_times_out(pilot, visit):
    await visit('<button onclick="for (;;);">Hang</button>')
    assert (await pilot.run("click button", seconds=2)).exit_code == -1
    assert '"Hang"' in await pilot("snapshot")


async def test_a_page_that_hangs_as_it_loads_can_be_left(pilot, site, monkeypatch):
    await pilot("open about:blank")
    monkeypatch.setattr(tab, "CALL_SECONDS", 3)
    assert (await pilot.run(f"open {site.page('<script>for (;;);</script>')}", seconds=3)).exit_code == -1
    monkeypatch.undo()
    assert "Fine" in await pilot(f"open {site.page('Fine', '/fine')}", "snapshot")


async def test_a_page_that_hangs_between_commands_can_be_left(pilot, visit, site):
    await visit("<script>fetch('/hang').then(() => { navigator.sendBeacon('/effect'); for (;;); })</script>")
    site.release.set()
    await until(lambda: site.effects)
    assert "Fine" in await pilot(f"open {site.page('Fine', '/fine')}", "snapshot")


async def test_a_site_that_never_answers(make_pilot, site):
    pilot = make_pilot("open", navigation_timeout_ms=2000)
    assert "did not answer within 2 seconds" in await pilot.fails(f"open {site.url}/hang")
    assert await pilot("get url") == "about:blank"
    assert "about:blank" in await pilot("snapshot")


async def test_a_crashed_tab_is_replaced(own_pool, make_pilot, site):
    pilot = make_pilot("open", browsers=own_pool)
    await pilot(f"open {site.page('Fine')}")
    await kill(own_pool, "renderer")
    await until(lambda: pilot.session.browser.tabs.current.crashed)
    assert "crashed" in await pilot("snapshot")
    assert "Fine" in await pilot(f"open {site.url}/page", "snapshot")


@pytest.mark.parametrize("moment", ["created", "listening"])
async def test_a_tab_that_crashes_as_it_opens_is_opened_again(own_pool, make_pilot, site, moment):
    pilot = make_pilot("open", browsers=own_pool)
    await pilot(f"open {site.page('Fine')}")
    tabs, cdp = pilot.session.browser.tabs, await (await own_pool.get()).browser.new_browser_cdp_session()
    await cdp.send("Target.setDiscoverTargets", {"discover": True})
    await kill(own_pool, "renderer")
    await until(lambda: tabs.current.crashed)
    browser, crashes = await process_ids(cdp, "browser"), []

    def crash_once(*_):
        if not crashes:
            crashes.append(moment)
            processes.kill(processes.renderers(*browser))

    if moment == "created":
        cdp.on("Target.targetCreated", crash_once)
    else:
        tabs.watchers.append(crash_once)
    assert "Fine" in await pilot(f"open {site.url}/page", "snapshot")
    assert crashes
    await until(lambda: len(tabs.context.pages) == len(tabs.all) == 1)


async def test_a_killed_browser_ends_the_call_and_is_replaced(own_pool, make_pilot, site):
    pilot = make_pilot("open", browsers=own_pool)
    await pilot(f"open {site.page('Fine')}", "cookies set user ann")
    await until(lambda: pilot.host.login)
    waiting = asyncio.create_task(pilot.run(f"open {site.url}/hang"))
    await until(lambda: site.requests[-1].path == "/hang")
    await kill(own_pool, "browser")
    assert (await waiting).exit_code == 1
    assert "The browser had died" in await pilot(f"open {site.url}/page")
    assert await pilot("eval document.cookie") == "user=ann"


async def test_waiting_ends_when_the_browser_dies(own_pool, make_pilot, site):
    pilot = make_pilot("open", browsers=own_pool)
    await pilot(f"open {site.page('Fine')}")
    waiting = asyncio.create_task(pilot.run("wait --fn \"fetch('/effect').then(() => false)\""))
    await until(lambda: site.effects)
    await kill(own_pool, "browser")
    result = await waiting
    assert result.exit_code == 1
    assert "browser closed" in result.stderr


@pytest.mark.parametrize("name", ["report.csv", "report"])
async def test_a_download_that_the_browser_has_deleted_is_reported_as_failed(pool, pilot, name):
    """A closing browser deletes its downloads."""
    await pilot("open about:blank")
    async with await (await pool.get()).browser.new_page() as page:
        await page.set_content(f"<a href='data:application/x-report,a' download={name}>Get</a>")
        async with page.expect_download() as started:
            await page.click("a")
        (await (download := await started.value).path()).unlink()
        await pilot.session.browser.tabs.downloads.save(download)
    assert f"{name} failed: the browser cancelled it" in await pilot("snapshot")
    assert not list(pilot.workspace.path("downloads").iterdir())


async def test_a_page_that_appears_before_the_first_tab_becomes_it(pool, pilot):
    """As one does whose opening was cancelled."""
    await pilot("open about:blank")
    chromium, listeners = await pool.get(), pilot.session.browser.tabs._listeners
    tabs = Tabs(await chromium.browser.new_context(), chromium.interception, pilot.workspace, listeners)
    page = await tabs.context.new_page()
    await until(lambda: tabs.all)
    assert tabs.current.page is page
    await tabs.close()


async def test_a_browser_that_is_opening_is_not_shown_without_a_tab(pilot):
    browser, opening = pilot.session.browser, asyncio.create_task(pilot("open about:blank"))
    while not (browser.tabs or opening.done()):
        await asyncio.sleep(0)
    has_tab = bool(browser.tabs.all)
    await opening
    assert has_tab

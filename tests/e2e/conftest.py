"""The real server in its own process, with a scripted model, and a second Chromium as the operator's browser."""

import sys

import pytest
from playwright.async_api import async_playwright, expect

from agentcore.browser.chromium.pool import FLAGS
from tests.support.browsers import FULL_BROWSER, light_browser
from tests.support.latency import delay_requests
from tests.support.model_server import ModelServer
from tests.support.pilot import act
from tests.support.server import Process, Server

expect.set_options(timeout=40_000)
Process.forks = sys.platform == "linux"  # macOS's own libraries do not survive a fork


@pytest.fixture(scope="session")
def model():
    with ModelServer() as model:
        yield model


@pytest.fixture(scope="session")
async def shared_server(tmp_path_factory, model):
    async with Server(tmp_path_factory.mktemp("server") / "data", model, **FULL_BROWSER) as server:
        yield server


@pytest.fixture
async def server(shared_server):
    """The shared server. A test's sessions are closed after it, since their pages would keep the processor busy."""
    yield shared_server
    await shared_server.close_sessions()


@pytest.fixture
def ordering(site):
    """A task that names the site, and the steps up to the click that sends the form."""
    url = site.page("<form method=post action=/effect><input name=item aria-label=Item><button>Next</button></form>")
    steps = act("navigate", url=url), act("type_text", ref="Item", text="lamp"), act("click", ref="Next")
    return f"Order a lamp at {site.url}.", steps


@pytest.fixture(scope="session")
async def operators_browser():
    async with async_playwright() as playwright:
        lean = [flag for flag in FLAGS if flag.startswith("--disable-")]
        browser = await playwright.chromium.launch(executable_path=light_browser(), args=lean)
        yield browser
        await browser.close()


@pytest.fixture
async def sign_in(operators_browser, pytestconfig):
    """Gives a signed-in page. A script error or a breach of the CSP fails the test."""
    # An animation would have the page drawn 60 times a second, without a graphics card.
    context = await operators_browser.new_context(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    context.set_default_timeout(40_000)
    problems = []
    context.on("weberror", lambda thrown: problems.append(thrown.error))
    context.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))

    async def sign_in(server, link=None):
        page = await context.new_page()
        if latency := pytestconfig.getoption("latency"):
            await delay_requests(page, latency)
        if not link:
            cookies = (await server.admin_cookies()).items()
            await context.add_cookies([{"name": name, "value": value, "url": server.url} for name, value in cookies])
            # Tests share this sign-in. A "Saved" that an earlier one never read would pass for this test's own.
            await context.request.get(f"{server.url}/settings/account")
        await page.goto(link or server.url)
        return page

    yield sign_in
    await context.close()
    assert not problems


@pytest.fixture
async def page(server, sign_in):
    return await sign_in(server)

"""What is asked of a tab while it commits a new document is done once it has."""

import io

import pytest
from PIL import Image
from playwright.async_api import Error

from agentcore.live.viewer import Viewer
from tests.support.waiting import until

BLUE = (0, 0, 200)
# Only a busy loop can prolong a commit, since a page that is being left may wait for nothing.
SLOW_TO_LEAVE = "<script>onpagehide = () => { for (const end = Date.now() + 700; Date.now() < end; ); }</script>"


def picture(image):
    return Image.open(io.BytesIO(image))


@pytest.fixture
def start_commit(pilot, site):
    """Sends the page to a blue one. Returns during the commit, or after it on a machine too busy to catch that."""
    url = site.page(f"<body style='background: rgb{BLUE}'>", "/next")

    async def has_begun(tab):
        try:
            await tab.cdp.send("Page.getNavigationHistory")
        except Error:
            return True
        return tab.url == url

    async def start():
        tab = pilot.session.browser.tabs.current
        await tab.cdp.send("Runtime.evaluate", {"expression": f"location = '{url}'", "userGesture": True})
        await until(lambda: has_begun(tab))

    return start


async def test_going_back(pilot, visit, site, start_commit):
    await visit(SLOW_TO_LEAVE)
    await start_commit()
    assert await pilot("back") == f"At {site.url}/page"


async def test_a_screenshot(pilot, visit, start_commit):
    await visit(SLOW_TO_LEAVE)
    await start_commit()
    image = await pilot.session.gate_state.screenshots.capture(pilot.session.browser.tabs.current, None)
    assert picture(image).size == (1280, 900)


async def test_the_live_view_goes_on_after_a_restart_of_its_capture(pilot, visit, start_commit):
    await visit(SLOW_TO_LEAVE)
    live_view, tab, frames = pilot.session.live_view, pilot.session.browser.tabs.current, []
    live_view.show = lambda frame, tab, viewers: frames.append(frame)
    live_view.admit(Viewer("a"))
    await until(lambda: frames and frames[-1].sharp)
    await start_commit()
    live_view._screencasts._running[tab, False].full._capture.resume()
    assert await until(lambda: frames[-1].sharp and picture(frames[-1].image).getpixel((9, 9))[:3] == BLUE)

import asyncio
import io
from itertools import pairwise

import pytest
from PIL import Image

from agentcore.live.viewer import Viewer
from tests.support.waiting import until


@pytest.fixture
async def filmed(pilot):
    frames = []
    pilot.session.live_view.show = lambda frame, tab, viewers: frames.append(frame)
    return frames


def picture(frame):
    return Image.open(io.BytesIO(frame.image))


async def paint(pilot, frames, colour):
    await pilot(f"eval document.body.style.background = 'rgb{colour}'")
    await until(lambda: frames and frames[-1].sharp and picture(frames[-1]).getpixel((9, 9))[:3] == colour)


async def test_light_frames_then_a_sharp_one_and_none_twice(pilot, visit, filmed):
    await visit("<body>")
    pilot.session.live_view.admit(Viewer("a"))
    await paint(pilot, filmed, (1, 2, 3))
    await pilot("screenshot")  # makes the browser draw the same again
    await paint(pilot, filmed, (200, 100, 51))
    # How many frames a change takes is up to the browser.
    light = [frame.image for frame in filmed if not frame.sharp]
    assert all(one != following for one, following in pairwise(light))
    assert [picture(frame).format for frame in filmed[-2:]] == ["JPEG", "PNG"]
    assert {picture(frame).size for frame in filmed[-2:]} == {(1280, 900)}


async def test_a_resize_shows_although_frames_were_acknowledged_late(pilot, visit, filmed, monkeypatch):
    """Chromium holds frames back while three are unacknowledged, as happens on a busy machine."""
    await visit("<body>")
    tab, raw, caught_up = pilot.session.browser.tabs.current, [], asyncio.Event()
    send = tab.cdp.send

    async def acknowledge_late(method, params=None):
        if method == "Page.screencastFrameAck":
            await caught_up.wait()
        return await send(method, params)

    async def three_are_unacknowledged():
        await tab.page.evaluate("document.body.append('.')")
        return len(raw) >= 3

    monkeypatch.setattr(tab.cdp, "send", acknowledge_late)
    tab.cdp.on("Page.screencastFrame", raw.append)
    pilot.session.live_view.admit(Viewer("a"))
    await until(three_are_unacknowledged)
    await tab.page.set_viewport_size({"width": 800, "height": 500})
    await until(lambda: filmed[-1].sharp)
    await tab.page.evaluate("async () => { for (let n = 0; n < 90; n++) await new Promise(requestAnimationFrame) }")
    caught_up.set()
    await until(lambda: (filmed[-1].width, filmed[-1].height) == (800, 500), 10)


async def test_no_screencast_runs_while_nobody_can_see_it(pilot, visit, filmed):
    await visit("<body><script>setInterval(() => document.body.textContent = Date.now(), 20)</script>")
    live_view, viewer, tab, raw = pilot.session.live_view, Viewer("a"), pilot.session.browser.tabs.current, []
    tab.cdp.on("Page.screencastFrame", raw.append)
    live_view.admit(viewer)
    await until(lambda: len(raw) > 3)

    async def is_silent():
        raw.clear()
        await tab.page.evaluate("async () => { for (let n = 0; n < 15; n++) await new Promise(requestAnimationFrame) }")
        return not raw

    viewer.seeing = False
    live_view.admit(viewer)
    await until(is_silent)
    filmed.clear()
    live_view.admit(Viewer("b", tile=True))
    await until(lambda: len(filmed) > 1)
    assert picture(filmed[-1]).width == 480
    assert await is_silent()


async def test_a_focused_field_has_a_steady_caret_and_the_same_markup(pilot, visit):
    await visit("<p><input></p>")
    await pilot("click input")
    assert await pilot("eval getComputedStyle(document.activeElement).caretAnimation") == "manual"
    assert await pilot("get html p") == "<input>"

import asyncio
import io
from dataclasses import replace
from itertools import pairwise

import pytest
from PIL import Image

from agentcore.browser.chromium.pacing import CpuSlots
from agentcore.live import capture, screencast
from agentcore.live.frame_filter import FrameFilter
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


async def test_a_resized_picture_that_came_with_the_old_size_is_sent_again(pilot, visit, filmed, monkeypatch):
    await visit("<body>")
    tab, is_late = pilot.session.browser.tabs.current, True
    frame_of = screencast._frame_of

    def with_the_old_size(event, scene):
        return replace(frame_of(event, scene), width=1280, height=900) if is_late else frame_of(event, scene)

    monkeypatch.setattr(screencast, "_frame_of", with_the_old_size)
    await tab.page.set_viewport_size({"width": 1000, "height": 700})
    pilot.session.live_view.admit(Viewer("a"))
    await until(lambda: filmed and filmed[-1].sharp and picture(filmed[-1]).size == (1000, 700))
    is_late = False
    pilot.session.live_view._screencasts._running[tab, False].full._capture.resume()  # the same picture once more
    assert await until(lambda: (filmed[-1].width, filmed[-1].height) == (1000, 700))


async def test_a_resize_shows_although_frames_were_acknowledged_late(pilot, visit, filmed, monkeypatch):
    """Chromium holds frames back while one is unacknowledged, and a busy machine is slow to answer."""
    await visit("<body>")
    tab, raw, caught_up = pilot.session.browser.tabs.current, [], asyncio.Event()
    send = tab.cdp.send

    async def acknowledge_late(method, params=None):
        if method == "Page.screencastFrameAck":
            await caught_up.wait()
        return await send(method, params)

    monkeypatch.setattr(tab.cdp, "send", acknowledge_late)
    tab.cdp.on("Page.screencastFrame", raw.append)
    pilot.session.live_view.admit(Viewer("a"))
    await until(lambda: raw)
    await tab.page.set_viewport_size({"width": 800, "height": 500})
    await until(lambda: filmed[-1].sharp)
    await tab.page.evaluate("async () => { for (let n = 0; n < 90; n++) await new Promise(requestAnimationFrame) }")
    caught_up.set()
    await until(lambda: (filmed[-1].width, filmed[-1].height) == (800, 500), 10)


async def test_frames_are_shown_in_the_order_in_which_they_were_drawn(pilot, visit, filmed, monkeypatch):
    """Noise takes much longer to encode than the plain frame after it, which must not overtake it."""
    await visit("""<canvas width=1280 height=900></canvas><script>
        const pen = document.querySelector("canvas").getContext("2d"), noise = pen.createImageData(1280, 900);
        noise.data.forEach((_, at) => (noise.data[at] = Math.random() * 255));
        let drawn = 0;
        (function draw() {
            drawn++ % 2 ? pen.putImageData(noise, 0, 0) : pen.reset();
            requestAnimationFrame(draw);
        })();
    </script>""")
    drawn_at, frame_of = [], screencast._frame_of

    def noting_its_time(event, scene):
        drawn_at.append(event["metadata"]["timestamp"])
        return frame_of(event, scene)

    monkeypatch.setattr(screencast, "_frame_of", noting_its_time)
    monkeypatch.setitem(capture._ONE_AT_A_TIME, "maxFramesInFlight", 3)  # as restarts can leave it
    pilot.session.live_view.admit(Viewer("a"))
    await until(lambda: len(drawn_at) >= 30)
    assert drawn_at == sorted(drawn_at)


@pytest.mark.parametrize(
    ("drawn_at", "shown"),
    [
        ([50.0, 50.2, 50.1, 50.15, 50.3], [50.0, 50.2, 50.3]),
        ([50.0, 50.0], [50.0, 50.0]),  # the same moment again, at another size
        ([50.0, 20.0, 20.2, 20.1], [50.0, 20.0, 20.2]),  # the clock was set back
    ],
)
async def test_a_frame_that_was_overtaken_is_dropped(pilot, visit, drawn_at, shown):
    await visit("<body>")
    frames = FrameFilter(pilot.session.browser.tabs.current, pilot.session.gate_state.screenshots.covers, print)
    assert [at for at in drawn_at if frames.passes({"metadata": {"timestamp": at}})] == shown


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


async def test_a_busy_machine_shows_screenshots_until_somebody_takes_over(pilot, visit, filmed, monkeypatch):
    await visit("<body>")
    session = pilot.session
    session.live_view.admit(Viewer("a"))
    await paint(pilot, filmed, (1, 2, 3))
    monkeypatch.setattr(capture, "_PAUSE_SECONDS", 600)
    monkeypatch.setattr(CpuSlots, "are_short", True)
    tab = session.browser.tabs.current
    assert await session.gate_state.screenshots.take(tab) == filmed[-1].image
    shown = len(filmed)
    await tab.page.evaluate("document.body.style.background = 'rgb(200, 0, 0)'")
    second = await session.gate_state.screenshots.take(tab)
    assert {frame.image for frame in filmed[shown:]} == {second}

    await tab.page.evaluate("document.body.style.background = 'rgb(0, 0, 200)'")
    await session.live_view.hand_to("Ann")
    await until(lambda: filmed[-1].sharp and picture(filmed[-1]).getpixel((9, 9))[:3] == (0, 0, 200))


async def test_frames_are_reduced_only_for_viewers_that_take_changes_and_never_at_rest(pilot, visit, filmed):
    await visit("<p id=n></p><script>const timer = setInterval(() => (n.textContent = performance.now()), 20)</script>")
    live_view, viewer = pilot.session.live_view, Viewer("a", takes_changes=True)

    def width_when_asked():
        live_view.note_much_motion(viewer)
        return filmed and picture(filmed[-1]).width

    live_view.admit(viewer)
    await until(lambda: width_when_asked() == 1024)
    live_view.admit(other := Viewer("b"))
    await until(lambda: width_when_asked() == 1280)
    live_view.dismiss(other)
    await until(lambda: width_when_asked() == 1024)
    await pilot("eval clearInterval(timer)")
    await until(lambda: filmed[-1].sharp)
    assert [picture(frame).width for frame in filmed[-2:]] == [1280, 1280]

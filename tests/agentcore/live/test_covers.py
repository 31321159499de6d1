import asyncio
import math

import pytest
from PIL import ImageChops

from agentcore.live.requests import Key, Mouse
from agentcore.live.viewer import Viewer
from agentcore.security.secrets import Secret
from tests.agentcore.security.pages import serve
from tests.support.secret_pages import BOXES, ONE_FIELD, PAINTED, RED, SPREAD, colour_at_foot, pixels, shows_red
from tests.support.waiting import until

VALUE, SEED, HOSTS = "plum-Orbit-7731", "JBSWY3DPEHPK3PXP", ["127.0.0.1", "localhost"]
FIELD = "<input id=pw name=pw type=password aria-label=Word>"
SHOWS = [
    "pw.type = 'text'",
    "out.textContent = pw.value",
    "requestAnimationFrame(() => twin.value = pw.value)",
    "pw.replaceWith(Object.assign(document.createElement('input'), { value: pw.value, id: 'pw' }))",
    "host.attachShadow({ mode: 'open' }).innerHTML = `<h1 style=color:red>${pw.value}</h1>`",
]
SIGN_IN = f"""{RED}<form>{FIELD}<input id=twin aria-label=Twin><p id=out></p><div id=host></div></form>
  <button onclick="[{",".join(f"() => {each}" for each in SHOWS)}][self.n = (self.n ?? -1) + 1]()">Show</button>"""


class Audience:
    """A viewer and a tile."""

    def __init__(self, pilot):
        self.pilot, self.frames, self._scenes = pilot, {"viewer": [], "tile": []}, 0
        pilot.session.live_view.show = lambda frame, _, viewers: self.frames[viewers[0].id].append(frame.image)

    def join(self):
        for name in self.frames:
            self.pilot.session.live_view.admit(Viewer(name, tile=name == "tile"))

    async def catch_up(self, *names):
        """Wait for a frame of the page as it is now, which a new colour tells."""
        self._scenes += 1
        blue = 255 - 40 * self._scenes
        page = self.pilot.session.browser.tabs.current.page
        await page.evaluate(f"document.documentElement.style.background = 'rgb(0, 0, {blue})'")
        await self.until_colour(blue, *names)

    async def until_colour(self, blue, *names):
        def has_it(frames):
            return frames and math.dist(colour_at_foot(frames[-1]), (0, 0, blue)) < 15

        await until(lambda: all(has_it(self.frames[name]) for name in names or ["viewer"]))

    @property
    def saw_red(self):
        return any(shows_red(each) for frames in self.frames.values() for each in frames)


@pytest.fixture
async def audience(make_pilot):
    pilot = make_pilot("strict")
    pilot.host.stored_secrets = [Secret("pw", VALUE, HOSTS), Secret("word", "admin", HOSTS)]
    pilot.host.stored_secrets.append(Secret("otp", SEED, HOSTS, "totp"))
    return Audience(pilot)


@pytest.mark.parametrize(("name", "framed"), [("pw", True), ("word", False)])
async def test_no_way_to_show_a_password_shows_it(audience, site, name, framed):
    pilot, frame = audience.pilot, "<iframe src=$OTHER/form width=1200 height=600></iframe>"
    await pilot("open " + serve(site, frame if framed else SIGN_IN, {"/form": SIGN_IN}))
    audience.join()
    await audience.catch_up()
    await pilot(f"fill {{Word}} {{{{secret:{name}}}}}")
    show, value = await pilot.ref("Show"), {"pw": VALUE, "word": "admin"}[name]
    await pilot(*[f"click {show}"] * len(SHOWS))
    await audience.catch_up("viewer", "tile")
    assert not audience.saw_red
    assert value not in await pilot("snapshot")
    form = pilot.session.browser.tabs.current.page.frames[-1]
    assert await form.evaluate("[pw.value, twin.value, out.innerText]") == [value] * 3

    await form.evaluate("out.textContent = 'Welcome'")
    await until(lambda: shows_red(audience.frames["viewer"][-1]))


async def test_pictures_of_two_codes_are_the_same(pilot, site):
    seen = []
    forms = "".join(f"<form>{each}</form>" for each in (ONE_FIELD, BOXES, SPREAD, PAINTED))
    for seed in (SEED, SEED[::-1]):
        pilot.host.stored_secrets = [Secret("otp", seed, HOSTS, "totp")]
        await pilot("open " + serve(site, RED + forms))
        await pilot(*(f"fill 'form:nth-of-type({at + 1}) input:first-child' {{{{secret:otp}}}}" for at in range(4)))
        page = pilot.session.browser.tabs.current.page
        await page.evaluate("document.activeElement.blur()")
        seen.append(pixels(await page.screenshot()))  # as the browser draws it
    assert not ImageChops.difference(*seen).getbbox()


async def test_a_later_page_is_covered_from_its_first_frame_and_while_its_form_is_held(audience, site):
    pilot = audience.pilot
    pilot.host.answer = None
    echo = f"{RED}<p>{VALUE}</p><form method=post style=height:0>{BOXES}</form><body style=background:#00f>"
    echo += "<script>oninput = ({ target }) => target.name == 'd5' && target.form.submit()</script>"
    await pilot("open " + serve(site, "<a href=$OTHER/echo>On</a>", {"/echo": echo}))
    audience.join()
    await audience.catch_up()
    await pilot("click a")
    await audience.until_colour(255)
    assert not audience.saw_red
    for viewer in list(pilot.session.live_view.viewers.values()):
        pilot.session.live_view.dismiss(viewer)

    typing = asyncio.create_task(pilot.run("fill [name=d0] {{secret:otp}}"))
    await until(lambda: pilot.host.questions)
    audience.frames = {"viewer": [], "tile": []}
    audience.join()
    await audience.until_colour(255, "viewer", "tile")
    assert not audience.saw_red
    assert not shows_red(pilot.host.pictures[int(pilot.host.questions[0].action.picture)])
    pilot.host.decisions.put_nowait("denied")
    await typing


async def test_what_is_typed_by_hand_is_covered_key_by_key(audience, site):
    pilot = audience.pilot
    pilot.host.stored_secrets = []
    echo = "<form oninput='out.textContent = pw.value'>"
    shows = "<button style='position:fixed;top:500px;width:99px;height:99px' onclick=\"pw.type='text'\"></button>"
    await pilot("open " + serve(site, f"{RED}{echo}{FIELD}<p id=out></p></form>{BOXES}{shows}"))
    audience.join()
    await pilot.session.live_view.hand_to("Ann")
    takeover, page = pilot.session.live_view.takeover, pilot.session.browser.tabs.current.page
    for event in ("down", "up"):
        await takeover.send(Mouse(type="mouse", event=event, x=50, y=550))
    await page.wait_for_selector("#pw[type=text]")
    for field, text in (("#pw", "admin"), ("[name=d0]", "480913")):
        await page.focus(field)
        for key in text:
            await takeover.send(Key(type="key", key=key))
    await audience.catch_up()
    await pilot.session.live_view.hand_back()
    assert not audience.saw_red
    assert await page.evaluate("[...document.querySelectorAll('input')].map((x) => x.value).join('')") == "admin480913"
    snapshot = await pilot("snapshot")
    assert "admin" not in snapshot
    assert snapshot.count("•") >= 6


async def test_the_screen_after_a_code_is_not_covered(pilot, site):
    pilot.host.stored_secrets = [Secret("otp", SEED, HOSTS, "totp")]
    digits = "[...'0123456789'].map((digit) => `<p>${digit}</p>`).join('')"
    moves_on = f"kept.hidden = true; out.innerHTML = {digits}; reused.value = ''; reused.name = 'q'"
    page = "<form><input id=reused name=a></form><input id=kept><div id=out></div>"
    await pilot("open " + serve(site, f'{page}<button onclick="{moves_on}">On</button>'))
    await pilot("fill #reused {{secret:otp}}", "fill #kept {{secret:otp}}", "click button", "fill #reused lamps")
    snapshot = await pilot("snapshot")
    assert "lamps" in snapshot
    assert "•" not in snapshot


async def test_a_page_at_rest_stops_drawing_and_is_still_covered(pilot, site):
    pilot.host.stored_secrets = [Secret("pw", VALUE, HOSTS)]
    await pilot("open " + serve(site, SIGN_IN), "fill #pw {{secret:pw}}")
    tab = pilot.session.browser.tabs.current
    # The clock of our own world jumps ahead, until that world sets a timer in place of asking for a frame.
    await (await tab.main()).run("""() => new Promise((resolve) => {
      const timer = setTimeout;
      let now = performance.now();
      performance.now = () => (now += 60_000);
      globalThis.setTimeout = (...given) => (resolve(), timer(...given));
    })""")
    await tab.page.evaluate("twin.value = pw.value")
    await tab.page.wait_for_selector("#twin[data-pilothouse-cover]")

"""The commands in a real browser. Those that work fields, the mouse and dialogs are tested with the page layer."""

import base64
import io
import json

import pytest
from PIL import Image

from tests.support.site import Answer

FORM = """<h1>Profile</h1><main><section><label>Name <input id=name value=Ann placeholder="Your name"></label></section>
    <label><input id=news type=checkbox> News</label><button id=off disabled>Save as</button>
    <button data-testid=save onclick="document.title = 'Saved'">Save</button></main><p id=gone hidden>Gone</p>
    <p id=note lang=en
      style="position: absolute; left: 10px; top: 300px; width: 30px; height: 40px; margin: 0"><b>Hi</b>"""


@pytest.mark.parametrize("verb", ["open", "goto", "navigate", "agent-browser open"])
async def test_open(pilot, site, verb):
    url = site.page("Hello")
    assert await pilot(f"{verb} {url.removeprefix('http://')}") == f"At {url}"


async def test_what_open_reports_and_refuses(pilot, site, make_site):
    site.pages["/lost"] = Answer("Not here", 404)
    assert "(HTTP 404)" in await pilot(f"open {site.url}/lost")
    site.pages["/empty"] = Answer("", 500)
    assert "HTTP 500" in await pilot(f"open {site.url}/empty")
    assert "closed to the browser" in await pilot.fails("open chrome://version", 3)
    assert "not an address" in await pilot.fails("open 'two words'", 2)
    pilot.workspace.write("a b.html", b"<p>Local")
    assert "Local" in await pilot("open '/workspace/a b.html'", "snapshot")


async def test_history(pilot, site):
    await pilot(f"open {site.url}/one", f"open {site.url}/two", f"open {site.url}/two#part")
    assert await pilot("back") == f"At {site.url}/two"
    assert await pilot("back") == f"At {site.url}/one"
    assert await pilot("forward", "forward", "get url") == f"{site.url}/two#part"
    assert "no page to go forward" in await pilot.fails("forward")
    site.page("Changed", "/two")
    assert "Changed" in await pilot("reload", "snapshot")


async def test_close(pilot, visit):
    await visit("Hello")
    await pilot("close")
    assert pilot.session.browser.tabs is None
    assert await pilot("get url") == "about:blank"


async def test_set_viewport(pilot):
    assert await pilot("set viewport 500 400", "eval [innerWidth, innerHeight]") == "[500, 400]"


async def test_snapshot_options(pilot, visit):
    whole = await visit(FORM + "<p>" + "long " * 100)
    assert await pilot("snapshot -C") == whole
    assert {line[:2] for line in (await pilot("snapshot -i")).splitlines()[2:]} == {"@e"}
    assert (await pilot("snapshot -c")).endswith("long…")
    shallow = await pilot("snapshot -d 1")
    assert '"Save"' in shallow
    assert '"Name"' not in shallow
    [field] = (await pilot("snapshot -s section")).splitlines()[2:]
    assert field in whole.splitlines()
    assert (await pilot("snapshot {Name}")).splitlines()[2:] == [field]


async def test_counted_refs(pilot, visit):
    await visit(FORM)
    assert await pilot("check @e2", "is checked #news") == "true"
    assert "had 4 refs" in await pilot.fails("click @e5")
    assert "not a ref" in await pilot.fails("click @x", 2)
    assert "valid CSS" in await pilot.fails("click text=Save", 2)


async def test_get_and_is(pilot, visit, site):
    await visit(FORM)
    answers = {
        "get text #note": "Hi",
        "get html #note": "<b>Hi</b>",
        "get value #name": "Ann",
        "get attr #note lang": "en",
        "get title": "Page",
        "get url": f"{site.url}/page",
        "get count button": "2",
        "is visible #note": "true",
        "is visible #gone": "false",
        "is visible #none": "false",
        "is enabled #off": "false",
        "is enabled #name": "true",
        "is checked #news": "false",
    }
    assert {command: await pilot(command) for command in answers} == answers
    assert json.loads(await pilot("get box #note")) == {"x": 10, "y": 300, "width": 30, "height": 40}
    assert json.loads(await pilot("get styles #note"))["position"] == "absolute"
    assert "no attribute" in await pilot.fails("get attr #note title")


async def test_get_text_of_a_shadow_host(pilot, visit):
    await visit("<div><template shadowrootmode=open><b>Dear</b> <slot></slot></template>Ann</div>")
    assert await pilot("get text div") == "Dear Ann"


async def test_keys(pilot, visit, site):
    await visit("<form action=/effect><input name=q value=old></form><p>Text")
    await pilot("focus input", "press ctrl+a", "press a", "keydown Shift", "press KeyB", "keyup Shift", "press KeyC")
    assert "Keys look like" in await pilot.fails("press Control+Nothing", 2)
    assert "does not take the focus" in await pilot.fails("focus p")
    await pilot("press Enter")
    assert site.effects[0].path == "/effect?q=aBc"


@pytest.mark.parametrize("verb", ["scrollintoview", "scrollinto"])
async def test_scroll_into_view(pilot, visit, verb):
    await visit("<p style='margin: 3000px 0'>Far")
    assert 0 < json.loads(await pilot(f"{verb} p", "get box p"))["y"] < 900


async def test_find(pilot, visit):
    await visit(FORM)
    for index, command in enumerate(
        ["label Name", "placeholder 'your n'", "role textbox", "first input", "nth 0 input"]
    ):
        assert await pilot(f"find {command} fill v{index}", "get value #name") == f"v{index}"
    for command in [
        "text Save click",
        "testid save click",
        "role button click --name Save --exact",
        "last button click",
    ]:
        assert await pilot("eval document.title = 'Page'", f"find {command}", "get title") == "Saved"
    assert await pilot("find role heading text") == "Profile"
    assert "Nothing matches" in await pilot.fails("find text sav click --exact")


async def test_screenshots_and_pdf(pilot, visit):
    await visit("<body style='margin: 0; height: 2000px; background: #f00'>")

    def picture(path):
        with Image.open(io.BytesIO(pilot.workspace.existing(path).read_bytes())) as image:
            return image.format, image.size, image.getpixel((5, 5))[0] > 250

    assert picture((await pilot("screenshot")).split()[-1]) == ("PNG", (1280, 900), True)
    await pilot("screenshot --full shots/all.jpg", "pdf /workspace/page.pdf")
    assert picture("shots/all.jpg") == ("JPEG", (1280, 2000), True)
    assert pilot.workspace.existing("page.pdf").read_bytes().startswith(b"%PDF")
    assert "outside the workspace" in await pilot.fails("screenshot ../out.png", 3)


PLAYER = """<video src=a.webm autoplay muted></video><script>document.querySelector("video").onended = ({ target }) => {
    const pen = new OffscreenCanvas(9, 9).getContext("2d");
    pen.drawImage(target, 0, 0, 9, 9);
    const [red, , blue] = pen.getImageData(5, 5, 1, 1).data;
    document.body.append(`${target.videoWidth} wide and ${blue > 200 && red < 50 ? "blue" : "not so"}`);
}</script>"""


async def test_record(pilot, visit):
    await visit(FORM)
    assert "No video" in await pilot.fails("record stop")
    assert ".mp4 or .webm" in await pilot.fails("record start a.gif")
    await pilot("eval document.body.style.background = '#00f'", "record start a.webm", "record stop")
    assert pilot.workspace.existing("a.webm").read_bytes().startswith(b"\x1aE\xdf\xa3")
    pilot.workspace.write("player.html", PLAYER.encode())
    await pilot("tab new /workspace/player.html", "wait --text '1280 wide and blue'", "tab close")
    await pilot("record start a.mp4", "fill #name Bo")
    assert "already" in await pilot.fails("record start b.mp4")
    await pilot("record stop")
    video = pilot.workspace.existing("a.mp4").read_bytes()
    assert video[4:8] == b"ftyp"
    assert b"mdat" in video


@pytest.mark.parametrize(
    "wait", ["wait b", "wait --text Done", "wait -t Done", "wait --url **/done", "wait -u /done", "wait -f self.done"]
)
async def test_wait(pilot, visit, site, wait):
    await visit("""<script>function finish() {
        document.body.innerHTML = "<b>Done</b>"; history.pushState(0, "", "/done"); self.done = true }</script>Busy""")
    assert (await pilot.run(wait, seconds=0.3)).exit_code == -1
    await pilot.session.browser.tabs.current.page.evaluate("void setTimeout(finish, 150)")
    assert "Done" in await pilot(wait, "snapshot")


async def test_wait_for_time_and_load(pilot, visit, site):
    await visit("<img src=/hang>")
    assert await pilot("wait 10") == "Waited 0.01 seconds."
    await pilot("wait --load domcontentloaded")
    assert (await pilot.run("wait -l load", seconds=0.3)).exit_code == -1
    site.release.set()
    await pilot("wait --load load", "wait --load networkidle", "wait --fn \"document.readyState === 'complete'\"")


async def test_tabs(pilot, site):
    await pilot(f"open {site.url}/one", f"tab new {site.url}/two", "window new")
    assert [line[:4] for line in (await pilot("tab")).splitlines()] == ["  0:", "  1:", "* 2:"]
    assert await pilot("tab close", "get url") == f"{site.url}/two"
    assert await pilot("tab 0", "get url") == f"{site.url}/one"
    assert "no tab 5" in await pilot.fails("tab 5")
    assert await pilot("tab close 1", "tab close", "get url") == "about:blank"


async def test_frame(pilot, visit, site):
    site.page("<h1>Inner</h1><script>self.place = 'inside'</script>", "/inner")
    await visit("<h1>Outer</h1><iframe src=$OTHER/inner></iframe>")
    assert await pilot("frame iframe", "get text h1") == "Inner"
    assert await pilot("eval place") == "inside"
    assert "Outer" not in await pilot("snapshot")
    assert await pilot("frame main", "get text h1") == "Outer"
    assert "not a frame" in await pilot.fails("frame h1")


async def test_cookies(pilot, visit, site):
    assert "Open a page" in await pilot.fails("cookies set a b")
    await visit("Hello")
    [cookie] = json.loads(await pilot("cookies set a b", "reload", "cookies"))
    assert (cookie["name"], cookie["value"], site.requests[-1].headers["Cookie"]) == ("a", "b", "a=b")
    assert await pilot("cookies clear", "cookies") == "[]"


@pytest.mark.parametrize("area", ["local", "session"])
async def test_storage(pilot, visit, area):
    await visit("Hello")
    assert await pilot(f"storage {area} set k 'v 1'", f"eval {area}Storage.k") == "v 1"
    assert await pilot(f"storage {area} k") == "v 1"
    assert await pilot(f"storage {area} set length 2", f"storage {area} length") == "2"
    assert await pilot(f"storage {area} clear", f"storage {area}") == "{}"
    assert "no key" in await pilot.fails(f"storage {area} k")


async def test_network(pilot, visit, site):
    await visit("Hello")
    fetch = "eval fetch('/api/a').then((answer) => answer.text(), () => 'failed')"
    assert await pilot("""network route **/api/* --body '{"a": 1}'""", fetch) == '{"a": 1}'
    assert await pilot("network unroute **/api/*", "network route **/api/* --abort", fetch) == "failed"
    assert [request.path for request in site.requests] == ["/page"]
    assert await pilot("network unroute", fetch) == "ok"
    assert (await pilot("network requests")).startswith(f"GET {site.url}/page (document) 200")
    assert len((await pilot("network requests --filter /api")).splitlines()) == 3


async def test_eval(pilot, visit):
    await visit("Hello")
    assert await pilot("eval ({a: [1, 2 > 1]})") == '{"a": [1, true]}'
    assert await pilot("eval await Promise.resolve(4)") == "4"
    assert await pilot(f"eval -b {base64.b64encode(b'6 * 7').decode()}") == "42"
    assert "missing is not defined" in await pilot.fails("eval missing")


async def test_json(pilot, visit):
    await visit(FORM)
    expected = {"success": True, "data": {"output": "2", "value": 2}, "error": None, "notes": []}
    assert json.loads(await pilot("--json get count button")) == expected
    result = await pilot.run("--json clik a")
    assert result.exit_code == 2
    assert "Did you mean: click T" in json.loads(result.stdout)["error"]


async def test_a_comment_starts_no_browser(pilot):
    assert await pilot("# a note") == ""
    assert pilot.session.browser.tabs is None

"""The picture, the panel, tabs and the address bar."""

import threading

from playwright.async_api import expect

from tests.support.changes import split
from tests.support.waiting import until

# No JPEG keeps a pattern of single pixels in two colours.
PATTERN = """<body style=margin:0><canvas id=c style=display:block width=64 height=64></canvas>

<input autofocus style='margin: 200px'><script>
  const pen = c.getContext("2d");
  for (let x = 0; x < 64; x++) { pen.fillStyle = x % 2 ? "#f00" : "#00f"; pen.fillRect(x, 0, 1, 64) }
</script>"""
PIXELS = "(canvas) => [...canvas.getContext('2d').getImageData(10, 10, 2, 1).data]"


async def test_the_picture_is_exact_and_the_page_follows_the_panel(operator, remote, page, sandbox):
    await operator.open(PATTERN)
    width, height = await remote("[innerWidth, innerHeight]")
    assert (width, height > 600) == (960, True)  # the panel is narrower, so it scales

    await page.get_by_role("button", name="Fill the page").click()
    await expect(page.get_by_label("Conversation", exact=True)).to_be_hidden()
    await remote.has("innerWidth", 1440)
    await operator.fitted()
    assert (await operator.screen.bounding_box())["width"] == 1440

    async def is_exact():
        return await operator.screen.evaluate(PIXELS) == [0, 0, 255, 255, 255, 0, 0, 255]

    await until(is_exact)
    await operator.screen.evaluate(f"""(canvas) => {{
        window.looks = [];
        new MutationObserver(() => looks.push([canvas.dataset.sharp, ({PIXELS})(canvas)[2]])).observe(canvas,
    {{ attributes: true }});
    }}""")
    await operator.click("input")
    await page.keyboard.type("typing blurs nothing else")
    await page.wait_for_function("() => looks.some(([sharp]) => sharp === 'false')")
    assert {blue for _, blue in await page.evaluate("looks")} == {255}

    await operator.choose("Page follows the panel’s size")
    await remote.has("[innerWidth, innerHeight]", [1280, 900])
    await operator.choose("Page follows the panel’s size")
    await remote.has("innerWidth", 1440)
    await page.locator("#stage").press("Control+=")
    await operator.choose("Zoom in")
    await remote.has("[innerWidth, devicePixelRatio]", [1152, 1.25])
    await expect(page.get_by_role("button", name="125%")).to_be_visible()
    await operator.hand_back()
    await remote.has("[innerWidth, innerHeight, devicePixelRatio]", [1280, 900, 1])

    await sandbox("set viewport 800 500")
    await operator.take_over()
    await expect(page.get_by_text("A caller fixed the page at 800 × 500")).to_be_visible()
    assert await remote("innerWidth") == 800
    await page.get_by_role("button", name="Release").click()
    await remote.has("innerWidth", 1440)


async def test_a_scrolled_picture_is_the_page_before_the_lossless_one_comes(page, server, site):
    """Each stripe has its own grey, and a mark that keeps changing keeps the lossless picture away."""
    stripes = """<body style=margin:0><p id=mark style=position:fixed;right:40px></p><script>
      for (let n = 0; n < 80; n++) document.write(`<div style="height:40px;padding-left:60px;overflow:hidden;
        background:rgb(${Array(3).fill(n * 67 % 200 + 55)})">${`Stripe ${n * n}, `.repeat(30)}</div>`);
      setInterval(() => mark.textContent = Date.now(), 50);
    </script>"""
    shows = """(top) => {
      const pen = document.getElementById("screen").getContext("2d");
      return Array.from({ length: 20 }, (_, row) => Math.ceil(top / 40) + row).every((n) =>
        Math.abs(pen.getImageData(20, n * 40 + 20 - top, 1, 1).data[0] - (n * 67 % 200 + 55)) < 16);
    }"""
    sandbox, headers = await server.sandbox(policy="open"), []

    def note(frame):
        if isinstance(frame, bytes):
            headers.append(split(frame)[0])

    async def has_moved():
        top = int(await sandbox("eval scrollTo(0, (scrollY + 53) % 2000); scrollY"))
        await page.wait_for_function(shows, arg=top)
        return any(header.get("changes", {}).get("moved") for header in headers)

    page.on("websocket", lambda socket: socket.on("framereceived", note))
    try:
        await sandbox(f"open {site.page(stripes)}")
        await page.goto(f"{server.url}/sessions/{sandbox.id}")
        await page.wait_for_function(shows, arg=0)
        await until(has_moved, 30)
    finally:
        await server.call("DELETE", sandbox.path)


async def test_the_panel_opens_a_browser_and_folds_to_a_sign(operator, page, sandbox, site):
    await page.get_by_role("button", name="Hide the browser").click()
    await page.get_by_role("button", name="Browser closed").click()
    await page.get_by_role("button", name="Open browser").click()
    await expect(operator.screen).to_be_visible()
    await expect(page.get_by_label("Address")).to_be_focused()
    await operator.hand_back()
    await page.get_by_role("button", name="Hide the browser").click()
    await expect(operator.screen).to_be_hidden()
    await sandbox(f"open {site.page('<body style=background:#f00>')}")
    await page.get_by_role("button", name="Browser open").click()
    await page.wait_for_function(f"() => ({PIXELS})(document.getElementById('screen')).join().startsWith('255,0,0')")


async def test_tabs_mirror_the_browser(operator, remote, page, sandbox):
    tabs = page.get_by_role("list", name="Tabs").get_by_role("listitem")
    current, agents = tabs.filter(has=page.locator("[aria-current]")), tabs.filter(has=page.get_by_role("img"))
    remote.page("<script>document.title = 'Popup'</script><button onclick=window.close()>Close</button>", "/popup")
    first = remote.page("<button onclick=window.open('/popup')>Open</button>")
    await sandbox(f"open {first}", f"tab new {remote.page('<script>document.title = `Second`</script>', '/second')}")
    await expect(current).to_have_text("Second")
    await remote("document.title = '<b>Renamed</b>'", "/second")
    await expect(tabs).to_have_text(["Page", "<b>Renamed</b>"])
    await sandbox("tab 0")
    await expect(current).to_have_text("Page")

    await tabs.last.get_by_role("button").first.click()
    await sandbox("tab new")
    await expect(agents).to_have_text("New tab")
    await expect(current).to_have_text("<b>Renamed</b>")
    await page.get_by_role("button", name="Close New tab").click()
    await expect(tabs).to_have_count(2)

    await tabs.first.get_by_role("button").first.click()
    await operator.fitted()
    await operator.click("button")
    await expect(current).to_have_text("Popup")
    await operator.fitted("/popup")
    await operator.click("button", path="/popup")
    await expect(current).to_have_text("Page")
    await page.get_by_role("button", name="New tab").click()
    await expect(current).to_have_text("New tab")
    await expect(page.get_by_label("Address")).to_be_focused()
    await operator.hand_back()
    await expect(current).to_have_text("<b>Renamed</b>")
    await expect(page.get_by_text("They ended in tab 2")).to_be_visible()


async def test_the_address_bar(operator, remote, page, site, server, sandbox):
    address, (back, forward) = page.get_by_label("Address"), (page.locator(f"#{name}") for name in ("back", "forward"))
    await page.goto(f"{server.url}/settings/browser")
    await page.get_by_label("Search engine").fill(f"{site.url}/search?q=%s")
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Saved. Sessions")).to_be_visible()
    await page.wait_for_load_state()
    await page.goto(f"{server.url}/sessions/{sandbox.id}")

    remote.page("<p>One")
    await operator.go(f"localhost:{site.server_port}/page")
    await expect(page.locator("#place")).to_have_text(f"localhost:{site.server_port} › Page")
    await expect(back).to_be_disabled()
    await page.keyboard.press("Control+l")
    await expect(address).to_be_focused()
    await page.keyboard.type("blue lamps & shades")
    await page.keyboard.press("Enter")
    await expect(address).to_have_value(f"{site.url}/search?q=blue+lamps+%26+shades")
    await expect(forward).to_be_disabled()
    await back.click()
    await expect(address).to_have_value(f"{site.other_url}/page")
    await page.locator("#stage").press("Alt+ArrowRight")
    await expect(address).to_have_value(f"{site.url}/search?q=blue+lamps+%26+shades")

    answered = threading.Event()
    site.pages["/search"] = lambda request: answered.wait(60) and "<title>Again</title>"
    await page.locator("#stage").press("F5")
    await expect(page.get_by_role("progressbar", name="Loading the page")).to_be_visible()
    answered.set()
    await expect(page.locator("#place")).to_contain_text("Again")
    await expect(page.get_by_role("progressbar")).to_be_hidden()

    await server.call("PUT", f"{sandbox.path}/filesystem/files", path="my notes.html", content="<title>Notes</title>")
    await operator.go("/workspace/my notes.html")
    await expect(page.locator("#place")).to_have_text("workspace › Notes")
    for refused, why in (("file:///etc/passwd", "outside the workspace"), (server.url, "Blocked")):
        await operator.go(refused)
        await expect(page.get_by_text(why).first).to_be_visible()
    await expect(page.locator("#place")).to_have_text("workspace › Notes")


async def test_the_split_and_a_browsers_keys(operator, remote, page):
    split, stage = page.get_by_role("separator"), page.locator("#stage")
    await operator.drag(((box := await split.bounding_box())["x"] + box["width"] / 2, 400), (720, 400))
    await expect(split).to_have_attribute("aria-valuenow", "50")
    await split.press("ArrowLeft")
    assert float(await split.get_attribute("aria-valuenow")) < 50

    await operator.open("<script>sessionStorage.loads = +(sessionStorage.loads ?? 0) + 1</script>")
    await stage.press("Control+r")
    await remote.has("sessionStorage.loads", "2")
    await stage.press("Control+-")
    await remote.has("devicePixelRatio < 1")
    await stage.press("Control+0")
    await remote.has("devicePixelRatio", 1)
    tabs = page.get_by_role("list", name="Tabs").get_by_role("listitem")
    await stage.press("Alt+t")
    await expect(tabs).to_have_count(2)
    await stage.press("Alt+w")
    await expect(tabs).to_have_count(1)


async def test_finishing_a_demonstration_hands_the_controls_back(operator, remote, page, sandbox):
    await page.get_by_role("button", name="Teach").click()
    await expect(page.get_by_text("is teaching")).to_be_visible()
    await operator.go(remote.page("<p>One"))
    await expect(page.locator("#place")).to_contain_text("› Page")
    await page.get_by_role("button", name="Finish teaching").click()
    await expect(page.get_by_role("button", name="Save the draft")).to_be_visible()
    assert (await sandbox.run("get url", timeout_seconds=20))["exit_code"] == 0  # a window that leaves keeps them 30 s

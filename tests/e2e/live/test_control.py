import json

from playwright.async_api import expect

from tests.support.model_server import Slow
from tests.support.operator import Operator
from tests.support.pilot import act
from tests.support.waiting import until

MOUSE = """<style>body > * { display: block; width: 300px; min-height: 50px; margin: 8px }</style>
<div id=pad style="cursor: grab" title="A tip">pad</div><input id=range type=range value=0>
<div id=from draggable=true ondragstart="event.dataTransfer.setData('text', 'parcel')">from</div>
<div id=to ondragover="event.preventDefault()" ondrop="seen.push(event.dataTransfer.getData('text'))">to</div>
<a href=/other>other</a><p style="height: 3000px"></p>
<script>
  pad.ondblclick = () => seen.push("double");
  pad.onclick = (event) => event.shiftKey && seen.push("shift");
  document.documentElement.onmouseleave = () => seen.push("left");
</script>"""


async def test_the_mouse(operator, remote, page):
    remote.page("<title>Other</title><script>document.title = 'Other'</script>", "/other")
    await operator.open(MOUSE)
    await page.mouse.move(*await operator.at("#pad"))
    await expect(operator.screen).to_have_css("cursor", "grab")
    await expect(operator.screen).to_have_attribute("title", "A tip")
    await page.mouse.dblclick(*await operator.at("#pad"))
    await page.keyboard.down("Shift")
    await operator.click("#pad")
    await page.keyboard.up("Shift")
    await operator.drag(await operator.at("#range", 0.02), await operator.at("#range", 1.3))
    await remote.has("range.value", "100")
    await remote("getSelection().empty()")
    await operator.drag(await operator.at("#from"), await operator.at("#to", 0.2), await operator.at("#to"))
    await remote.has("seen", ["double", "shift", "parcel"])
    await page.mouse.move(5, 5)
    await remote.has("seen.at(-1)", "left")

    tabs = page.get_by_role("list", name="Tabs").get_by_role("listitem")
    await operator.click("a", button="middle")
    await expect(tabs).to_have_text(["Page", "Other"])
    await page.keyboard.down("Control")
    await operator.click("a")
    await page.keyboard.up("Control")
    await expect(tabs).to_have_count(3)
    await expect(tabs.first.locator("[aria-current]")).to_be_visible()
    await expect(tabs.first.get_by_role("img", name="The agent’s tab")).to_be_visible()

    await page.mouse.wheel(0, 500)
    await remote.has("scrollY", 500)
    await remote("location.hash = 'on'")
    cdp, (x, y) = await page.context.new_cdp_session(page), await operator.to_window(600, 300)
    for button, wanted in (("back", ""), ("forward", "#on")):
        for kind in ("mousePressed", "mouseReleased"):
            await cdp.send(
                "Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y, "button": button, "clickCount": 1}
            )
        await remote.has("location.hash", wanted)


async def test_touch(operator, remote, page):
    await operator.open(
        "<button onclick=seen.push(event.pointerType) style=padding:40px>Tap</button><p style=height:3000px>"
    )
    cdp = await page.context.new_cdp_session(page)

    async def touch(*points):
        for kind, (x, y) in zip(["touchStart"] + ["touchMove"] * len(points), points, strict=False):
            await cdp.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
        await cdp.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    await touch(await operator.at("button"))
    await remote.has("seen", ["touch"])
    await touch(*[await operator.to_window(500, y) for y in range(500, 100, -50)])
    await remote.has("scrollY > 200")


KEYS = """<input id=one><input id=two><input id=code onpaste="seen.push(event.clipboardData.getData('text'));
return false">
<button onclick="navigator.clipboard.writeText('from a button')">Copy</button>
<script>
  one.addEventListener("compositionupdate", ({ data }) => seen.push(data));
  addEventListener("keydown", (event) => event.ctrlKey && event.key === "k" && seen.push(`${event.code} down`));
  addEventListener("keyup", (event) => event.key === "k" && seen.push("up"));
</script>"""


async def test_keys_input_methods_and_the_clipboard(operator, remote, page):
    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    async def clipboard_holds(text):
        async def holds():
            return await page.evaluate("navigator.clipboard.readText()") == text

        await until(holds)

    await operator.open(KEYS)
    await operator.click("#one")
    await expect(page.get_by_text("The keyboard is in the page")).to_be_visible()
    await page.keyboard.type("Héllo, you!")
    await page.keyboard.press("Backspace")
    await page.keyboard.press("Control+k")
    cdp = await page.context.new_cdp_session(page)
    await cdp.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    await remote.has("one.value", "Héllo, youni")
    await cdp.send("Input.insertText", {"text": "你"})
    await remote.has("one.value", "Héllo, you你")
    assert (await remote("seen"))[:3] == ["KeyK down", "up", "ni"]

    await page.keyboard.press("Control+a")
    await page.keyboard.press("Control+x")
    await clipboard_holds("Héllo, you你")
    for key in ("Tab", "Control+v", "Tab", "Control+v"):
        await page.keyboard.press(key)
    await remote.has("[one.value, two.value, code.value, seen.at(-1)]", ["", "Héllo, you你", "", "Héllo, you你"])
    await operator.click("button")
    await clipboard_holds("from a button")

    await page.keyboard.press("Shift+Escape")
    await expect(page.get_by_text("The keyboard is in the page")).to_be_hidden()
    await expect(page.locator("#take")).to_be_focused()


async def test_what_an_operator_copies_never_reaches_another_session(operator, remote, page, server):
    await operator.open("<input id=one value='for my eyes'>")
    await operator.click("#one", click_count=3)
    await page.keyboard.press("Control+x")
    await remote.has("one.value", "")
    other = await server.sandbox(policy="open")
    await other(f"open {remote.site.page('<input>', '/other')}", "click input", "press Control+v")
    assert await other("get value input") != "for my eyes"
    await server.call("DELETE", other.path)


async def test_the_agent_asks_waits_and_is_told_what_was_done(page, server, model, remote):
    url = remote.page("<form method=post action=/effect><input type=password name=pw aria-label=Password><button>Enter")
    model.play(act("navigate", url=url), act("ask_user", question="Please sign in."), act("done", output="Thanks."))
    session_id = (await server.chat("needs_input", message=f"Sign in at {url}"))["session_id"]
    await page.goto(f"{server.url}/sessions/{session_id}")
    await page.locator(".question").get_by_role("button", name="Take over").click()
    operator = Operator(page, remote)
    await operator.fitted()
    await page.reload()
    await expect(page.locator("#live")).to_have_text("You have the controls")
    await operator.fitted()

    await operator.click("input")
    await page.keyboard.type("Typed-By-Hand-9")
    await page.mouse.move(*await operator.at("button"))
    await expect(operator.screen).to_have_css("cursor", "default")
    await operator.click("button")
    assert (await until(lambda: remote.site.writes))[0].body == b"pw=Typed-By-Hand-9"
    assert len(model.requests) == 2
    await page.get_by_label("Message").fill("Done, go on")
    await page.keyboard.press("Enter")
    await expect(page.locator(".answer")).to_have_text("Thanks.")
    assert 'typed in textbox "Password", clicked button "Enter"' in model.last_prompt
    trace = await server.trace(session_id)
    assert not trace["approvals"]
    assert "holding the controls" in json.dumps(trace)
    assert "Typed-By-Hand" not in json.dumps(trace) + model.last_prompt


async def test_a_card_offers_the_controls_and_the_agents_hand_shows(page, server, model, site, ordering):
    task, steps = ordering
    model.play(steps[0], act("ask_user", question="Ready?"), *steps[1:], last := Slow(act("done", output="Over.")))
    session_id = (await server.chat("needs_input", message=task))["session_id"]
    await page.goto(f"{server.url}/sessions/{session_id}")
    await expect(page.locator("#screen")).to_be_visible()
    await page.evaluate("""window.drawn = [];
        new MutationObserver((changes) => changes.forEach(({
    addedNodes: [mark] }) => mark && drawn.push(mark.localName)))
          .observe(document.getElementById("hand"), { childList: true })""")
    await server.chat("needs_input", session_id=session_id, message="Yes")
    recent = page.get_by_role("list", name="The agent's last actions").get_by_role("listitem")
    await expect(recent).to_contain_text(['Type "lamp" into textbox "Item"', 'Click button "Next"'])
    await expect(page.locator("#hand > *")).to_have_count(0)
    assert await page.evaluate("drawn") == ["rect", "circle"]

    await page.get_by_role("article").get_by_role("button", name="Take over").click()
    await expect(page.locator("#session-bar .status")).to_have_text("Paused")
    await Operator(page).hand_back()
    await expect(page.locator("#live")).to_have_text("Agent at work")
    last.go_on.set()
    await expect(page.locator(".answer")).to_have_text("Over.")
    assert not site.writes

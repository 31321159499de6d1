"""What the browser itself would draw."""

import base64
import json

from playwright.async_api import expect

from tests.support.site import Answer
from tests.support.waiting import until

DIALOGS = """<button id=a onclick="alert('<b>Hi</b>'); seen.push('read')">a</button>
<button id=c onclick="seen.push(document.title = confirm('Sure?'))">c</button>
<button id=p onclick="seen.push(prompt('Name?',
'Ann'))">p</button>"""


async def test_dialogs(operator, remote, page, sandbox):
    dialog, elsewhere = page.get_by_role("dialog"), remote.site.page("<title>Elsewhere</title>", "/elsewhere")
    await operator.open(DIALOGS)
    for button, says, keys in (
        ("#a", "<b>Hi</b>", ["Enter"]),
        ("#c", "Sure?", ["Escape"]),
        ("#p", "Name?", ["B", "o", "Enter"]),
    ):
        await operator.click(button)
        await expect(dialog).to_contain_text(says)
        for key in keys:
            await page.keyboard.press(key)
        await expect(dialog).to_be_hidden()
    await remote.has("seen", ["read", False, "Bo"])

    await remote("void (onbeforeunload = () => true)")
    for answer, url in (("Stay", f"{remote.site.url}/page"), ("Leave", elsewhere)):
        await operator.go(elsewhere)
        await dialog.get_by_role("button", name=answer).click()
        await expect(dialog).to_be_hidden()
        await expect(page.get_by_label("Address")).to_have_value(url)

    await operator.hand_back()
    await sandbox(f"open {remote.site.url}/page", "click #c")
    await dialog.get_by_role("button", name="OK").click()  # without the controls
    await expect(dialog).to_be_hidden()
    late = await sandbox.run("dialog dismiss")
    assert 'admin accepted the dialog "Sure?"' in late["stderr"]
    assert "No dialog is open" in late["stderr"]
    assert await sandbox("get title") == "true"  # the probe's GET would be held: it follows an accepted `confirm`
    await sandbox("click #c")
    await expect(dialog).to_be_visible()
    await sandbox("dialog dismiss")
    await expect(dialog).to_be_hidden()


MANY = "".join(f"<option>Town {number}" for number in range(13))
FIELDS = f"""<script>onchange = ({{ target }}) => seen.push(target.value)</script>
<select id=few aria-label=Size><option>Any<optgroup label=Small>
<option>Tiny<option disabled>Gone<option>Wee</optgroup></select>
<select id=many aria-label=Town>{MANY}</select><input id=day type=date aria-label=Day style=width:200px>
<input id=ink type=color aria-label=Ink><br><iframe src=$OTHER/inner style="margin: 60px; border: 9px solid">
</iframe>"""
INNER = """<body style=margin:0><select style='width: 100vw; height: 100vh' onchange=fetch('/chose/'+value)>
<option>In<option>Out</select>"""


async def test_lists_and_pickers(operator, remote, page):
    remote.site.page(INNER, "/inner")
    await operator.go(remote.site.other_url)  # a private server has to be named, also for a frame
    await operator.open(FIELDS)
    options = page.get_by_role("listbox")
    await operator.click("#few")
    await expect(options.get_by_role("group", name="Small").get_by_role("option")).to_have_text(["Tiny", "Gone", "Wee"])
    await expect(page.get_by_label("Filter the options")).to_have_count(0)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        await page.keyboard.press(key)
    await remote.has("few.value", "Wee")
    await page.keyboard.press("Space")  # the keyboard is back in the page, on the list
    await expect(options.get_by_role("option", selected=True)).to_have_text("Wee")
    await page.keyboard.press("t")
    await page.keyboard.press("Enter")
    await remote.has("few.value", "Tiny")

    await operator.click("#many")
    await page.get_by_label("Filter the options").fill("wn 1")
    await expect(options.get_by_role("option")).to_have_text(["Town 1", "Town 10", "Town 11", "Town 12"])
    await options.get_by_text("Town 11").click()
    await operator.click("#day", 0.96)
    await page.get_by_label("Day").fill("2027-02-03")
    await operator.click("#ink")
    await page.get_by_label("Ink", exact=True).fill("#336699")
    await remote.has("seen", ["Wee", "Tiny", "Town 11", "2027-02-03", "#336699"])

    await operator.click("iframe")
    await expect(options).to_be_visible()
    left, bottom = await operator.at("iframe", 0, 1)
    box = await options.bounding_box()
    assert max(abs(box["x"] - left), abs(box["y"] - bottom)) < 20
    await options.get_by_text("Out").click()
    await until(lambda: any(request.path == "/chose/Out" for request in remote.site.requests))


async def test_the_file_chooser_takes_files_from_the_operators_machine(operator, remote, page):
    await operator.open("""<input id=f type=file multiple hidden><button onclick=f.click()>Attach</button>
        <script>f.onchange = async () => { for (const file of f.files) seen.push([file.name,
    await file.text()]) }</script>""")
    files = [{"name": name, "mimeType": "text/plain", "buffer": name.encode()} for name in ("a b.txt", "счёт.txt")]
    page.on("filechooser", lambda _: None)
    await operator.click("button")
    await (
        page.get_by_role("dialog", name="The page asks for files")
        .get_by_label("From your machine")
        .set_input_files(files)
    )
    await remote.has("seen", [["a b.txt", "a b.txt"], ["счёт.txt", "счёт.txt"]])
    await expect(page.get_by_role("dialog")).to_be_hidden()


async def test_http_sign_in(operator, site, page, sandbox, server):
    right = "Basic " + base64.b64encode(b"ann:Open-Sesame-77").decode()
    refusal = Answer("<title>Refused</title>", 401, {"WWW-Authenticate": 'Basic realm="Staff"'})
    site.pages["/staff"] = lambda request: (
        "<title>Inside</title>" if request.headers.get("Authorization") == right else refusal
    )
    assert "asks for an HTTP sign-in" in await sandbox(f"open {site.url}/staff")
    await page.get_by_role("button", name="Reload").click()
    for password in ("wrong-one", "Open-Sesame-77"):
        box = page.get_by_role("dialog", name=f"Sign in to {site.url}")
        await expect(box.get_by_label("Password")).to_have_value("")
        await box.get_by_label("User name").fill("ann")
        await box.get_by_label("Password").fill(password)
        await page.keyboard.press("Enter")
    await expect(page.locator("#place")).to_contain_text("Inside")
    await operator.hand_back()
    assert await sandbox("reload", "get title") == "Inside"
    assert "Sesame" not in json.dumps(await server.trace(sandbox.id))


MENUS = """<a href=/linked>link</a> <img src=/picture.svg width=40 height=40> <input id=field value=abc>
<p><span id=words>Marmalade</span></p><p id=own oncontextmenu="seen.push('own'); return false">own</p>
<p id=blank style=height:200px>"""


async def test_the_context_menu(operator, remote, page):
    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    remote.site.pages["/picture.svg"] = "<svg xmlns='http://www.w3.org/2000/svg'/>"
    await operator.open(MENUS)
    menu = page.get_by_role("menu", name="Page menu")

    async def pick(selector, label):
        await operator.click(selector, button="right")
        await menu.get_by_role("menuitem", name=label).click()

    await pick("img", "Copy image address")
    await pick("#field", "Select all")
    await remote.has("field.selectionEnd - field.selectionStart", 3)
    await pick("#field", "Paste")
    await remote.has("field.value", f"{remote.site.url}/picture.svg")
    await operator.click("#words", click_count=2)
    await pick("#words", "Quote to agent")
    await expect(page.get_by_role("group", name="Quote")).to_contain_text("Marmalade")

    await operator.click("#own", button="right")
    await remote.has("seen", ["own"])
    await operator.click("#blank")
    await expect(menu).to_be_hidden()
    await pick("#blank", "Reload")
    await remote.has("seen", [])
    await pick("a", "Open link in a new tab")
    await expect(page.get_by_label("Address")).to_have_value(f"{remote.site.url}/linked")

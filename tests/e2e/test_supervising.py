"""The fleet and the inbox in a real browser."""

import asyncio
import re

from playwright.async_api import expect

from tests.support.team import PASSWORD
from tests.support.waiting import until

FORM = "<form method=post action=/effect><input name=item value={}><button>Next</button></form>"
CORNER = "canvas => canvas.hidden ? null : [...canvas.getContext('2d').getImageData(5, 5, 1, 1).data].map(v => v > 127)"
# A headless page always has the focus, and has no desktop on which to look for a notification.
DESKTOP = """
    document.hasFocus = () => false;
    window.told = [];
    window.Notification = class extends Notification {
        static permission = "granted";
        static requestPermission = async () => "granted";
        constructor(...given) { super(...given); told.push(this); }
        close() { super.close(); this.closed = true; }
    };
"""


async def test_a_tile_is_live_only_while_it_is_on_screen(page, server, site):
    sandbox = await server.sandbox(policy="open")
    await sandbox(f"open {site.page('<body bgcolor=red>')}")
    sockets = []
    page.on("websocket", lambda socket: sandbox.id in socket.url and sockets.append(socket))
    await page.set_viewport_size({"width": 1000, "height": 200})
    await page.reload()
    tile = page.locator(f"#tile-{sandbox.id}")

    async def shows(*colour):
        return await tile.locator("canvas").evaluate(CORNER) == [*colour, True]

    await sandbox("get title")
    await expect(tile).to_contain_text("2 steps")
    assert not sockets
    await tile.focus()
    await until(lambda: shows(True, False, False))
    await sandbox(f"open {site.page('<body bgcolor=blue>')}")
    await until(lambda: shows(False, False, True))
    await expect(tile).to_contain_text("3 steps")
    await expect(tile).to_be_focused()
    await page.evaluate("scrollTo(0, 0)")
    await until(sockets[0].is_closed)
    assert [each.url.rpartition("?")[2] for each in sockets] == ["tile=1"]
    await server.call("DELETE", sandbox.path)


async def test_the_inbox_is_worked_by_keyboard_and_stop_all_denies_the_rest(page, server, site):
    for left in (await server.call("GET", "/v1/approvals?status=pending"))["items"]:
        await server.decide(left["id"], "deny")
    await page.add_init_script(DESKTOP)
    await page.goto(f"{server.url}/approvals")
    await page.get_by_role("button", name="Notify me").click()
    await expect(page.get_by_role("button", name="Notify me")).to_have_attribute("aria-pressed", "true")
    clicks, slots = [], []
    for item in ("lamp", "desk", "sofa"):
        sandbox = await server.sandbox()
        await sandbox(f"open {site.page(FORM.format(item))}")
        clicks.append(asyncio.create_task(sandbox.run("click button", timeout=120)))
        slots.append(page.locator(f"#slot-{(await server.pending(sandbox.id))['id']}"))
    await expect(page).to_have_title("(3) Approvals · Pilothouse")
    await expect(slots[2]).to_be_visible()
    assert await page.evaluate("told.map(each => each.body)") == ['Click button "Next"'] * 3

    for key in "ajjn":  # with no card chosen, A does nothing
        await page.keyboard.press(key)
    await page.keyboard.type("a bad idea")
    for key in ("Escape", "k", "a"):
        await page.keyboard.press(key)
    assert (await clicks[0])["success"]
    await expect(slots[1]).to_be_focused()
    await expect(page.locator("body")).not_to_have_class(re.compile("settling"))
    await page.keyboard.press("d")
    assert 'Their note: "a bad idea"' in (await clicks[1])["stderr"]
    await expect(page).to_have_title("(1) Approvals · Pilothouse")
    assert await page.evaluate("told.map(each => Boolean(each.closed))") == [True, True, False]

    await page.set_viewport_size({"width": 360, "height": 640})
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await page.goto(server.url)
    page.on("dialog", lambda dialog: dialog.accept())
    await page.get_by_role("button", name="Stop all").click()
    await expect(page.locator("#toast")).to_contain_text("told to stop")
    assert not (await clicks[2])["success"]
    await expect(page).to_have_title("Fleet · Pilothouse")
    assert [each.body for each in site.writes] == [b"item=lamp"]


async def test_an_invited_viewer_watches_until_they_are_removed(page, server, operators_browser):
    await page.goto(f"{server.url}/settings/people")
    await page.locator("form", has_text="Invite somebody").get_by_label("Role").select_option("viewer")
    await page.get_by_role("button", name="Make a link").click()
    link = await page.get_by_role("dialog").get_by_role("textbox").input_value()
    async with await operators_browser.new_context() as theirs:
        guest = await theirs.new_page()
        await guest.goto(link)
        await guest.get_by_label("User name").fill("vera")
        for field in await guest.get_by_label("Password").all():
            await field.fill(PASSWORD)
        await guest.keyboard.press("Enter")
        await expect(guest.get_by_role("heading", name="Sessions")).to_be_visible()
        await expect(guest.get_by_role("button")).to_have_count(0)

        await page.get_by_role("button", name="Done").click()
        page.on("dialog", lambda dialog: dialog.accept())
        await page.get_by_role("listitem").filter(has_text="vera").get_by_role("button", name="Remove").click()
        await expect(guest.get_by_role("button", name="Sign in")).to_be_visible()

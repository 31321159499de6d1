import json
import re

from playwright.async_api import expect

from tests.support.model_server import Failure, Slow
from tests.support.pilot import act
from tests.support.server import Server
from tests.support.waiting import until

DONE = act("done", output="All done.")
NOTE = {"tool": "save_memory", "key": "k", "value": "v"}
PIXEL = "(canvas) => [...canvas.getContext('2d').getImageData(600, 600, 1, 1).data].slice(0, 3).map((n) => n > 127)"


def slow_step():
    return Slow(json.dumps({"thought": "First half, second half.", "actions": [NOTE]}), after="First half,")


async def start(page, task):
    await page.get_by_label("Task").fill(task)
    await page.get_by_role("button", name="Start").click()
    await page.wait_for_url("**/sessions/*")
    return page.url.rpartition("/")[2]


async def open_sandbox(page):
    await page.get_by_role("button", name="Open a browser").click()
    await page.wait_for_url("**/sessions/*")
    return page.url.rpartition("/")[2]


async def command(page, line):
    entries = page.locator("#console-output pre")
    before = await entries.count()
    await page.get_by_label("Command", exact=True).fill(line)
    await page.keyboard.press("Enter")
    await expect(entries).to_have_count(before + 1)
    await expect(page.get_by_label("Command", exact=True)).to_have_value("")
    return await entries.last.inner_text()


async def test_a_thought_streams_and_survives_a_reload_and_a_dropped_socket(page, model):
    model.play(step := slow_step(), DONE)
    await page.add_init_script("""window.sockets = [];
        window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this) } }""")
    await start(page, "Think slowly")
    await expect(page.locator("#thought-1")).to_have_text("First half,")
    await page.reload()
    await expect(page.locator("#thought-1")).to_have_text("First half,")
    await page.evaluate("sockets.forEach((socket) => socket.close())")
    step.go_on.set()
    await expect(page.locator(".answer")).to_have_text("All done.")
    await expect(page.locator(".thought")).to_have_text(["First half, second half.", "Thinking about done."])
    await expect(page.locator(".said")).to_have_count(1)
    await expect(page.locator(".call")).to_have_count(2)


async def test_pause_resume_a_message_and_stop(page, model):
    model.play(first := slow_step(), second := slow_step(), third := slow_step())
    await start(page, "Keep going")
    status = page.locator("#session-bar .status")
    await until(first.reached.is_set)
    await page.get_by_role("button", name="Pause").click()
    await expect(page.get_by_text("Paused by")).to_be_visible()
    first.go_on.set()
    await expect(status).to_have_text("Paused")
    assert len(model.requests) == 1

    await page.get_by_role("button", name="Resume").click()
    await until(second.reached.is_set)
    await page.get_by_label("Message").fill("Prefer the blue one")
    await page.keyboard.press("Enter")
    await expect(page.locator(".said").last).to_contain_text("Prefer the blue one")
    await expect(page.get_by_label("Message")).to_have_value("")
    second.go_on.set()
    await until(third.reached.is_set)
    assert "User: Prefer the blue one" in model.last_prompt

    await page.get_by_role("button", name="Stop").click()
    await expect(status).to_have_text("Stopped")
    third.go_on.set()


async def test_the_console_drives_the_live_picture(page, site):
    await open_sandbox(page)
    url = site.page(
        "<body style='background:#f00'><button onclick=\"document.body.style.background='#00f'\">Go</button>"
    )
    await command(page, f"open {url}")
    screen = page.get_by_role("img", name="The agent's browser")

    async def shows(colour):
        return await screen.evaluate(PIXEL) == colour

    await until(lambda: shows([True, False, False]))
    await command(page, "click " + re.search(r"@e\w+", await command(page, "snapshot -i"))[0])
    await until(lambda: shows([False, False, True]))
    await expect(page.get_by_label("Address")).to_have_value(url)
    assert "Did you mean: click T" in await command(page, "clik button")


async def test_a_private_address_can_be_allowed_for_the_session(page, model, site):
    going = act("navigate", url=site.page("<p>Behind the wall"))
    model.play(going, act("ask_user", question="May I?"), going, DONE)
    await start(page, "Look around")
    await expect(page.locator(".question")).to_contain_text("May I?")
    assert not site.requests
    await page.get_by_role("button", name="Allow for this session").click()
    await expect(page.get_by_text("admin allowed")).to_be_visible()
    await page.get_by_label("Message").fill("Yes")
    await page.keyboard.press("Enter")
    await expect(page.locator(".answer")).to_be_visible()
    assert "Behind the wall" in model.last_prompt


async def test_the_inbox_makes_a_rule_that_settings_revokes(page, server, model, site, ordering):
    task, steps = ordering
    model.play(*steps, *steps, DONE, *steps)
    session_id = (await server.chat("needs_input", message=task))["session_id"]
    await page.get_by_role("link", name="Approvals").click()
    await page.wait_for_url("**/approvals")  # until it has loaded, the buttons lack their script
    card = page.get_by_role("article").filter(has_text=site.url)
    await card.get_by_text("Allow more like this").click()
    await card.get_by_role("button", name="Everywhere, for 30 days").click()
    await until(lambda: len(site.writes) == 2)
    await server.chat("completed", session_id=session_id)

    await page.goto(f"{server.url}/settings/sites")
    await page.locator(".site", has_text=site.url.removeprefix("http://")).get_by_role("button", name="Revoke").click()
    await expect(page.get_by_text("The rule is revoked")).to_be_visible()
    await server.chat("needs_input", session_id=session_id, message="Once more")
    await server.call("DELETE", f"/v1/chat/{session_id}")
    assert len(site.writes) == 2


async def test_a_failing_security_model_shows_as_a_banner(tmp_path, model, sign_in, site, ordering):
    task, (opening, typing, clicking) = ordering
    model.play(opening, typing, Failure(500), clicking, Failure(500), Failure(500))
    server = Server(tmp_path / "data", model)
    server.env["BROWSER_AGENT_SECURITY_MODEL"] = "small"
    async with server:
        page = await sign_in(server)
        await start(page, task)
        await expect(page.get_by_role("article", name="Approval needed")).to_be_visible()
        await expect(page.locator(".banners")).to_contain_text("security model is failing")
    assert not site.writes


async def test_settings_clears_a_profile_in_a_live_session(page, server, site):
    sandbox = await server.sandbox(policy="open", profile="to be cleared")
    await sandbox(f"open {site.page('<p>Hi')}", "cookies set token abc")
    row = page.get_by_role("listitem").filter(has_text="to be cleared")

    async def listed():
        await page.goto(f"{server.url}/settings/profiles")
        return "127.0.0.1" in await row.inner_text()

    async def signed_out():
        return (await sandbox.run("cookies"))["stdout"] == "[]"  # the clearing stops a command that is under way

    await until(listed)
    page.on("dialog", lambda dialog: dialog.accept())
    await row.get_by_role("button", name="Clear").click()
    await until(signed_out)

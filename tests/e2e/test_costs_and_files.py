import base64

from playwright.async_api import expect

from tests.support.pilot import act
from tests.support.server import Server

DONE = act("done", output="Done.")
NOTE = act("save_memory", key="k", value="v")


async def test_cost_shows_live_and_its_limit_pauses_with_continue(tmp_path, model, sign_in):
    settings = {"BROWSER_AGENT_MAIN_MODEL": "unlisted", "BROWSER_AGENT_MAX_COST": "0.15"}
    async with Server(tmp_path / "data", model, **settings) as server:
        page = await sign_in(server)
        model.play(DONE)
        await server.chat("completed", message="Before there is a price")
        await page.goto(f"{server.url}/settings/prices")
        for label, price in (("Input", "1000"), ("Cached input", "100"), ("Output", "10000")):
            await page.get_by_label(label, exact=True).fill(price)
        await page.get_by_role("button", name="Save").click()
        await expect(page.get_by_text("The price is saved.")).to_be_visible()

        model.play(NOTE, NOTE, DONE)  # each step has 40 fresh, 60 cached and 7 output tokens: $0.116
        paused = await server.chat("needs_input", message="With a price")
        assert "0.15 dollars" in paused["reason"]
        await page.goto(f"{server.url}/sessions/{paused['session_id']}")
        await expect(page.locator("#usage")).to_contain_text("214 tokens, 60% cached · $0.23")
        await page.get_by_role("button", name="Continue").click()
        await expect(page.locator("#usage")).to_contain_text("321 tokens, 60% cached · $0.35")
        await page.get_by_role("link", name="History").click()
        await expect(page.locator("td.used")).to_contain_text(["$0.35", "cost unknown"])


async def test_the_token_limit_pauses(tmp_path, model):
    model.play(NOTE, NOTE)
    async with Server(tmp_path / "data", model, BROWSER_AGENT_MAX_TOKENS="200") as server:
        assert "200 tokens" in (await server.chat("needs_input", message="Go"))["reason"]


async def test_tasks_and_messages_take_attachments(page, model):
    reading = (act("read_file", path=f"attachments/{name}") for name in ("list.txt", "list (2).txt"))
    model.play(next(reading), DONE, next(reading), DONE)
    for label, button, content in (("Task", "Start", "first list"), ("Message", "Send", "second list")):
        answers = await page.locator(".answer").count()
        await page.get_by_label(label, exact=True).fill("Read this")
        file = {"name": "list.txt", "mimeType": "text/plain", "buffer": content.encode()}
        await page.locator("input[name=attachments]").set_input_files(file)
        await expect(page.get_by_role("button", name="Remove list.txt")).to_be_visible()
        await page.get_by_role("button", name=button).click()
        await expect(page.locator(".answer")).to_have_count(answers + 1)
        await expect(page.get_by_role("button", name="Remove list.txt")).to_have_count(0)
        assert content in model.last_prompt


async def test_the_api_takes_attachments(server, model):
    model.play(DONE)
    attachment = {"name": "../../a.txt", "content": base64.b64encode(b"abc").decode()}
    session_id = (await server.chat("completed", message="Here", attachments=[attachment]))["session_id"]
    (file,) = (server.folder / "workspaces" / session_id / "attachments").iterdir()
    assert file.read_bytes() == b"abc"
    assert f"(Attached: /workspace/attachments/{file.name})" in model.last_prompt


async def test_the_api_docs_load_from_this_server_alone(page, server):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    await page.goto(f"{server.url}/docs")
    await page.get_by_text("Approve or deny").click()
    await expect(page.get_by_text('"decision"').first).to_be_visible()
    assert all(url.startswith((server.url, "data:")) for url in requested)
    assert "/v1/chat" in (await server.call("GET", "/v1/openapi.json"))["paths"]

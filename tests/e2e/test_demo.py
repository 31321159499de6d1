"""A first start, with no model."""

import re
from io import BytesIO

import pytest
from PIL import Image
from playwright.async_api import expect

from tests.support.demo import run_demo_until_it_asks
from tests.support.model_server import Failure
from tests.support.pilot import act
from tests.support.server import Server
from tests.support.waiting import until


@pytest.fixture
async def fresh(tmp_path):
    async with Server(tmp_path / "data") as server:
        yield server


async def test_the_demo_denied_then_approved_then_scheduled(fresh, sign_in):
    page = await sign_in(fresh, fresh.printed_link)
    card, orders = await run_demo_until_it_asks(page)
    await card.get_by_label("Note for the agent").fill("Not today")
    await page.keyboard.press("Enter")
    await expect(page.locator(".answer")).to_contain_text("nothing was sent")
    await expect(page.locator(".call.failed")).to_contain_text('Their note: "Not today"')
    assert await orders() == []

    await page.get_by_role("link", name="Fleet").click()
    card, orders = await run_demo_until_it_asks(page)
    await expect(page.get_by_text("Scripted", exact=True)).to_be_visible()
    await expect(page.get_by_role("img", name="The agent's browser")).to_be_visible()
    picture = await card.get_by_role("link", name="Open the whole picture").get_attribute("href")
    assert Image.open(BytesIO(await (await page.request.get(fresh.url + picture)).body())).width == 1280
    for shown in ("Finish, on", "POST /orders", "empty → 4 Quay Street"):
        await expect(card).to_contain_text(shown)
    assert await orders() == []
    demo = page.url

    await page.goto(f"{fresh.url}/approvals")
    slow_previews = []
    await page.route("**/preview", lambda route: slow_previews.append(route), times=1)  # typing overtakes it
    await card.get_by_text("Allow more like this").click()
    await until(lambda: slow_previews)
    await card.get_by_role("textbox", name="To", exact=True).fill("ten")
    await page.keyboard.press("Enter")
    await expect(card.get_by_role("status")).to_contain_text("Quantity, To: must be a plain number")
    await slow_previews[0].abort()
    await card.get_by_role("textbox", name="To", exact=True).fill("10")
    async with page.expect_response("**/pending?*") as refreshed:
        await page.evaluate("document.dispatchEvent(new Event('attention'))")
    await (await refreshed.value).finished()
    await page.keyboard.press("Enter")  # it grants nothing
    await expect(card.get_by_role("status")).to_contain_text("if Quantity is 1 to 10, Name is “Demo Customer”")
    assert await orders() == []
    await card.get_by_role("button", name="Send this, and allow these").click()
    await expect(page.get_by_text("Approved by admin, with an allowance")).to_be_visible()

    await page.goto(demo)
    await expect(page.locator(".answer")).to_contain_text("order 1001")
    await expect(page.get_by_role("link", name="Allowance from a card")).to_be_visible()
    await page.get_by_role("button", name="Schedule it with this allowance").click()
    await page.wait_for_url("**/schedules/new?*")
    await page.get_by_role("button", name="Create schedule").click()
    await page.wait_for_url(re.compile(r"/schedules/\w+$"))
    await page.get_by_role("button", name="Run now").click()
    await expect(page.locator(".writes")).to_contain_text("Allowed by the allowance “Demo: a few lamps a day”")
    await expect(page.locator(".status.completed")).to_be_visible()
    assert await orders() == ["2 × harbour | Demo Customer | 4 Quay Street | Express"] * 2

    await page.goto(f"{demo}/trace")
    await expect(page.locator(".trace-step")).to_have_count(5)
    await page.get_by_role("link", name='4 Click button "Finish"').click()
    await expect(page.get_by_text("Approved by admin").first).to_be_visible()


async def test_a_task_needs_a_model_which_the_form_tests_and_saves(fresh, sign_in, model):
    assert "No model is set" in (await fresh.call("POST", "/v1/chat", 503, message="Hello"))["detail"]
    page = await sign_in(fresh, fresh.printed_link)
    await page.get_by_label("Task").fill("Say hello")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert").filter(has_text="No model is set")).to_be_visible()
    await expect(page.get_by_label("Task")).to_have_value("Say hello")

    await page.get_by_role("link", name="Set up a model").click()
    await page.get_by_role("button", name="Ollama").click()
    await expect(page.get_by_label("Address")).to_have_value("http://127.0.0.1:11434/v1")
    await expect(page.get_by_text("OLLAMA_CONTEXT_LENGTH")).to_be_visible()
    form = {"Address": model.url, "API key": "sk-typed-in-the-form", "Main model": "big", "Security model": "small"}
    for label, value in form.items():
        await page.get_by_label(label).fill(value)
    hello = act("done", output="Hello")
    model.play(hello, Failure(404, "no such model"), hello, act("done", output="Hello from the saved model"))
    await page.get_by_role("button", name="Test").click()
    await expect(page.get_by_text("Main model: gave a usable reply")).to_be_visible()
    await expect(page.get_by_text('does not know the model "small"')).to_be_visible()
    await page.route("**/model/test", lambda route: route.abort(), times=1)
    await page.get_by_role("button", name="Test").click()
    await expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    await expect(page.locator(".model-check")).to_have_count(0)
    await page.get_by_label("Security model").fill("")
    await expect(page.get_by_role("alert")).to_have_count(0)
    await page.get_by_role("button", name="Test").click()
    await expect(page.locator(".model-check")).to_have_count(1)
    await page.get_by_label("Security model").fill("small")  # the result was about other values
    await expect(page.locator(".model-check")).to_have_count(0)
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("The model is saved.")).to_be_visible()
    await page.wait_for_load_state()
    await page.get_by_label("Address").fill("nowhere")
    await page.get_by_role("button", name="Test").click()
    await expect(page.get_by_role("alert")).to_contain_text("Address")
    await expect(page.get_by_text("The model is saved.")).to_have_count(0)

    assert (await fresh.chat("completed", message="Hello"))["output"] == "Hello from the saved model"
    assert set(model.keys) == {"Bearer sk-typed-in-the-form"}
    assert not any(b"sk-typed" in file.read_bytes() for file in fresh.folder.rglob("*") if file.is_file())

from playwright.async_api import expect

from tests.support.model_server import Failure
from tests.support.pilot import act
from tests.support.server import Server
from tests.support.waiting import until

DONE = act("done", output="Done.")


async def test_testing_or_saving_makes_the_worker_forget_a_refusal(tmp_path, model, sign_in):
    async def sends_the_schema(*script):
        model.play(*script, DONE)
        await server.chat("completed", message="Hello")
        return "response_format" in model.requests[-1]

    async with Server(tmp_path / "data", model) as server:
        page = await sign_in(server)
        await page.goto(f"{server.url}/settings")
        for button, answer in (("Test", "gave a usable reply"), ("Save", "The model is saved.")):
            assert not await sends_the_schema(Failure(400, "response_format is not supported"))
            assert not await sends_the_schema()
            model.play(DONE)
            await page.get_by_role("button", name=button).click()
            await expect(page.get_by_text(answer)).to_be_visible()
            await until(sends_the_schema, 20)

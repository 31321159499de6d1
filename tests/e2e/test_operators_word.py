"""What an operator says or presses comes first, and happens once."""

from playwright.async_api import expect

from tests.support.model_server import Slow
from tests.support.pilot import act
from tests.support.waiting import until


async def test_pause_shows_at_once_and_a_message_discards_the_chosen_action(server, page, model, site, ordering):
    task, (*first, click) = ordering
    thinking = Slow(click, after="Thinking")
    model.play(*first, thinking, act("done", output="Left alone."))
    session = (await server.chat("timeout", message=task, policy="open", timeout_seconds=1))["session_id"]
    await page.goto(f"{server.url}/sessions/{session}")
    await until(thinking.reached.is_set, 60)
    await page.locator("#pause").dblclick()
    await expect(page.locator("#session-bar .status")).to_have_text("Paused")

    await page.get_by_label("Message").fill("Do NOT save")
    await page.keyboard.press("Enter")
    await expect(page.locator(".said", has_text="Do NOT save")).to_be_visible()
    await page.locator("#take").click()
    await expect(page.locator("#take")).to_have_text("Hand back")
    assert (await server.trace(session))["state"] == "paused"
    await page.locator("#resume").click()
    await expect(page.get_by_text("goes on only when they are handed back")).to_be_visible()
    thinking.go_on.set()
    await page.locator("#take").click()
    await server.reaches(session, "completed")
    await expect(page.get_by_text("This run sent no write.")).to_be_visible()
    assert (site.effects, "Do NOT save" in model.last_prompt) == ([], True)


async def test_a_waiting_card_warns_the_message_box_and_a_note_with_approve_is_passed_on(server, page, model, ordering):
    task, steps = ordering
    model.play(*steps, *steps, act("done", output="Ordered."))
    session = (await server.chat("needs_input", message=task))["session_id"]
    await page.goto(f"{server.url}/sessions/{session}")
    await expect(page.get_by_text("Sending a message denies it")).to_be_visible()
    await page.locator("#pause").click()
    await expect(page.locator("#session-bar .paused")).to_be_visible()
    await page.get_by_label("Note for the agent").fill("Then stop.")
    await page.get_by_role("button", name="Approve").click()
    await page.locator("#resume").click()
    await expect(page.locator("article.card")).to_contain_text("has sent the same before, in step 3")
    assert "User, on approving that: Then stop." in model.last_prompt
    await page.get_by_role("button", name="Deny").click()
    await expect(page.locator("section.changed")).to_contain_text("lamp")
    [write] = (await server.call("GET", f"/v1/sessions/{session}/changes"))["items"]
    assert (write["step"], write["outcome"], write["status"]) == (3, "answered", 200)
    assert write["changes"] == [{"label": "Item", "before": "", "after": "lamp"}]


async def test_handing_back_answers_a_question_that_asked_for_the_controls(server, page, model, ordering):
    task, steps = ordering
    model.play(steps[0], act("ask_user", question="Please sign in for me."), act("done", output="Thanks."))
    session = (await server.chat("needs_input", message=task))["session_id"]
    await page.goto(f"{server.url}/sessions/{session}")
    await page.locator(".question").get_by_role("button", name="Take over").click()
    await expect(page.locator("#take")).to_have_text("Hand back")
    await page.locator("#take").click()
    await expect(page.locator(".answer")).to_have_text("Thanks.")


async def test_enter_twice_starts_one_agent_with_the_attachments_that_are_left(server, page, model):
    model.play(act("done", output="Seen."))
    await page.goto(server.url)
    for names in (["a.txt", "b.txt"], ["c.txt"]):
        files = [{"name": name, "mimeType": "text/plain", "buffer": b"x"} for name in names]
        await page.locator("[name=attachments]").set_input_files(files)
    await page.get_by_role("button", name="Remove b.txt").click()
    posts = []
    page.on("request", lambda request: request.url.endswith("/tasks") and posts.append(request))
    await page.get_by_label("Task").fill("Read these")
    await page.get_by_label("Task").evaluate("({form}) => { form.requestSubmit(); form.requestSubmit() }")
    await expect(page.locator(".answer")).to_have_text("Seen.")
    await expect(page.locator(".said a")).to_have_text(["/workspace/attachments/a.txt", "/workspace/attachments/c.txt"])
    assert len(posts) == 1

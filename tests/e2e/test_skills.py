import asyncio
import base64
import json

import httpx2
import pytest
from playwright.async_api import expect

from tests.support import apps
from tests.support.pilot import act
from tests.support.site import Answer
from tests.support.waiting import until

FORM = "<form method=post action=/effect><label>Item <input name=item></label><button>{}</button></form>"
NEW_PASSWORD = "quay-side-4471"


@pytest.mark.benchmark
async def test_a_skill_is_taught_by_hand_on_djangos_admin(server, page, model, tmp_path):
    model.play()
    with apps.django_admin(tmp_path) as admin, httpx2.Client(trust_env=False) as http:

        def layout():
            return http.get(admin.url.replace("admin/", "layout")).json()

        async def click(path, control):
            async def point():
                now, screen = layout(), await page.locator("#screen").bounding_box()
                if not (screen and now.get("path", "").endswith(path)):
                    return None
                box, scale = now["boxes"][control], screen["width"] / now["innerWidth"]
                in_step = abs(screen["height"] - now["innerHeight"] * scale) < 3
                return in_step and (screen["x"] + (box["x"] + 9) * scale, screen["y"] + (box["y"] + 9) * scale)

            await page.mouse.click(*await until(point, 60))

        async def press(name):
            await (button := page.get_by_role("button", name=name, exact=True)).wait_for()
            await page.wait_for_load_state()  # until then its scripts may not have run
            await button.click()

        async def fill(path, **values):
            for name, value in values.items():
                await click(path, name)
                await page.keyboard.type(value)
            await page.keyboard.press("Enter")

        layout()
        await press("Open a browser")
        await press("Teach")
        await expect(page.get_by_text("is teaching")).to_be_visible()
        await expect(page.locator("#take")).to_have_text("Hand back")
        taught_in = page.url.rpartition("/")[2]
        await page.locator("#address").fill(admin.url)
        await page.keyboard.press("Enter")
        await fill("/login/", username="admin", password=apps.PASSWORD)
        await click("/admin/", "/admin/auth/user/add/")
        await fill("/add/", username="dora", password1=NEW_PASSWORD, password2=NEW_PASSWORD)
        await until(lambda: layout()["path"].endswith("/change/"), 60)
        await press("Finish teaching")
        await page.get_by_label("Name").fill("add user")
        await press("Save the draft")
        for rule in ("/admin/login/", "/admin/auth/user/add/"):
            await page.get_by_role("checkbox", name=rule).check()
        await press("Release version 1")

        await page.locator("[name='param.password']").fill(apps.PASSWORD)
        await page.locator("[name='param.username_2']").fill("emil")
        await page.locator("[name='param.password_2']").fill("north-pier-9082")
        await press("Run")
        await expect(page.locator(".answer")).to_contain_text("Replayed add-user", timeout=120_000)
        await expect(page.get_by_text("Signed in already")).to_be_visible()

        await page.goto(f"{page.url}/trace")
        await page.keyboard.press("ArrowRight")
        await expect(page.get_by_role("img", name="before step 2, with the target outlined")).to_be_visible()
        assert page.url.endswith("/trace/2")
        await page.get_by_role("slider").fill("4")
        await press("Play")
        await expect(page.get_by_text("Released by the rule")).to_be_visible()

        signed_out = await server.sandbox()
        params = {"password": apps.PASSWORD, "username_2": "fay", "password_2": "east-mole-5530"}
        replayed = await server.call("POST", f"{signed_out.path}/browser/skills/add-user/run", params=params)
        assert (replayed["error"], replayed["completed_steps"]) == ("", replayed["total_steps"])
        assert admin.rows("select username from auth_user where id > 4 order by id") == [("dora",), ("emil",), ("fay",)]

    assert model.requests == []
    version = await server.call("GET", "/v1/skills/add-user/versions/1")
    kept = json.dumps([version, replayed, await server.trace(taught_in), await server.trace(signed_out.id)])
    assert [word for word in (apps.PASSWORD, NEW_PASSWORD, "east-mole") if word in kept] == []
    figures = await server.call("GET", "/v1/skills/add-user")
    assert (figures["runs"], figures["success_rate"]) == (2, 1)
    await server.call("DELETE", "/v1/skills/add-user")


async def test_a_task_becomes_a_skill_for_rows_for_the_agent_and_for_repair(server, model, site):
    url = site.page(FORM.format("Next"))
    site.pages["/effect"] = lambda request: Answer("Sorry", 500) if b"bad" in request.body else "<p>Thanks"
    steps = act("navigate", url=url), act("type_text", ref="Item", text="lamp"), act("click", ref="Next")
    model.play(*steps, act("done", output="Ordered."))
    task = await server.chat("completed", message=f"Order a lamp at {site.url}.", policy="open")
    first = (await server.trace(task["session_id"]))["steps"][0]["model_calls"][0]
    assert first["messages"] == model.requests[0]["messages"]
    draft = await server.call("POST", "/v1/skills", 201, key="order", session_id=task["session_id"])
    await server.call("POST", "/v1/skills/order/releases", 201, version=1, rules=draft["writes"])

    sandbox, rows = await server.sandbox(), base64.b64encode(b"Item;Note\r\nchair;a\r\nbad;b\r\nstool;c\r\n").decode()
    skill = f"{sandbox.path}/browser/skills/order"
    job = (
        "/v1/skill-jobs/"
        + (await server.call("POST", f"{skill}/rows", 201, file={"name": "a.csv", "content": rows}))["job_id"]
    )
    await server.reaches(sandbox.id, "failed")
    runs = (await server.call("GET", job))["runs"]
    assert [(run["row"], run["state"]) for run in runs] == [(2, "succeeded"), (3, "unsure"), (4, "succeeded")]
    assert "Thanks" in runs[0]["outputs"]["page"]
    await server.call("POST", f"{job}/resume", 409)
    assert [each.body for each in site.effects[1:]] == [b"item=chair", b"item=bad", b"item=stool"]
    again = await server.call("POST", f"{skill}/rows", 201, file={"name": "a.csv", "content": rows}, skip_done=True)
    assert again["counts"] == {"skipped": 2, "held": 1}
    await server.call("POST", f"{job}/runs/{runs[1]['run_id']}", 409, params={"item": "bed"})
    mended = await server.call("POST", f"{job}/runs/{runs[1]['run_id']}", decision="again", params={"item": "bed"})
    assert (mended["state"], site.effects[-1].body) == ("succeeded", b"item=bed")

    site.page(FORM.format("Onward"))
    stopped = await server.call("POST", f"{skill}/run", repair=False, include_trace=True)
    assert (stopped["success"], stopped["step"], stopped["completed_steps"], len(model.requests)) == (False, 3, 3, 4)
    traced = await server.call("GET", f"{sandbox.path}/browser/traces/{stopped['trace_ref']}")
    assert [step["source"] for step in traced["trace"]["steps"]] == ["skill"] * 3

    model.play(
        act("run_skill", key="order", params=[{"name": "item", "value": "desk"}]),
        act("click", ref="Onward"),
        act("done"),
    )
    await server.chat("completed", session_id=task["session_id"], message="Now a desk.")
    assert ("- order(item?)" in model.last_prompt, site.effects[-1].body) == (True, b"item=desk")
    repair = await server.call("GET", "/v1/skills/order/versions/2")
    assert {'- Click button "Next"', '+ Click button "Onward"'} <= set(repair["diff"])

    assert (await server.call("POST", "/v1/skills/order/releases", 201, version=2))["rules"] == []
    resuming = asyncio.create_task(server.call("POST", f"/v1/skill-jobs/{stopped['job_id']}/runs/{stopped['run_id']}"))
    await server.decide((await server.pending(sandbox.id))["id"], "approve")
    assert [each["step_index"] for each in (await resuming)["results"]] == [2, 3]
    assert (await server.call("POST", "/v1/skills/order/rollback", 201))["version"] == 1
    assert (await server.call("GET", "/v1/skills/order"))["saved_tokens"] > 0

    found = await server.call("GET", f"/v1/sessions?q=desk&site={site.url}")
    assert [each["session_id"] for each in found["items"]] == [task["session_id"]]
    await server.call("DELETE", f"/v1/sessions/{task['session_id']}")
    await server.call("GET", f"/v1/sessions/{task['session_id']}/trace", 404)
    await server.call("DELETE", "/v1/skills/order")

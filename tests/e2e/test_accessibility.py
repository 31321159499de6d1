"""axe-core and a phone's width on every screen, with something on it."""

import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.async_api import expect

from tests.dashboard import routes
from tests.support.layout import faults_on_a_phone
from tests.support.pilot import act
from tests.support.server import Server

PARTS = ("/tiles", "/pending", "/panel", "/saved", "/export", "/progress", "/deliveries", "/visits", "/downloads")
PARTS += ("/times", "/params")
PARTS += ("/summary", "/demo-offer", "/allowances/a")
LONG = "Wolfeschlegelsteinhausenbergerdorff_Procurement_Europe"
# Only the violations leave the page: the whole result is large.
VIOLATIONS = "async (options) => (await axe.run(options)).violations"


@pytest.fixture
async def server(tmp_path, model):
    """Its own, so that what other tests have left does not decide what is checked."""
    async with Server(tmp_path / "data", model) as server:
        yield server


@pytest.mark.xdist_group("long")
@pytest.mark.timeout(400)
async def test_no_screen_has_a_serious_fault(server, sign_in, model, ordering):
    page, faults, previewed = await sign_in(server, server.printed_link), [], None

    async def check(path):
        await page.goto(server.url + path)
        if path == previewed:
            await expect(page.locator(".answer").get_by_role("cell", name="Lamp")).to_be_visible()
        faults.extend((path, each) for each in await faults_on_a_phone(page))
        await page.evaluate(AXE_SCRIPT)
        for scheme in ("light", "dark"):
            await page.emulate_media(color_scheme=scheme)
            options = {"resultTypes": ["violations"], "preload": False}
            options |= {"runOnly": ["color-contrast"]} if scheme == "dark" else {}
            found = await page.evaluate(VIOLATIONS, options)
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            faults.extend((path, scheme, each["id"], each["nodes"][0]["html"]) for each in serious)

    await page.goto(f"{server.url}/settings/profiles")
    await page.get_by_placeholder("Name of a new profile").fill(LONG)
    async with page.expect_navigation():
        await page.keyboard.press("Enter")
    task, steps = ordering
    model.play(*steps, act("screenshot", path="a.png"), act("done", output="Ordered.", files=["a.csv", "a.png"]))
    asking = await server.chat("needs_input", message=f"{LONG} {task}")
    session = f"/sessions/{asking['session_id']}"
    files = f"/v1/sandboxes/{asking['session_id']}/filesystem/files"
    await server.call("PUT", files, path="a.csv", content="Item,,Price\nLamp,,48\n")
    for path in ("/", "/approvals", session):
        await check(path)
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator(".answer").get_by_role("cell", name="Lamp")).to_be_visible()
    await expect(page.locator(".answer").get_by_role("img")).to_be_visible()
    await server.reaches(asking["session_id"], "completed")
    previewed = session
    await server.call("POST", "/v1/skills", 201, key="look", session_id=asking["session_id"])
    await server.call("POST", "/v1/skills/look/releases", 201, version=1)

    listed = re.findall(r"GET +([/\w{}-]+)$", routes.SCREENS.replace("/sessions/{session}", session), re.MULTILINE)
    screens = [
        path
        for path in listed
        if not re.search("{|/results/", path) and not path.endswith((*PARTS, "/bookmarks/1", "/model", "/last"))
    ]
    assert len(screens) > 20
    schedule = await server.call("POST", "/v1/schedules", 201, cron="0 7 1 1 *", skill="look", title=LONG)
    screens.append(f"/schedules/{schedule['id']}")
    for path in screens:
        await check(path)
    assert faults == []

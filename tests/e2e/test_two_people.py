"""Two-person approval, from the dashboard and the API."""

import asyncio
import csv
import io
import re
import secrets
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from tests.agentcore.security.pages import verdict
from tests.e2e.test_sockets import send, told
from tests.support.team import Team

BUTTON = (
    "<button id={0} style='display:block;height:90px' onclick=\"fetch('/effect/{0}',{{method:'POST'}})\">{0}</button>"
)
PAGE = "".join(map(BUTTON.format, ("find", "rule", "read", "allowed", "taught")))


@pytest.fixture
async def people(server):
    """The admin, a token of theirs, and an operator. A name cannot be used twice."""
    name, robot = (f"{each}-{secrets.token_hex(3)}" for each in ("second", "robot"))
    async with Team(server) as team:
        second = await team.join(name, "operator")
        team.push_async_callback(team.remove, name)
        token = await team.token(robot, "run", "approve")
        team.push_async_callback(team.revoke, robot)
        yield SimpleNamespace(admin=team.admin, token=token, robot=robot, second=second, name=name)


@pytest.fixture
async def require(server):
    made = set()

    async def require(**terms):
        made.add((await server.call("POST", "/v1/requirements", 201, **terms))["id"])

    yield require
    for each in made:
        await server.call("DELETE", f"/v1/requirements/{each}")


async def is_held_for_two(server, sandbox, *acting):
    """Waits for a card that needs two people, and ends it with one no."""
    running = asyncio.gather(*acting)
    asked = await server.pending(sandbox.id)
    denied = await server.decide(asked["id"], "deny")
    await running
    return (asked["required"], denied["status"]) == (2, "denied")


async def audited(people, **filters):
    exported = await people.admin.http.get("/audit.csv", params=filters)
    return list(csv.DictReader(io.StringIO(exported.content.decode("utf-8-sig"))))


async def test_a_requirement_set_in_mid_run_holds_a_write_until_two_people_agree(server, page, site, people, require):
    sandbox = await server.sandbox(policy="open")
    await sandbox(f"open {site.page(PAGE)}")
    await require(site=site.url)

    paying = asyncio.create_task(sandbox("click #find"))
    asked = await server.pending(sandbox.id)
    assert "does not count" in (await server.decide(asked["id"], "approve", 403))["detail"]
    await page.goto(f"{server.url}/approvals")
    card = page.locator(f"#approval-{asked['id']}")
    await expect(card).to_contain_text("0 of 2")

    reply = await server.http.post(f"/v1/approvals/{asked['id']}", json={"decision": "approve"}, headers=people.token)
    assert [reply.json()[name] for name in ("status", "votes", "required")] == ["pending", 1, 2]
    await expect(card).to_contain_text(f"Agreed: admin, by {people.robot} (token).")
    await expect(card.get_by_role("button", name="You have agreed")).to_be_disabled()
    assert (await people.admin.post(f"/approvals/{asked['id']}", decision="approve")).status_code == 409
    assert not site.effects

    assert (await people.second.post(f"/approvals/{asked['id']}", decision="approve")).is_success
    await paying
    (write,) = (await server.call("GET", f"/v1/sessions/{sandbox.id}/changes"))["items"]
    assert (write["released_by"], len(site.effects)) == (f"admin, by {people.robot} (token) and {people.name}", 1)
    found = await audited(people, approver=people.name, session=sandbox.id)
    assert [each["kind"] for each in found] == ["approval", "approval", "write"]

    paying = asyncio.create_task(sandbox("click #find"))
    asked = await server.pending(sandbox.id)
    card = page.locator(f"#approval-{asked['id']}")
    await expect(card.get_by_text("Awaited:")).to_contain_text("admin")
    file = {"path": "a.txt", "content": "a"}
    given = await server.http.put(f"{sandbox.path}/filesystem/files", json=file, headers=people.token)
    assert given.is_success, given.text
    await expect(card).to_contain_text("admin took part in this work")
    await expect(card.get_by_text("Awaited:")).not_to_contain_text("admin")
    assert (await people.admin.post(f"/approvals/{asked['id']}", decision="approve")).status_code == 403
    await require(site=site.url, author_may_agree=True)
    for person in (people.admin, people.second):
        assert (await person.post(f"/approvals/{asked['id']}", decision="approve")).is_success
    await paying
    assert len(site.effects) == 2


async def test_what_one_person_has_allowed_waits_for_a_second(server, site, people, require):
    async def as_admin(path, **body):
        reply = await server.http.post(path, json=body, headers=people.token)
        assert reply.is_success, reply.text
        return reply.json()

    async def remember(button, **answer):
        clicking = asyncio.create_task(sandbox.run(f"click #{button}", learn=True))
        await as_admin(f"/v1/approvals/{(await server.pending(sandbox.id))['id']}", decision="approve", **answer)
        return (await clicking)["execution_id"]

    line = {"method": "POST", "url": f"{site.url}/effect/allowed", "max_count": 5}
    allowance = await as_admin("/v1/allowances", title="Lamps", lines=[line])
    await server.call("PATCH", f"/v1/allowances/{allowance['id']}", shared_with=["everyone"])
    sandbox = await server.sandbox(allowance=allowance["id"])
    await sandbox(f"open {site.page(PAGE)}")
    await remember("rule", scope="session")
    await remember("read", scope="session", effect="read")
    draft = await server.call("POST", "/v1/skills", 201, key="for-two", execution_id=await remember("taught"))
    await as_admin("/v1/skills/for-two/releases", version=1, rules=draft["writes"])
    ways = {
        "rule": lambda: sandbox.run("click #rule"),
        "known_read": lambda: sandbox.run("click #read"),
        "allowance": lambda: sandbox.run("click #allowed"),
        "release": lambda: server.call("POST", f"{sandbox.path}/browser/skills/for-two/run", repair=False),
    }
    await require(site=site.url)
    for (kind, use), listed_at in zip(
        ways.items(), ("/settings/rules", "/settings/sites", "/allowances", "/skills/for-two"), strict=True
    ):
        sent = len(site.effects)
        assert await is_held_for_two(server, sandbox, use()), kind
        assert len(site.effects) == sent
        (path,) = re.findall(rf'hx-post="(/agreements/{kind}/\w+)"', (await people.second.open(listed_at)).text)
        assert (await people.second.post(path)).is_success
        assert (await use())["success"], kind
        assert len(site.effects) == sent + 1

    named = [each["actor"] for each in await audited(people, kind="write", session=sandbox.id)][-3:]
    assert [each.split()[1] for each in named] == ["rule", "allowance", "1"]
    assert all(people.robot in each and people.name in each for each in named)
    await server.call("DELETE", "/v1/skills/for-two")
    await server.call("DELETE", f"/v1/allowances/{allowance['id']}")


async def test_a_profiles_requirement_governs_the_write_origin_the_security_model_and_the_controls(
    server, site, model, require
):
    profile, url = f"for-two-{site.server_port}", site.page(PAGE)
    trusting, judged = [await server.sandbox(profile=profile, **each) for each in ({"write_origin": site.url}, {})]
    model.play(*[verdict("read")] * 9)
    choice = {"base_url": model.url, "main_model": "main", "security_model": "judge"}
    async with Team(server) as team:
        assert (await team.admin.post("/settings/model", **choice)).is_success
        team.push_async_callback(team.admin.post, "/settings/model/forget")
        for sandbox in (trusting, judged):
            await sandbox(f"open {url}", "click #find")
        await require(profile=profile)
        for sandbox in (trusting, judged):
            assert await is_held_for_two(server, sandbox, sandbox.run("click #find"))

    async with server.socket(f"/ws/sessions/{judged.id}/view") as view:
        await send(view, type="control", take=True)
        await told(view, mine=True)
        for event in ("down", "up"):
            await send(view, type="mouse", event=event, x=20, y=50, button="left")
        assert await is_held_for_two(server, judged)
    assert len(site.effects) == 2

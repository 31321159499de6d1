"""Two-person approval, from the dashboard and the API."""

import asyncio

from playwright.async_api import expect

from tests.support.team import Team


async def test_a_requirement_set_in_mid_run_holds_a_write_until_two_people_agree(server, page, site):
    url = site.page("<button onclick=\"fetch('/effect',{method:'POST',body:'sum=5'})\">Pay</button>")
    sandbox = await server.sandbox(policy="open")
    await sandbox(f"open {url}")
    required = await server.call("POST", "/v1/requirements", 201, site=site.url)
    async with Team(server) as team:
        team.push_async_callback(server.call, "DELETE", f"/v1/requirements/{required['id']}")
        second = await team.join("second-voter", "operator")
        team.push_async_callback(team.remove, "second-voter")
        token = await team.token("first-voter", "approve")
        team.push_async_callback(team.revoke, "first-voter")

        paying = asyncio.create_task(sandbox("click button"))
        asked = await server.pending(sandbox.id)
        assert "does not count" in (await server.decide(asked["id"], "approve", 403))["detail"]
        await page.goto(f"{server.url}/approvals")
        card = page.locator(f"#approval-{asked['id']}")
        await expect(card).to_contain_text("0 of 2")

        reply = await server.http.post(f"/v1/approvals/{asked['id']}", json={"decision": "approve"}, headers=token)
        assert [reply.json()[name] for name in ("status", "votes", "required")] == ["pending", 1, 2]
        await expect(card).to_contain_text("Agreed: admin, by first-voter (token).")
        await expect(card.get_by_role("button", name="You have agreed")).to_be_disabled()
        assert not site.effects

        assert (await second.post(f"/approvals/{asked['id']}", decision="approve")).is_success
        await paying
        (write,) = (await server.call("GET", f"/v1/sessions/{sandbox.id}/changes"))["items"]
        assert (write["released_by"], len(site.effects)) == ("admin, by first-voter (token) and second-voter", 1)

"""Known reads and rules, from the dashboard and the API."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.support import stock
from tests.support.pilot import act


@pytest.mark.parametrize("serve", [stock.on_socket, stock.on_one_address], ids=["socket", "one address"])
async def test_the_agent_searches_and_the_operator_is_asked_for_its_one_change(server, page, model, site, serve):
    app = serve(site)
    steps = [act("navigate", url=app.url), act("type_text", ref="Search", text="hinge"), act("press_key", key="Tab")]
    steps += [act("type_text", ref="Quantity", text="47"), act("press_key", key="Tab"), act("click", ref="Reorder")]
    model.play(*steps, act("done", output="Ordered."))
    session = (await server.chat("needs_input", message=f"Reorder hinges at {site.url}"))["session_id"]
    await page.goto(f"{server.url}/sessions/{session}")
    for name in ("Search", "Quantity"):
        card = page.locator("article.card", has=page.locator("h2", has_text=name))
        await card.get_by_text("This only reads").click()
        await card.get_by_role("button", name="Always").click()
    card = page.locator("article.card", has=page.locator("h2", has_text="Reorder"))
    await expect(card).to_contain_text("47")
    assert not app.ledger
    await card.get_by_role("button", name="Approve").click()
    trace = await server.reaches(session, "completed")
    assert app.ledger == ["reorder 47"]
    assert [each["code"] for each in trace["events"] if each["type"] == "write"] == ["approved"]

    model.play(*steps[:3], act("done", output="Found."))
    trace = await server.trace(
        (await server.chat("completed", message=f"Look at {site.url}", policy="read-only"))["session_id"]
    )
    listed = [each for each in (await server.call("GET", "/v1/known-reads"))["items"] if each["origin"] == site.url]
    (used,) = [each for each in listed if each["uses"]]
    assert (used["control"]["name"], used["by"]) == ("Search", "admin")
    assert [(each["code"], each["permit_id"]) for each in trace["steps"][2]["gate"]] == [("known_read", used["id"])]

    await server.call("DELETE", f"/v1/known-reads/{used['id']}")
    await server.call("DELETE", f"/v1/known-reads/{used['id']}", 404)
    reply = (await server.http.post("/v1/known-reads", json=listed)).json()
    assert (reply["added"], reply["known"]) == (1, 1)


async def test_a_new_rule_ends_the_wait_of_a_card_that_it_covers(server, site):
    url = site.page("<button onclick=\"fetch('/effect',{method:'POST',body:'a=1'})\">Place order</button>")
    sandboxes = [await server.sandbox() for _ in range(2)]
    clicks = [asyncio.create_task(each(f"open {url}", "click button")) for each in sandboxes]
    first, second = [await server.pending(each.id) for each in sandboxes]
    await server.decide(first["id"], "approve", scope="standing")
    await asyncio.gather(*clicks)
    trace = await server.trace(sandboxes[1].id)
    assert [(each["id"], each["status"]) for each in trace["approvals"]] == [(second["id"], "withdrawn")]
    assert ([each["code"] for each in trace["events"] if each["type"] == "write"], len(site.effects)) == (["rule"], 2)

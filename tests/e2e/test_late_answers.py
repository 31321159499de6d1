"""A scheduled run's card on a real server: it outlasts the browser and the server, and a late yes covers it once."""

import signal
from itertools import count

from tests.e2e.test_restarts import database
from tests.support.pilot import act
from tests.support.server import Server
from tests.support.waiting import until

FORM = """<form method=post action=/effect><input type=hidden name=csrf value={}>
<input name=quantity aria-label=Quantity><button>Order</button></form>"""


async def test_a_late_yes_resumes_the_run_after_a_kill_and_covers_the_same_request_once(tmp_path, model, site):
    tokens = count()
    site.pages["/order"] = lambda _: FORM.format(next(tokens))
    opening = act("navigate", url=f"{site.url}/order")

    def order(quantity):
        return act("type_text", ref="Quantity", text=quantity), act("click", ref="Order")

    model.play(opening, *order("4"), *order("40"), *order("4"), opening, *order("4"), act("done", output="Restocked."))
    async with Server(tmp_path / "data", model, BROWSER_AGENT_SCHEDULED_HOLD_SECONDS="0.1") as server:

        def rows(query):
            with database(server) as connection:
                return connection.execute(query).fetchall()

        async def set_aside():
            card = await server.pending(session_id)
            await server.reaches(session_id, "paused")
            assert not rows("select 1 from dashboard_placement")
            return card

        schedule = {"title": "Restock", "cron": "0 0 29 2 *", "timezone": "UTC", "message": f"Restock at {site.url}."}
        made = await server.call("POST", "/v1/schedules", 201, **schedule)
        assert (await server.http.post(f"/v1/schedules/{made['id']}/run")).is_success
        ((session_id,),) = await until(lambda: rows("select id from dashboard_session"))
        first = await set_aside()
        await server.stop(signal.SIGKILL)
        await server.start()
        assert await server.pending(session_id) == first

        await server.decide(first["id"], "approve")
        different = await set_aside()
        assert different["differs_from"] == first["id"]
        assert "you must make that change again" in model.last_prompt
        assert not site.writes
        await server.decide(different["id"], "deny", note="Four, not forty.")

        repeat = await set_aside()
        assert (repeat["differs_from"], bool(repeat["repeats"])) == ("", True)
        await server.decide(repeat["id"], "deny")
        trace = await server.reaches(session_id, "completed")
    assert "Four, not forty." in model.last_prompt
    assert [each["status"] for each in trace["approvals"]] == ["approved", "denied", "denied"]
    ((token, quantity),) = [each.body.split(b"&") for each in site.writes]
    assert (quantity, token == b"csrf=0") == (b"quantity=4", False)

"""What one server is told about people, tokens and the webhook holds on the other."""

import asyncio
from collections import Counter

import pytest

from tests.support.server import free_port
from tests.support.site import Answer
from tests.support.team import Team, close_code
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("cluster")


async def test_revoking_on_one_server_closes_sockets_on_the_other_and_guesses_add_up(cluster):
    one, other = cluster.servers
    async with Team(one) as team:
        leaver, headers = await team.join("leaver", "operator"), await team.token("leaked", "run")
        async with leaver.socket("/ws/agent", other) as theirs, other.socket("/ws/agent", headers) as its:
            made = await team.admin.post("/sandboxes", profile="hidden")
            async with leaver.socket(f"/ws{made.headers['HX-Redirect']}/view", other) as view:
                switch = await team.admin.path_beside("/settings/profiles", "hidden", "privacy")
                assert (await team.admin.post(switch, private="true")).is_success
                assert await close_code(view) == 4404
            assert made.headers["HX-Redirect"] not in (await leaver.open("/history")).text
            await team.admin.post(switch, private="false")  # so that the next test can close it
            await team.remove("leaver")
            await team.revoke("leaked")
            assert [await close_code(theirs), await close_code(its)] == [4401, 4401]

        async def guess(server):
            await (stranger := team.stranger(server)).open("/sign-in")
            return (await stranger.post("/sign-in", username="guessed", password="wrong")).status_code

        assert [await guess(server) for server in (one, other) * 3] == [200] * 5 + [429]


async def test_two_servers_send_each_webhook_once_and_retry_it_once(cluster, site):
    def fail_the_first_try(request):
        tries = [each for each in site.writes if each.headers["webhook-id"] == request.headers["webhook-id"]]
        return Answer("", 503 if tries[0] is request else 200)

    site.pages["/hook"] = fail_the_first_try
    async with Team(cluster.servers[0]) as team:
        await team.admin.post("/settings/webhook/save", url=f"{site.url}/hook")
        await asyncio.gather(*(team.admin.post("/settings/webhook/test") for _ in range(10)))
        await until(
            lambda: cluster.postgres.query("SELECT count(*) FROM dashboard_delivery WHERE delivered") == [(10,)], 60
        )
        await team.admin.post("/settings/webhook/remove")
    assert list(Counter(each.headers["webhook-id"] for each in site.writes).values()) == [2] * 10


async def test_the_audit_record_stays_one_chain_and_doctor_names_an_edit(cluster):
    secret = {"value": "plum-7731", "sites": ["a.example"]}
    servers = list(enumerate(cluster.servers * 6))
    await asyncio.gather(
        *(each.call("POST", "/v1/secrets", 201, name=f"chained-{at}", **secret) for at, each in servers)
    )
    await asyncio.gather(*(each.call("DELETE", f"/v1/secrets/chained-{at}") for at, each in servers))
    edit = "UPDATE dashboard_auditentry SET actor = reverse(actor) WHERE summary = %s RETURNING id"
    [(edited,)] = cluster.postgres.query(edit, "Removed the secret chained-3")
    # With a browser and a model that are not there, only the database's checks take time.
    nobody = f"http://127.0.0.1:{free_port()}"
    doctor = await cluster.servers[0].cli("doctor", BROWSER_AGENT_CDP_URL=nobody, OPENAI_BASE_URL="")
    cluster.postgres.query(edit, "Removed the secret chained-3")
    [line] = [each for each in doctor.stdout.splitlines() if "Audit record" in each]
    assert line.startswith(f"FAIL Audit record: Entry {edited} (")
    assert "faults in all" not in line

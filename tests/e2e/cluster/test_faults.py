"""What a cluster makes of losing a part."""

import asyncio
import contextlib
import json
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest
from django.db.utils import ConnectionHandler

from dashboard.backends.errors import Busy
from dashboard.backends.postgres import database_settings
from dashboard.lib import outages
from tests.support import processes
from tests.support.faults import LOGIN_IS_SAVED, MOMENTS, Order
from tests.support.waiting import until

CALLER_WAITS = "SELECT 1 FROM dashboard_session WHERE id = %s AND waiter_until IS NOT NULL"
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture
async def order_at(cluster, model, site):
    async def order_at(moment):
        await order.bring_to(moment, lambda session_id: cluster.postgres.query(LOGIN_IS_SAVED, session_id))
        return order

    async with Order(cluster.servers[0], model, site) as order:
        yield order_at


@pytest.mark.parametrize("moment", MOMENTS)
async def test_a_worker_is_killed_and_the_other_resumes(cluster, order_at, moment):
    order = await order_at(moment)
    if moment != "asking":
        order.wait_for_it(cluster.servers[1])
    worker = cluster.worker_of(order.id)
    family = processes.family(worker.process.pid)
    await worker.stop(signal.SIGKILL)
    await until(lambda: not processes.any_alive(family), 60)
    await order.check_interrupted(cluster.servers[1], "worker died")
    assert len(order.site.writes) == (moment == "sending")
    assert cluster.worker_of(order.id) not in (None, worker)


async def test_a_command_whose_worker_is_killed_is_answered_and_not_run_again(cluster, site):
    sandbox = await cluster.servers[0].sandbox(policy="open")
    await sandbox(f"open {(url := site.page('<p>Hi'))}")
    command = {"cmd": "eval fetch('/hang', {method: 'POST'})", "timeout": 300}
    waiting = asyncio.create_task(cluster.servers[1].call("POST", f"{sandbox.path}/browser/exec", 503, **command))
    await until(lambda: site.writes)
    await cluster.worker_of(sandbox.id).stop(signal.SIGKILL)
    assert f"POST {site.url}/hang" in (await waiting)["detail"]
    assert await sandbox("get url") == url
    assert len(site.writes) == 1


async def test_a_worker_that_was_taken_for_dead_sends_nothing_when_it_wakes(cluster, order_at):
    order, server = await order_at("asking"), cluster.servers[0]
    worker = cluster.worker_of(order.id)
    with_page = len(processes.renderers(worker.process.pid))
    worker.process.send_signal(signal.SIGSTOP)
    try:
        await server.decide(order.approval_id, "approve")
        await server.reaches(order.id, "interrupted")
    finally:
        worker.process.send_signal(signal.SIGCONT)
    await until(lambda: len(processes.renderers(worker.process.pid)) < with_page)
    await order.check_interrupted(server, "worker died")
    assert not order.site.writes


def test_a_process_that_falls_silent_in_a_transaction_loses_its_locks(cluster):
    options = database_settings(cluster.postgres.url, 0.2)["OPTIONS"]["options"]
    with contextlib.closing(psycopg.connect(cluster.postgres.url, options=options)) as frozen:
        frozen.execute("SELECT pg_advisory_xact_lock(1)")
        cluster.postgres.query("SELECT pg_advisory_xact_lock(1)")
        with pytest.raises(psycopg.Error) as caught:
            frozen.execute("SELECT 1")
    assert outages.explain(caught.value) == outages.DATABASE_AWAY


def test_a_request_waits_its_turn_while_every_connection_is_in_use(cluster, django_db_blocker, monkeypatch):
    settings = database_settings(cluster.postgres.url, 5)
    settings["OPTIONS"]["pool"] = {"min_size": 1, "max_size": 1, "timeout": 0.05}
    database = ConnectionHandler({"default": {}, "busy": settings})["busy"]
    pool = database.pool
    with django_db_blocker.unblock(), pool, ThreadPoolExecutor(1) as thread:
        taken = pool.getconn(60)
        with monkeypatch.context() as patch:
            patch.setattr("dashboard.backends.postgres.base._TURN_SECONDS", 0)
            with pytest.raises(Busy):
                database.connect()
        waiting = thread.submit(database.get_new_connection, {})
        while pool.get_stats()["requests_errors"] < 3 and not waiting.done():  # the pool gives up twice more
            wait([waiting], 0.01)
        pool.putconn(taken)
        assert waiting.result() is taken
        pool.putconn(taken)
    database.close_pool()


@pytest.mark.parametrize("moment", ["thinking", "asking"])
async def test_a_server_is_killed_and_its_restart_disturbs_nothing(cluster, order_at, moment):
    order, (killed, other) = await order_at(moment), cluster.servers
    await killed.stop(signal.SIGKILL)
    if moment == "asking":
        await killed.start()
    await order.check_goes_on(other)


async def test_redis_is_restarted(cluster, order_at, site):
    order, (one, other) = await order_at("thinking"), cluster.servers
    sandbox = await other.sandbox(policy="open")
    await sandbox(f"open {site.page('<p>Hi', '/other')}")
    async with one.socket(f"/ws/sessions/{sandbox.id}/view") as view:

        async def frames(count):
            while count:
                if isinstance(frame := await view.recv(), bytes):
                    header = json.loads(frame[4 : 4 + int.from_bytes(frame[:4], "big")])
                    await view.send(json.dumps({"type": "ack", "seq": header["seq"]}))
                    count -= 1

        await frames(1)
        await cluster.redis.stop(signal.SIGKILL)
        await sandbox("eval void setInterval(() => document.body.append('.'), 100)")
        await order.check_goes_on(other)  # all of it without Redis
        await until(lambda: order.shown[-1].get("state") == "completed")
        await cluster.redis.start()
        await asyncio.wait_for(frames(10), 40)
    await until(lambda: all("Redis is back" in each.log.read_text() for each in cluster.processes))
    assert len(await sandbox("eval String(1).repeat(5000)")) == 5000  # only Redis carries an output whole


async def test_the_database_is_away_for_longer_than_a_worker_may_be_silent(cluster, order_at):
    order, (one, other) = await order_at("thinking"), cluster.servers
    worker = cluster.worker_of(order.id)
    await one.trace(order.id)  # on a thread that keeps its connection
    order.wait_for_it(other)
    await until(lambda: cluster.postgres.query(CALLER_WAITS, order.id))  # a crash in mid-commit rightly answers 503
    await cluster.postgres.stop(signal.SIGQUIT)  # as if it had crashed
    order.thought.go_on.set()
    for path in ("/health", f"/v1/sessions/{order.id}/trace", "/health"):  # each waits three seconds for it
        assert "database" in (await one.call("GET", path, 503))["detail"]
    await cluster.postgres.start()
    assert (await order.caller).json()["status"] == "needs_input"
    await order.check_goes_on(one)
    assert cluster.worker_of(order.id) is worker
    assert await (await one.sandbox())("get url") == "about:blank"


async def test_an_approval_outlasts_the_database(cluster, order_at):
    order = await order_at("asking")
    await cluster.postgres.stop()
    assert not order.site.writes
    await cluster.postgres.start()

    async def is_healthy():
        return (await cluster.servers[1].http.get("/health")).is_success

    await until(is_healthy)
    await order.check_goes_on(cluster.servers[1])


NO_ROOM = """
    CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE TRIGGER no_room BEFORE INSERT ON dashboard_event EXECUTE FUNCTION no_room()
"""


async def test_the_databases_disk_is_full(cluster, order_at):
    """As PostgreSQL reports it, for the table that grows."""
    order, server = await order_at("thinking"), cluster.servers[1]
    pid = cluster.worker_of(order.id).process.pid
    with_page = len(processes.renderers(pid))
    cluster.postgres.query(NO_ROOM)
    try:
        order.thought.go_on.set()
        await until(lambda: len(processes.renderers(pid)) < with_page, 40)  # it does not go on unrecorded
    finally:
        cluster.postgres.query("DROP FUNCTION no_room CASCADE")
    assert not order.site.writes
    await order.check_interrupted(server, "The disk is full")

"""Walks the route table as an admin and as a token with every scope, who are both outside a private profile."""

import asyncio
import json
import re

import pytest
from django.urls import resolve

from dashboard import bus
from dashboard.access import EVERYTHING
from dashboard.api import handler
from dashboard.models import Session
from dashboard.services.sessions import lifecycle
from dashboard.services.team import guard, sharing, tokens
from dashboard.services.vault import profiles
from tests.dashboard import routes
from tests.dashboard.test_every_route import (
    Caller,
    Connection,
    Route,
    read,
    request,
    socket_to,
    traces_left,
    use_socket,
)
from tests.support import private

PRIVATE_IDS = ("session", "approval", "job", "schedule")
NAMES_ONE = re.compile(rf"\{{({'|'.join(PRIVATE_IDS)})\}}")
AS_IF_UNKNOWN = re.compile(r"There is no such (session|approval|run|schedule)\.")
AUDIT_RECORD = ("/audit", "/audit.csv")
# The lists that show the owner something private, which proves that the walk would find it.
LISTS = ["/", "/approvals", "/history", "/allowances", "/skills", "/skills/look", "/schedules", "/settings/sites"]


def test_the_table_names_a_real_one_wherever_a_route_takes_something_that_can_be_private():
    for table, urlconf in ((routes.SCREENS, None), (routes.API, handler.__name__)):
        for route in (each for each in read(table) if each.path != "/mcp"):
            taken = {name.removesuffix("_id") for name in resolve(route.sample, urlconf).kwargs} & set(PRIVATE_IDS)
            assert taken == set(NAMES_ONE.findall(route.path)), route.path


def callers():
    admin, robot, owner = Caller("admin"), Caller("admin token"), Caller("operator")
    everything = tokens.NewToken(name="everything", scopes=sorted(EVERYTHING))
    robot.headers["Authorization"] = f"Bearer {tokens.make(everything, admin.user)}"
    ids = vars(private.world(owner.owner))
    for caller in (admin, robot, owner):
        caller.ids |= ids
    return admin, robot, owner


@pytest.mark.django_db(transaction=True)
async def test_no_route_or_socket_shows_an_outsider_anything_private():
    admin, robot, owner = await bus.db(callers)
    telltales = [private.MARKER, *(admin.ids[name] for name in (*PRIVATE_IDS, "halted", "checked", "kept", "read"))]
    wrong = []

    async def get(caller, route):
        caller.application = Connection()
        return await request(caller, route, as_form=caller.user is not None)

    before = await bus.db(traces_left)
    for caller, table, more in (
        (admin, routes.SCREENS, routes.PRIVATE_SCREENS),
        (robot, routes.API, routes.PRIVATE_API),
    ):
        named = [each for each in read(table) if NAMES_ONE.search(each.path + each.body)]
        pages = [each for each in read(table) if each.method == "GET" and each.need != "anyone" and each not in named]
        for route in [*named, *pages, *read(more)]:
            response, asked = await get(caller, route), caller.fill(route.path + route.body)
            if route in named:
                is_right = response.status_code == 404 and AS_IF_UNKNOWN.search(response.text)
            else:
                is_right = response.status_code == int(route.need) if route.need.isdecimal() else True
            told = [each for each in telltales if each in response.text.lower()]
            if not is_right or response.is_server_error or (told and route.path not in AUDIT_RECORD):
                wrong.append(f"{route.method} {asked}: {response.status_code}, with {told}")
    for caller in (admin, robot):
        for route in (each for each in read(routes.SOCKETS) if each.method == "OPEN" and NAMES_ONE.search(each.path)):
            if await use_socket(caller, route) != "refused":
                wrong.append(f"{caller.name}: {route.path}")
    assert not wrong, "\n".join(wrong)
    assert await bus.db(traces_left) == before

    for caller, paths in ((owner, LISTS), (admin, AUDIT_RECORD)):
        for path in paths:
            assert private.MARKER in (await get(caller, read(f"see GET {path}")[0])).text, path


def test_a_command_asks_once_whether_its_session_is_visible(session, who, django_assert_max_num_queries):
    with django_assert_max_num_queries(2) as made:
        lifecycle.instruct(session.pk, guard.check(who, {"session_id": session.pk}), "commands")
    assert sum("dashboard_audience" in each["sql"] for each in made) == 1


async def opened(caller, path):
    socket = socket_to(caller, caller.fill(path))
    await socket.send_input({"type": "websocket.connect"})
    assert (await socket.receive_output(30))["type"] == "websocket.accept"
    return socket


async def close_code(socket):
    while (message := await socket.receive_output(30))["type"] != "websocket.close":
        pass
    return message["code"]


@pytest.mark.django_db(transaction=True)
async def test_what_is_open_ends_when_the_profile_is_unshared(monkeypatch):
    """No wake-up is sent, as when a cluster's channel layer loses it."""
    monkeypatch.setattr(bus, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(bus, "wake", lambda group: None)
    admin, robot, owner = await bus.db(callers)
    profile = await bus.db(profiles.get, owner.ids["profile"], owner.owner)
    await bus.db(sharing.share, profile, ["everyone"], owner.owner)
    running = await bus.db(private.start, owner.owner, state="running")
    robot.application = Connection()
    chat = Route("", "POST", "/v1/chat", json.dumps({"session_id": running.pk}))
    waiting = asyncio.create_task(request(robot, chat, as_form=False))
    paths = ["/ws/agent?session_id={session}", "/ws/sessions/{session}/view", "/ws/attention"]
    sockets = agent, view, attention = [await opened(admin, path) for path in paths]
    try:
        assert json.loads((await attention.receive_output(30))["text"])["approvals"] == 1
        while not await bus.db(Session.objects.exclude(waiter_until=None).exists):
            assert not (await asyncio.wait([waiting], timeout=0.01))[0]
        await bus.db(sharing.share, profile, [], owner.owner)
        assert [await close_code(agent), await close_code(view), (await waiting).status_code] == [4404, 4404, 404]
        after = json.loads((await attention.receive_output(30))["text"])
        assert after == {"type": "attention", "approvals": 0, "items": []}
    finally:
        for socket in sockets:
            await socket.send_input({"type": "websocket.disconnect", "code": 1000})
            await socket.wait(30)

"""Walks the whole ASGI application. No worker runs, so a call that has left it an instruction counts as let in."""

import asyncio
import json
import re
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlsplit

import httpx2
import pytest
from asgiref.testing import ApplicationCommunicator
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, resolve
from django.utils import timezone

from agentcore.security.gate.cards import ActionCard, Question
from dashboard import asgi, bus
from dashboard.access import person
from dashboard.api import handler
from dashboard.lib import sql
from dashboard.models import Approval, BrowserSettings, Instruction, Schedule, Session, Skill
from dashboard.models.fields import new_id
from dashboard.services.sessions.lifecycle import Options
from dashboard.services.team import accounts, people, tokens
from dashboard.services.vault import profiles
from tests.dashboard import routes

ORIGIN, CSRF = "http://localhost", "c" * 32
PEOPLE = {"viewer", "operator", "admin"}
TOKENS = {"run token", "approve token", "admin token", "run token of a stranger"}
CALLERS = ["nobody", *sorted(PEOPLE), *sorted(TOKENS)]
WHO_HAS = {
    "anyone": set(CALLERS),
    "see": PEOPLE | TOKENS,
    "run": {"operator", "admin", "run token", "run token of a stranger"},
    "approve": {"operator", "admin", "approve token"},
    "admin": {"admin", "admin token"},
    "oversee": PEOPLE | {"approve token", "admin token"},
    "keep": {"approve token", "admin token"},
    "manage": {"run token", "run token of a stranger", "admin token"},
    "control": {"operator", "admin"},
}
SKILL = {"parameters": [{"name": "to"}], "steps": [{"action": {"tool": "navigate", "url": "{{to}}"}}]}
QUESTION = Question(reason="Why", action=ActionCard(tool="click", summary="Click")).model_dump()
REFUSALS = re.compile(r"no such (session|run|schedule)|needs the \w+ scope|only watch|Only an admin")


@dataclass
class Route:
    need: str
    method: str
    path: str
    body: str = ""

    def lets_in(self, caller, door):
        stranger = "stranger" in caller and re.search(r"\{(session|job|schedule)\}", self.path + self.body)
        return caller in WHO_HAS[self.need] and not stranger and (self.need == "anyone" or caller in door)

    @property
    def sample(self):
        return re.sub(r"\{\w+\}", "1", urlsplit(self.path).path)


def read(table):
    return [Route(*line.split(None, 3)) for line in table.splitlines() if line.strip()]


class Caller:
    """Has headers to call with, and a session, an approval and a profile of their own to call about."""

    def __init__(self, name):
        self.name, self.headers, self.user = name, {"Origin": ORIGIN, "Host": "localhost"}, None
        self.owner = tokens.BUILT_IN[0]
        founder = User.objects.get_or_create(username="founder", is_superuser=True)[0]
        if name in PEOPLE:
            people.assign(user := User.objects.create_user(name), name)
            self.user, self.owner = user, person(user)
        elif name in TOKENS:
            token = tokens.make(tokens.NewToken(name=name, scopes=name.split()[:1]), founder)
            self.headers["Authorization"] = f"Bearer {token}"
            self.owner = self.owner if "stranger" in name else tokens.stored(token)
        links = {"link": accounts.new_link(), "code": people.invite("viewer", "", founder)}
        self.ids = {name: path.rpartition("/")[2] for name, path in links.items()}
        self.sign_in()

    @transaction.atomic
    def start_afresh(self):
        """What was used is put aside, which is quicker than deleting it."""
        Instruction.objects.all().delete()
        Approval.objects.all().delete()
        Session.objects.update(state="closed", pending_approvals=0, updated_at=timezone.now() - timedelta(days=2))
        Skill.objects.filter(key="look").update(key=new_id())
        profile = profiles.own(self.owner)
        session = Session.objects.create(
            owner=self.owner.key, policy="guarded", profile=profile, scripted=True, pending_approvals=1
        )
        approval = session.approvals.create(question=QUESTION, expires_at=timezone.now() + timedelta(days=1))
        skill = Skill.objects.create(key="look")
        for number in (1, 2):  # so that there is one to roll back to
            skill.active = skill.versions.create(number=number, content=SKILL).releases.create()
        skill.save()
        run = skill.active.new_job(session=session).runs.create(state="ready", row=2)
        self.ids |= {"session": session.pk, "approval": approval.pk, "profile": profile.pk}
        times = {"cron": "0 7 * * *", "zone": "UTC", "next_at": timezone.now() + timedelta(days=1)}
        schedule = Schedule.objects.create(owner=self.owner.key, scripted=True, options=Options().model_dump(), **times)
        self.ids |= {"job": run.job_id, "run": run.pk, "schedule": schedule.pk}

    def sign_in(self):
        if self.user:
            (client := Client()).force_login(self.user)
            (cookie := client.session)["_csrftoken"] = CSRF
            cookie.save()
            self.headers |= {"Cookie": f"{settings.SESSION_COOKIE_NAME}={cookie.session_key}", "X-CSRFToken": CSRF}

    def fill(self, text):
        return re.sub(r"\{(\w+)\}", lambda found: str(self.ids[found[1]]), text)


def traces_left():
    """In plain SQL, since it runs twice for each call and the ORM would take a sixth of the test's time."""
    tables = ("instruction", "auditentry", "approval WHERE status != 'pending'")
    return sql.first_row("SELECT " + ", ".join(f"(SELECT count(*) FROM dashboard_{each})" for each in tables))


async def request(caller, route, *, as_form):
    body = caller.fill(route.body)
    if body == "a file":
        content = {"files": {"file": ("a.txt", b"")}}
    else:
        content = {"data" if as_form else "json": json.loads(body)} if body else {}
    headers = caller.headers | {"Accept": "application/json, text/event-stream"}
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(caller.application), base_url=ORIGIN) as client:
        if as_form and route.need == "anyone" and route.method == "POST" and not caller.user:
            page = await client.get(caller.fill(route.path))
            headers["X-CSRFToken"] = re.search(r'csrfmiddlewaretoken" value="(\w+)', page.text)[1]
        return await client.request(route.method, caller.fill(route.path), headers=headers, **content)


class Connection:
    """The application, with a caller who can hang up."""

    def __init__(self):
        self.hung_up = asyncio.Event()

    async def __call__(self, scope, receive, send):
        request_is_read = False

        async def receive_until_hung_up():
            nonlocal request_is_read
            if request_is_read:
                await self.hung_up.wait()
                return {"type": "http.disconnect"}
            request_is_read = not (message := await receive()).get("more_body")
            return message

        await asgi.application(scope, receive_until_hung_up, send)


async def call(caller, route, *, as_form):
    caller.application = Connection()
    calling = asyncio.create_task(request(caller, route, as_form=as_form))
    while not (await asyncio.wait([calling], timeout=0.1))[0]:
        if await bus.db(Instruction.objects.exists):
            caller.application.hung_up.set()
            await asyncio.gather(calling, return_exceptions=True)
            return "let in"
    response = calling.result()
    if "stranger" in caller.name and caller.ids["session"] in response.text:
        return "told of the session"
    status, to_sign_in = response.status_code, response.headers.get("Location", "").startswith("/sign-in?")
    if status in (401, 403) or to_sign_in or (status == 404 and REFUSALS.search(response.text)):
        return "refused"
    return f"answered {status}" if status in (405, 500) else "let in"


def socket_to(caller, path):
    url = urlsplit(path)
    headers = [(name.lower().encode(), value.encode()) for name, value in caller.headers.items()]
    scope = {"type": "websocket", "path": url.path, "query_string": url.query.encode(), "headers": headers}
    return ApplicationCommunicator(asgi.application, scope)


async def use_socket(caller, route):
    socket = socket_to(caller, caller.fill(route.path))
    await socket.send_input({"type": "websocket.connect"})
    try:
        if (await socket.receive_output(30))["type"] == "websocket.close":
            return "refused"
        for text in filter(None, [route.body, "the end"]):  # which is no JSON, so everybody gets an error for it
            await socket.send_input({"type": "websocket.receive", "text": text})
        while (message := json.loads((await socket.receive_output(30))["text"]))["type"] != "error":
            pass
        return "refused" if REFUSALS.search(message["message"]) else "let in"
    finally:
        await socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await socket.wait(30)


def unlisted(screens, api, sockets):
    """The server's own routes that the lists lack, by path. Their methods are tried further on."""
    listed = {resolve(each.sample).route for each in screens}
    listed |= {resolve(each.sample, handler.__name__).route for each in api if each.path != "/mcp"}
    served = {str(each.pattern) for each in (*get_resolver().url_patterns, *handler.urlpatterns)}
    *served_sockets, _catch_all = (each.pattern for each in asgi.sockets)
    missed = {str(pattern) for pattern in served_sockets if not any(pattern.match(each.sample[1:]) for each in sockets)}
    return sorted(served - listed | missed)


def other_methods(listed, methods):
    known = {(each.sample, each.method) for each in listed}
    paths = {each.sample: each.path for each in listed if each.path != "/mcp"}
    return [Route("", how, path) for sample, path in paths.items() for how in methods if (sample, how) not in known]


@pytest.mark.xdist_group("long")
@pytest.mark.timeout(600)  # over a thousand calls
@pytest.mark.django_db(transaction=True)
async def test_every_route_and_socket_lets_in_exactly_whom_it_should():
    screens, api, sockets = read(routes.SCREENS), read(routes.API), read(routes.SOCKETS)
    assert not unlisted(screens, api, sockets), "Add these to routes.py, with what a caller needs for each."
    # With an installation under way, the admin's call starts no download.
    await bus.db(BrowserSettings.objects.create, pk=1, installing_until=timezone.now() + timedelta(days=1))
    callers = {name: await bus.db(Caller, name) for name in CALLERS}
    wrong = []

    async def walk(caller, listed, attempt, expectation):
        await bus.db(caller.start_afresh)
        for route in listed:
            before, outcome = await bus.db(traces_left), await attempt(caller, route)
            changed = await bus.db(traces_left) != before
            if outcome != expectation(route) or (changed and outcome != "let in"):
                wrong.append(f"{caller.name}: {route.method} {route.path} {route.body}: {outcome}, {changed=}")
            if changed:
                await bus.db(caller.start_afresh)
            if route.path.startswith("/sign-"):
                await bus.db(caller.sign_in)

    async def as_screen(caller, route):
        return await call(caller, route, as_form=True)

    async def as_api(caller, route):
        return await call(caller, route, as_form=False)

    # One caller of the other kind shows that a token opens no screen, and a cookie no API route.
    for listed, attempt, door, names in (
        (screens, as_screen, PEOPLE, ["nobody", *PEOPLE, "admin token"]),
        (api, as_api, TOKENS, ["nobody", *TOKENS, "admin"]),
        (sockets, use_socket, PEOPLE | TOKENS, CALLERS),
    ):
        for name in names:
            expected = {id(each): "let in" if each.lets_in(name, door) else "refused" for each in listed}
            await walk(callers[name], listed, attempt, lambda route, expected=expected: expected[id(route)])
    await walk(callers["admin"], other_methods(screens, ["GET", "POST"]), as_screen, lambda _: "answered 405")
    api_methods = ["GET", "POST", "PUT", "PATCH", "DELETE"]
    await walk(callers["admin token"], other_methods(api, api_methods), as_api, lambda _: "answered 405")
    assert not wrong, "\n".join(wrong)

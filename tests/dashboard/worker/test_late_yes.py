"""What a late yes covers, with a real runner, database and browser."""

import asyncio
from types import SimpleNamespace

import pytest

from agentcore.llm.scripted import ScriptedModel
from agentcore.skills.host import Options
from dashboard import bus
from dashboard.config import load_config
from dashboard.models import Approval, Placement, Schedule, Session
from dashboard.services.queue import leases
from dashboard.services.records import changes, workspaces
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import jobs, versions
from dashboard.worker import lasting_host
from dashboard.worker.session_runner import SessionRunner, Shared
from tests.dashboard.conftest import answer
from tests.support.pilot import act
from tests.support.waiting import until

pytestmark = pytest.mark.django_db(transaction=True)
DONE = act("done", output="Done.")


class ScheduledRun:
    """A scheduled session. Each `work` is one lease, which ends when the run does or is set aside."""

    def __init__(self, pool, who, site):
        self.who, self.site, self.script, self.prompts = who, site, [], []
        models = SimpleNamespace(main=self._model, security=lambda: asyncio.sleep(0))
        self._shared = Shared(pool, models, None, None)

    async def _model(self):
        def reply(prompt):
            self.prompts.append(prompt.user)
            return self.script.pop(0)(prompt.user)

        return ScriptedModel(reply)

    def create(self, policy="guarded"):
        schedule = Schedule.objects.create(title="Restock", owner=self.who.key)
        named = {"named_servers": [["127.0.0.1", self.site.server_port]], "schedule": schedule}
        self.id = lifecycle.create(self.who, lifecycle.Options(policy=policy), own_profile=False, **named).pk

    def say(self):
        message = {"message": "Restock.", "images": [], "files": [], "output_schema": None}
        lifecycle.instruct(self.id, self.who, "message", message)

    def replay(self, skill, rules=()):
        self.site.requests.clear()
        self.create()
        versions.edit("restock", skill, self.who, None)
        versions.release("restock", 1, self.who, rules)
        jobs.start("restock", self.id, self.who, {}, Options(repair=False))

    async def work(self, *script):
        self.script = list(script)
        placement = await bus.db(Placement.objects.create, session_id=self.id)
        runner = SessionRunner(await bus.db(leases.acquire, placement.pk, "worker"), self._shared)
        try:
            await until(lambda: runner.ending.done() or runner.idle, 60)
            runner.interrupt("")
        finally:
            address = runner.address
            await runner.close("")
        await bus.db(leases.release, placement.pk, "worker", runner.ending.result().cause, address)
        return await bus.db(Session.objects.get, pk=self.id)

    async def answer(self, decision="approve", **more):
        card = await bus.db(Approval.objects.get, session_id=self.id, status="pending", hold="aside")
        return await bus.db(answer, card.pk, self.who, decision, **more)


@pytest.fixture
def run(pool, who, site, monkeypatch):
    config = load_config().model_copy(update={"scheduled_hold_seconds": 0.05})
    monkeypatch.setattr(lasting_host, "load_config", lambda: config)
    return ScheduledRun(pool, who, site)


async def test_it_covers_all_calls_of_its_card_and_an_upload_by_its_content(run, site):
    send = "fetch('/effect',{method:'POST',body:new FormData(this.form)});fetch('/effect/log',{method:'PUT',body:'a'})"
    url = site.page(f'<form><input type=file name=f aria-label=List><button type=button onclick="{send}">Send</button>')
    steps = act("navigate", url=url), act("file_upload", ref="List", paths=["list.csv"]), act("click", ref="Send")
    await bus.db(run.create, "strict")
    await bus.db(run.say)
    workspace = workspaces.workspace_of(run.id)
    workspace.write("list.csv", b"lamp,4")
    await run.work(*steps)
    first = await run.answer()
    assert len(first.card.requests) == 2

    workspace.write("list.csv", b"lamp,9")
    await run.work(*steps[1:])
    different = await run.answer("deny")
    assert (different.card.differs_from, "It differs from what" in different.card.reason) == (first.pk, True)
    assert not site.writes

    workspace.write("list.csv", b"lamp,4")
    assert (await run.work(*steps[1:], DONE)).state == "completed"
    assert sorted((each.method, b"lamp,4" in each.body) for each in site.writes) == [("POST", True), ("PUT", False)]


async def test_it_covers_the_same_script_and_what_that_sends(run, site, pilot):
    script = "fetch('/effect', {method: 'POST', body: 'lamp'}).then(each => each.status)"
    await bus.db(run.replay, await pilot.learn(f"open {site.page('<p>Stock')}", f'eval "{script}"'))
    await run.work()
    assert (await run.answer()).card.request is None
    assert (await run.work()).state == "completed"
    assert [each.body for each in site.writes] == [b"lamp"]


async def test_a_skill_goes_on_after_its_last_write_and_the_yes_comes_before_its_rule(run, site, pilot):
    def form(name):
        post = f"fetch('/effect/{name}',{{method:'POST',body:{name}.value}})"
        return f'<input id={name} aria-label={name}><button onclick="{post}">Save {name}</button>'

    url = site.page(form("note") + form("item"))
    skill = await pilot.learn(
        f"open {url}", "fill {note} daily", "click {Save note}", "fill {item} lamp", "click {Save item}"
    )
    await bus.db(run.replay, skill, skill.steps[2].writes)
    assert (await run.work()).status == "approval"
    card = await run.answer(scope="session")
    assert (await run.work()).state == "completed"
    assert [each.body for each in site.writes] == [b"daily", b"lamp"]
    assert [each.approval_id for each in await bus.db(changes.writes, run.id)] == [None, card.pk]

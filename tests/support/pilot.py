"""An agentcore session in a real browser, with its log and its operator in memory."""

import asyncio
import json
import re
from dataclasses import replace
from itertools import takewhile

from agentcore.actions.context import Caller
from agentcore.browser.login_state import merged
from agentcore.controls import UserMessage
from agentcore.events import StateChanged
from agentcore.llm.scripted import ScriptedModel
from agentcore.security.gate.allowances.matching import NoRoom
from agentcore.security.gate.cards import Decision
from agentcore.security.gate.permits import Permits, UnboundRule
from agentcore.security.gate.quorum import ALONE
from agentcore.session import Session
from agentcore.skills.compiler import compile_skill
from agentcore.skills.host import Run
from tests.support.waiting import until


def find_ref(snapshot, name):
    """The ref of the control with that name. `Take#2` is the second."""
    name, _, nth = name.partition("#")
    controls = re.findall(r'^(@e\w+) \[\w+\] "([^"]*)"', snapshot, re.MULTILINE)
    found = [ref for ref, has in controls if has == name] or [ref for ref, has in controls if name in has]
    assert len(found) >= int(nth or 1), f"no control {name!r} in:\n{snapshot}"
    return found[int(nth or 1) - 1]


def act(tool, **arguments):
    """One scripted reply. `ref` names a control of the page in the prompt."""

    def reply(prompt_text):
        page = prompt_text.rpartition("# The page now")[2]
        refs = {key: find_ref(page, arguments[key]) for key in ("ref", "to") if key in arguments}
        return json.dumps({"thought": f"Thinking about {tool}.", "actions": [{"tool": tool, **arguments, **refs}]})

    return reply


class MemoryHost:
    """`answer` is the operator's decision on every question: a status, a function of the question, or None to wait."""

    def __init__(self):
        self.events, self.questions, self.pictures, self.prompts = [], [], [], []
        self.spent, self.voided, self.withdrawn = [], [], []
        self.answer = "denied"
        self.known_reads, self.rules, self.unbound_rules = [], [], set()
        self.stored_secrets, self.login = [], {}
        self.script, self.classifier, self.sees = [], None, False
        self.amendments, self.transcripts = {}, {}
        self.queued_runs, self.saved_runs, self.release_rules, self.repairs = [], [], set(), []
        self.lines, self.backing = [], ALONE
        self.decisions = asyncio.Queue()

    async def record(self, event):
        self.events.append(event)

    async def record_charged(self, writes):
        lines = {each.key: each for each in self.lines}
        for index, (_, charge) in enumerate(writes):
            line = lines[charge.on.key]
            if outside := line.lack_of_room(charge.amount):
                raise NoRoom(index, outside)
            lines[line.key] = replace(line, count=line.count + 1, amount=line.amount + charge.amount)
        self.lines = list(lines.values())
        self.events += [event for event, _ in writes]

    async def allowances(self):
        return self.lines

    def running_row(self):
        return None

    async def store_picture(self, picture):
        self.pictures.append(picture)
        return str(len(self.pictures) - 1)

    async def ask(self, question, is_covered=None):
        self.questions.append(question)
        try:
            answer = self.answer(question) if callable(self.answer) else self.answer or await self.decisions.get()
        except asyncio.CancelledError:
            self.withdrawn.append(question)
            raise
        details = {"status": answer} if isinstance(answer, str) else answer
        decision = Decision(approval_id=str(len(self.questions)), by="Operator", **details)
        if decision.scope in ("session", "standing"):
            (self.known_reads if decision.effect == "read" else self.rules).extend(question.permits)
        return decision

    async def spend(self, approval_id):
        self.spent.append(approval_id)

    async def void(self, approval_id, why):
        self.voided.append(approval_id)

    async def permits(self, origins):
        unbound = tuple(UnboundRule("unbound", rule) for rule in self.unbound_rules)
        return Permits(tuple(self.known_reads), tuple(self.rules), unbound)

    async def secrets(self):
        return self.stored_secrets

    async def main_model(self):
        def answer(prompt):
            self.prompts.append(prompt)
            assert self.script, "the model was called once more than its script allows"
            reply = self.script.pop(0)
            return reply(prompt.user) if callable(reply) else reply

        return ScriptedModel(answer, takes_images=self.sees)

    async def security_model(self):
        return self.classifier and ScriptedModel(self.classifier)

    async def amend_step(self, step, fields):
        self.amendments.setdefault(step, {}).update(fields)

    async def store_transcript(self, step, calls):
        self.transcripts[step] = calls

    async def released_skills(self):
        return []

    async def next_run(self, job_id):
        return self.queued_runs.pop(0) if self.queued_runs else None

    async def save_run(self, run):
        self.saved_runs.append(run.model_copy(deep=True))

    async def granted(self, release_id):
        return self.release_rules

    async def backing_of_approval(self, approval_id):
        return self.backing

    async def offer_repair(self, run, repaired, note):
        self.repairs.append(repaired)
        return len(self.repairs) + 1

    async def remember_named(self, endpoints):
        pass

    async def load_login(self):
        return dict(self.login)

    async def save_login(self, changes):
        kept = merged(self.login, changes)
        self.login.clear()
        self.login.update(kept)

    def of_type(self, kind):
        return [event for event in self.events if event.type == kind]


class Pilot:
    def __init__(self, config, terms, pool, workspace, host):
        self.host = host
        self.workspace = workspace
        self.session = Session(config, terms, pool, host, workspace, list(host.events))

    async def run(self, command, seconds=30, learns=False):
        """`{Name}` stands for that control's ref."""
        if not command.startswith(("eval", "network", "wait")) and re.search(r"(?<!\{)\{[^{}]+\}(?!\})", command):
            snapshot = await self("snapshot -i")
            command = re.sub(r"(?<!\{)\{([^{}]+)\}(?!\})", lambda name: find_ref(snapshot, name[1]), command)
        return await self.session.commands.execute(command, Caller("command", admin=True, learns=learns), seconds)

    async def __call__(self, *commands):
        """Runs commands that must succeed, and returns the last one's output."""
        for command in commands:
            result = await self.run(command)
            assert result.exit_code == 0, f"{command}: {result.stderr}"
        return result.stdout

    async def fails(self, command, exit_code=1):
        result = await self.run(command)
        assert result.exit_code == exit_code, f"{command}: {result}"
        return result.stderr

    async def ref(self, name):
        return find_ref(await self("snapshot -i"), name)

    async def learn(self, *commands):
        """The skill that those commands make."""
        events = []
        for command in commands:
            result = await self.run(command, learns=True)
            assert result.exit_code == 0, f"{command}: {result.stderr}"
            since = takewhile(lambda event: event.type != "step", reversed(self.host.events[:-1]))
            events += [*since, self.host.events[-1]]
        return compile_skill(events, "")

    async def replay(self, definition, values=None, progress=None, **options):
        """Returns the run as it was last saved."""
        about = {
            "id": "run",
            "key": "skill",
            "version": 1,
            "release_id": "release",
            "options": {"repair": False} | options,
        }
        values = definition.values_from(values or {})
        self.host.queued_runs.append(Run(definition=definition, values=values, progress=progress or {}, **about))
        await self.session.replay("job")
        await self.finished()
        return self.host.saved_runs[-1]

    async def start(self, message, *script, **options):
        self.host.script += script
        await self.session.say(UserMessage(message), "Operator", **options)

    async def finished(self):
        await until(lambda: not self.session.running, 60)
        return next(event for event in reversed(self.host.events) if isinstance(event, StateChanged))

    async def task(self, message, *script, **options):
        await self.start(message, *script, **options)
        return await self.finished()

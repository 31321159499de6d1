"""A session: one browser context, with its agent, its commands and its live view."""

import asyncio
import base64
import contextlib
import logging
import re
from collections.abc import Awaitable, Callable, Sequence

from agentcore import states
from agentcore.actions.context import ActionContext
from agentcore.agent.answers import Schema
from agentcore.agent.halting import record_halt, wait_while_halted
from agentcore.agent.loop import Agent
from agentcore.aio import Background
from agentcore.browser.chromium.pool import BrowserPool
from agentcore.command_runner import CommandRunner
from agentcore.config import Config
from agentcore.controls import Controls, UserMessage
from agentcore.errors import ModelError, Superseded
from agentcore.events import Event, Message, Notice, Quote, Result, StateChanged, Step
from agentcore.executor import Executor
from agentcore.live.live_view import LiveView
from agentcore.security.event_log import EventLog
from agentcore.security.gate.actions import Gate
from agentcore.security.gate.approver import Approver
from agentcore.security.gate.enforcer import Enforcer
from agentcore.security.gate.lasting import LastingCards, LastingHost
from agentcore.security.gate.state import GateState, SessionPolicy
from agentcore.security.guarded_browser import GuardedBrowser
from agentcore.security.network.sites import mentioned_endpoints
from agentcore.skills.host import Run, SkillHost
from agentcore.skills.replayer import Replayer
from agentcore.skills.teaching import DemonstrationRecorder
from agentcore.skills.write_tracker import WriteTracker
from agentcore.states import State
from agentcore.workspace import Workspace

logger = logging.getLogger(__name__)
_ASKS_FOR_HANDS = re.compile(r"take (over|the controls?)|(sign|log).?in|captcha|by hand|yourself|hand\w* back", re.I)
Work = Callable[[], Awaitable[Result | StateChanged]]


class Session:
    """Wires the parts together, and runs one task at a time. `past` is the log so far, after a restart."""

    def __init__(
        self,
        config: Config,
        policy: SessionPolicy,
        pool: BrowserPool,
        host: SkillHost,
        workspace: Workspace,
        past: list[Event],
    ) -> None:
        self.controls = Controls()
        self.gate_state = state = GateState(config, policy, host)
        self.vault, self.boundaries = state.vault, state.boundaries
        self.log = log = EventLog(host, state.vault)
        approver, tracker = Approver(host, state, log, self.controls), WriteTracker(host)
        log.listeners.append(tracker.on_event)
        approver.on_spend.append(tracker.note_write)  # what a person had to approve may change something by itself
        enforcer = Enforcer(state, log, self.controls, approver)
        self.browser = GuardedBrowser(pool, state, log, enforcer, self.controls.clock, workspace, host)
        state.vault.in_plain_sight = self._in_plain_sight
        context = ActionContext(config, state, log, self.controls, self.browser, Gate(state, log, approver), workspace)
        context.recent_steps.extend(event for event in past if isinstance(event, Step))
        self._executor = Executor(context, host, max((getattr(event, "step", 0) for event in past), default=0))
        self._agent = Agent(self._executor, host, past)
        self.live_view = LiveView(self._executor, self._agent.history.add)
        self.live_view.on_navigate.append(lambda _: state.sign_ins.end())  # as when the agent opens an address
        self.teaching = DemonstrationRecorder(self._executor, self.live_view)
        self.commands = CommandRunner(self._executor, self.teaching)
        self._replayer = Replayer(self._executor, host, tracker, self._wait_until_free)
        self._host = host
        self._approver = approver
        latest = next((each for each in reversed(past) if isinstance(each, StateChanged)), StateChanged(state="idle"))
        self._state: State = latest.state
        self._question = latest.reason  # while the state is `waiting`
        self.is_set_aside = latest.code == "set_aside"  # its run waits for a card, and has lost its browser
        self._background = Background(Superseded)
        self._run: asyncio.Task[None] | None = None
        self._run_is_ending = False

    @property
    def running(self) -> bool:
        return self._run is not None and not self._run.done()

    def _in_plain_sight(self) -> tuple[str, str]:
        tabs = self.browser.tabs.all if self.browser.tabs else []
        places = [tab.url.partition("?")[0].partition("#")[0] for tab in tabs]
        titles = [title for tab in tabs for title in (tab.title, tab.caption.text)]
        return " ".join([self.controls.operator or "", *places]), " ".join(titles)

    def let_cards_last(self, host: LastingHost) -> None:
        """From now on, a run's cards outlast the browser."""
        workspace = self._executor.context.workspace
        self._approver.lasting = LastingCards(host, self.gate_state.activity, workspace, lambda: self.running)

    async def take_answers(self, answers: list[StateChanged], held_links: list[str]) -> None:
        """Record the answers that a run was set aside for. Opening one of `held_links` would make the change."""
        self.gate_state.activity.risky_links |= dict.fromkeys(
            held_links, "An earlier request to this address was held."
        )
        for answer in answers:
            await self._enter(answer)

    async def say(
        self,
        given: UserMessage,
        author: str,
        schema: Schema | None = None,
        quote: Quote | None = None,
        *,
        wakes: bool = True,
    ) -> None:
        """Start a task, or add to the one under way. It approves nothing, and resumes a paused run if it `wakes`."""
        pictures = [base64.b64decode(image.partition(",")[2]) for image in given.images]
        stored = [await self._host.store_picture(picture) for picture in pictures]
        await self.gate_state.reload_secrets()
        await self.browser.name(mentioned_endpoints(given.text))
        await self._let_run_end()
        is_new = self._state not in states.UNFINISHED
        message = Message(
            text=given.text,
            author=author,
            starts_task=is_new,
            pictures=stored,
            files=given.files,
            output_schema=schema,
            quote=quote,
        )
        self._agent.history.add(message)
        self.controls.unread.append(given)
        stays_paused = not wakes and (self.controls.paused if self.running else self._state == "paused")
        if not stays_paused:
            self.controls.resume()
        await self.log.record(message)
        if not stays_paused:
            await self._go_on()

    async def replay(self, job_id: str, ended: Sequence[Run] = ()) -> None:
        """Start on the job's queued runs of a skill. `ended` are those that it had before it was set aside."""

        async def work() -> Result | StateChanged:
            ending = await self._replayer.run_job(job_id, ended)
            if not self.controls.unread:
                return ending
            # A message came meanwhile, which is for the agent.
            account = ending.output if isinstance(ending, Result) else ending.reason
            await self._host.abandon_job(job_id, account)
            await self.log.record(Notice(kind="info", text=account))
            self.log.notes.append(f"A skill was replayed. {account}")
            return await self._agent.run()

        await self._let_run_end()
        if self.running:
            await self._host.abandon_job(job_id, "The session was busy with something else.")
        else:
            self.controls.resume()
            await self._start(work)

    async def pause(self, by: str) -> None:
        await self._let_run_end()
        if self.running and not self.controls.paused:
            self.controls.pause(f"Paused by {by}.")
            await record_halt(self.controls, self.log)

    async def resume(self) -> None:
        await self._let_run_end()
        self.controls.resume()
        if operator := self.controls.operator:
            text = f"{operator} has the controls, so the run goes on only when they are handed back."
            await self.log.record(Notice(kind="info", text=text))
        if self._state in (*states.UNFINISHED, "failed"):
            await self._go_on()

    async def take_as_answer(self, *, worked: bool) -> None:
        """Go on after a hand-back, if the question asked for the controls or the person `worked` with them."""
        await self._let_run_end()
        if self._state == "waiting" and (worked or _ASKS_FOR_HANDS.search(self._question)):
            await self._start()

    async def stop(self, by: str) -> None:
        await self._halt()
        if self._state in states.UNFINISHED:
            await self._enter(StateChanged(state="stopped", reason=f"Stopped by {by}."))

    async def fail(self, reason: str) -> None:
        await self._halt()
        await self._enter(StateChanged(state="failed", reason=reason))

    async def close_browser(self, by: str) -> None:
        await self._halt()
        await self.browser.close()
        if self._state not in states.OVER:
            await self._enter(StateChanged(state="closed", reason=f"Closed by {by}."))

    async def close(self) -> None:
        """Close the session. Nothing that is held is sent, and the browser closes even if this is cancelled."""
        async with contextlib.AsyncExitStack() as parts:
            for part in (self.log.background, self.browser, self._background, self.teaching, self.live_view):
                parts.push_async_callback(part.close)
            await self._halt()

    async def _wait_until_free(self) -> None:
        """Wait until a skill may go on. One that an MCP client runs does not change the session's state."""
        with self.controls.clock.waiting():
            await (wait_while_halted(self.controls, self.log) if self.running else self.controls.until_handed_back())

    async def _go_on(self) -> None:
        await self._let_run_end()
        await (record_halt(self.controls, self.log) if self.running else self._start())

    async def _start(self, work: Work | None = None) -> None:
        await self._let_run_end()
        if not self.running:
            await self._enter(StateChanged(state="running"))
            self._run = self._background.spawn(self._run_to_end(work or self._agent.run))

    async def _run_to_end(self, work: Work) -> None:
        ending: Result | StateChanged
        try:
            ending = await work()
        except ModelError as error:
            ending = StateChanged(state="failed", reason=str(error))
        except Superseded:
            raise
        except Exception:
            logger.exception("A run failed unexpectedly")
            ending = StateChanged(state="failed", reason="The run failed inside Pilothouse. See the server's log.")
        self._run_is_ending = True
        try:
            if isinstance(ending, Result):
                self._agent.history.add(ending)
                await self.log.record(ending)
            await self._enter(StateChanged(state="completed") if isinstance(ending, Result) else ending)
        finally:
            self._run_is_ending = False

    async def _let_run_end(self) -> None:
        if self._run and self._run_is_ending:
            await asyncio.wait([self._run])

    async def _enter(self, change: StateChanged) -> None:
        self._state, self._question, self.controls.recorded_reason = change.state, change.reason, ""
        self.is_set_aside = False
        self._agent.history.add(change)
        await self.log.record(change)

    async def _halt(self) -> None:
        await self._let_run_end()
        if run := self._run:
            run.cancel()
            await asyncio.wait([run])
        await self.browser.enforcer.withdraw()
        self.controls.resume()

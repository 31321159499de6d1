"""Runs one session on a worker, from acquiring its lease to releasing it."""

import asyncio
import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from playwright.async_api import Page

from agentcore.aio import Background
from agentcore.browser.chromium.pool import BrowserPool
from agentcore.browser.tabs import Tabs
from agentcore.errors import Superseded
from agentcore.events import Notice
from agentcore.session import Session
from dashboard import bus, models
from dashboard.config import load_config
from dashboard.demo.shop import Shop
from dashboard.services.queue import leases, without_worker
from dashboard.services.records import workspaces
from dashboard.services.vault import profiles
from dashboard.worker.database_host import LOST
from dashboard.worker.instructions import Instructions
from dashboard.worker.lasting_host import SET_ASIDE, LastingHost
from dashboard.worker.model_clients import ModelClients
from dashboard.worker.routing import RoutingKeeper
from dashboard.worker.session_policy import policy_for
from dashboard.worker.viewers import Viewers
from dashboard.worker.workspace_copy import WorkspaceCopy

_GOES_ELSEWHERE = re.compile(r"\s*(open|goto|navigate|close)\b")


@dataclass(frozen=True)
class Shared:
    """What a worker's runners share. `copies_folder` is set only in a cluster."""

    pool: BrowserPool
    models: ModelClients
    shop: Shop
    copies_folder: Path | None


@dataclass(frozen=True)
class Ending:
    """Why a runner ends. A `cause` means an interruption. Otherwise the session was idle, and `notice` is logged."""

    cause: str = ""
    notice: str = ""


class SessionRunner:
    def __init__(self, lease: leases.Lease, shared: Shared) -> None:
        config, row = load_config(), lease.row
        self.row = row
        self.placement_id = lease.placement_id
        self.ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._workspace_copy = WorkspaceCopy(row.pk, shared.copies_folder) if shared.copies_folder else None
        self._host = LastingHost(row, shared.models, self._save_effects, self.interrupt)
        workspace = self._workspace_copy.workspace if self._workspace_copy else workspaces.workspace_of(row.pk)
        self.session = Session(config, policy_for(row, config), shared.pool, self._host, workspace, lease.past)
        if row.schedule_id or self.session.is_set_aside:  # its schedule may have been deleted meanwhile
            self.session.let_cards_last(self._host)
        self.session.browser.return_to = lease.address
        self._routing = RoutingKeeper(row.pk, self.session.browser, lease.routing)
        self.viewers = Viewers(row.pk, self.session)
        self._instructions = Instructions(row, self.session, self.viewers, shared.shop)
        self._woken = asyncio.Event()
        self._reading = False
        self._secrets_changed = False
        self._models = shared.models
        self._awaiting_files: list[bus.Message] | None = None
        self._last_used = monotonic()
        self.background = Background(Superseded)
        self.background.spawn(self._read_instructions())
        self.background.spawn(self._watch_for_crashes())
        self.wake()

    @property
    def idle(self) -> bool:
        """Whether nothing is in progress. A paused run is idle: a new owner can resume it from the log."""
        working = self.session.running and not (self.session.controls.is_parked and self.session.controls.paused)
        busy = working or self._reading or self._instructions.under_way or self._woken.is_set() or self._host.asking
        return not (busy or self.session.live_view.takeover)

    @property
    def may_set_aside(self) -> bool:
        """Whether its run only waits for a card that can do without the browser."""
        return self._host.may_set_aside and not self.session.live_view.takeover

    @property
    def state(self) -> str:
        return self._host.state

    @property
    def unused_seconds(self) -> float:
        return monotonic() - max(self._last_used, self._host.last_event)

    @property
    def address(self) -> str:
        browser = self.session.browser
        tab = getattr(browser.http.tabs, "current", None)  # it outlasts a crash
        return browser.return_to or (tab.url if tab else "")

    def wake(self) -> None:
        self._last_used = monotonic()
        self._woken.set()

    def offer_commands(self, payload: dict[str, Any]) -> bool:
        """Start a batch that has no row in the queue, unless something must come first. Returns whether it did."""
        if self.ending.done() or self._woken.is_set() or self._reading or self.session.browser.return_to:
            return False
        self._last_used = monotonic()
        self.background.spawn(bus.db(leases.count_batches, self.row.pk, 1))
        self._instructions.batches.start(payload)
        return True

    def reload_secrets(self) -> None:
        """Reload the secrets before the next instruction, which may need them."""
        self._secrets_changed = True
        self._woken.set()

    def view(self, message: bus.Message) -> None:
        if self._awaiting_files is not None:
            self._awaiting_files.append(message)
        elif self._workspace_copy and message.get("needs_files"):
            self._awaiting_files = [message]
            self.background.spawn(self._view_with_files(self._workspace_copy))
        else:
            self.viewers.receive(message)

    def housekeep(self) -> None:
        self.viewers.drop_absent()
        if self.idle and self.state == "running" and self.unused_seconds > bus.POLL_SECONDS:
            self.interrupt("The run ended without saying how.")  # or its caller would wait for ever
        if self._workspace_copy and not self._workspace_copy.busy:  # a download can finish at any time
            self.background.spawn(self._push_files())

    def interrupt(self, cause: str) -> None:
        self._end(Ending(cause=cause))

    def give_back(self, why: str) -> None:
        if self.may_set_aside:
            self.interrupt(SET_ASIDE)
            return
        text = f"This idle session's browser was closed {why}. It comes back with its login state and its address."
        self._end(Ending(notice=text if self.session.browser.tabs else ""))

    def _end(self, ending: Ending) -> None:
        if not self.ending.done():
            self._host.note_ending()
            self.ending.set_result(ending)

    async def close(self, notice: str) -> None:
        """Close every part, even if one raises. Held requests are not sent."""
        async with contextlib.AsyncExitStack() as parts:
            if self._workspace_copy:
                parts.push_async_callback(self._workspace_copy.remove)
                parts.push_async_callback(self._push_files)
            for part in (self.session, self.viewers, self._instructions, self.background):
                parts.push_async_callback(part.close)
        if notice:
            await self.session.log.record(Notice(kind="info", text=notice))

    async def _save_effects(self) -> None:
        """Save routing and files before a step is recorded, so that a file it names can be downloaded at once."""
        await self._routing.save_if_changed()
        await self._push_files()

    async def _push_files(self) -> None:
        if self._workspace_copy and self.row.profile_id:  # else the sandbox was deleted
            with self._host.ending_on_outage():
                await self._workspace_copy.push()

    async def _view_with_files(self, copy: WorkspaceCopy) -> None:
        with self._host.ending_on_outage():
            while self._awaiting_files:
                arrived = len(self._awaiting_files)
                problems = await copy.pull()
                self.session.log.notes += problems
                for message in self._awaiting_files[:arrived]:
                    self.viewers.receive(message)
                del self._awaiting_files[:arrived]
        self._awaiting_files = None

    async def _read_instructions(self) -> None:
        try:
            with self._host.ending_on_outage():
                while True:
                    await self._woken.wait()
                    self._woken.clear()
                    self._reading = True
                    await self._take_instructions()
                    self._reading = False
        except Superseded:
            raise
        except Exception:
            await bus.db(leases.fail_to_open, self.placement_id)
            raise
        finally:
            self.interrupt(LOST)

    async def _take_instructions(self) -> None:
        instructions = await bus.db(leases.take_instructions, self.row.pk, self.row.epoch)
        await self._catch_up(instructions)
        for instruction in instructions:
            if self.session.browser.return_to and _needs_no_page(instruction):
                self.session.browser.return_to = ""
            await self._instructions.take(instruction)
        if self.row.state == "queued":
            self.row.state = ""
            await bus.db(without_worker.leave_queue, self.row.pk, self.row.epoch)
        if instructions and instructions[-1].kind in ("close", "erase") and not self._woken.is_set():
            self._end(Ending())

    async def _catch_up(self, instructions: list[models.Instruction]) -> None:
        """Refresh secrets, files and models. In a cluster, an instruction can overtake the messages about them."""
        copy = self._workspace_copy if instructions else None
        if copy or self._secrets_changed:
            self._secrets_changed = False
            await self.session.gate_state.reload_secrets()
        if copy:
            problems = await copy.pull()
            self.session.log.notes += problems
            if any(each.kind in without_worker.STARTING for each in instructions):
                await self._models.refresh()

    async def _watch_for_crashes(self) -> None:
        """Handle crashes. With nothing in flight, the next action just gets a new browser at the same address."""
        browser = self.session.browser
        while True:
            await browser.opened.until(lambda: browser.tabs)
            if not (tabs := browser.tabs):
                continue
            await self._watch_tabs(tabs)
            if browser.http.tabs is tabs:  # else it was closed on purpose
                browser.return_to = self.address
                self._after_crash("The browser crashed.")

    async def _watch_tabs(self, tabs: Tabs) -> None:
        def watch(page: Page) -> None:
            page.on("crash", lambda _: self._after_crash("The tab crashed."))

        tabs.context.on("page", watch)
        for page in tabs.context.pages:
            watch(page)
        await tabs.network.changes.until(lambda: tabs.closed)

    def _after_crash(self, cause: str) -> None:
        if self._host.asking or self._host.unanswered:
            self.interrupt(cause)


def _needs_no_page(instruction: models.Instruction) -> bool:
    if instruction.kind != "commands":
        return instruction.kind in ("close", "erase", profiles.CLEARING)
    first = next(iter(instruction.payload["batch"]["commands"]), "")
    return bool(_GOES_ELSEWHERE.match(first if isinstance(first, str) else first.get("tool", "")))

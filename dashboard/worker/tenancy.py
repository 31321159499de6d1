"""One worker's ownership of one session, from its claim until it gives the browser back."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from agentcore.actions.stage import Caller
from agentcore.browser.pool import BrowserPool
from agentcore.commands.results import CommandResult
from agentcore.controls import Said
from agentcore.errors import Superseded
from agentcore.events import Event, Notice, StateChanged
from agentcore.security.sites import endpoint_of
from agentcore.session import Session
from agentcore.tasks import Background
from dashboard import bus, models
from dashboard.config import load_config
from dashboard.demo.script import demo_task
from dashboard.demo.shop import Shop
from dashboard.services import commands, files, ownership
from dashboard.worker.audience import Audience
from dashboard.worker.host import DatabaseHost
from dashboard.worker.models import Models
from dashboard.worker.terms import terms_for

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shared:
    """What the tenancies of one worker have in common."""

    pool: BrowserPool
    models: Models
    shop: Shop
    ended: Callable[["Tenancy"], None]


class Tenancy:
    def __init__(self, row: models.Session, past: list[Event], shared: Shared) -> None:
        config = load_config()
        self.row = row
        self.last_used = monotonic()
        self._shared = shared
        host = DatabaseHost(row, shared.models, lambda: shared.ended(self))
        self.session = Session(config, terms_for(row, config), shared.pool, host, files.workspace_of(row.pk), past)
        self.audience = Audience(row.pk, self.session)
        self._woken = asyncio.Event()
        self._one_batch_at_a_time = asyncio.Lock()
        self._batches = Background(Superseded)
        self._busy = 0
        self._background = Background(Superseded)
        self._background.spawn(self._read_instructions())

    @property
    def idle(self) -> bool:
        return not (self.session.running or self._busy or self._woken.is_set() or self.session.takeover)

    def wake(self) -> None:
        self.last_used = monotonic()
        self._woken.set()

    def sync_login(self) -> None:
        self._background.spawn(self.session.browser.sync_login())

    async def close(self) -> None:
        await self._background.close()
        await self._batches.close()
        await self.audience.close()
        await self.session.close()

    async def _read_instructions(self) -> None:
        try:
            while True:
                await self._woken.wait()
                self._woken.clear()
                self._busy += 1
                for instruction in await bus.db(ownership.take_instructions, self.row.pk, self.row.epoch):
                    if instruction.kind == "commands":
                        self._batches.spawn(self._run_batch(instruction.payload))
                    else:
                        await self._obey_once(instruction)
                self._busy -= 1
        finally:
            self._shared.ended(self)

    async def _obey_once(self, instruction: models.Instruction) -> None:
        try:
            await self._obey(instruction.kind, instruction.by, instruction.payload)
        except Superseded:
            raise
        except Exception:
            logger.exception("A %s instruction failed", instruction.kind)
            reason = f"Pilothouse could not carry out the {instruction.kind}. The server's log has the details."
            await self.session.watch.record(StateChanged(state="failed", reason=reason))
        await bus.db(ownership.finish, instruction)

    async def _obey(self, kind: str, by: str, payload: dict[str, Any]) -> None:
        session = self.session
        match kind:
            case "message":
                await session.say(
                    Said(payload["message"], payload["images"], payload["files"]), by, payload["output_schema"]
                )
            case "demo":
                await session.say(Said(demo_task(self._shared.shop.open())), by)
            case "pause":
                await session.pause(by)
            case "resume":
                await session.resume()
            case "stop":
                await session.stop(by)
                await self._batches.close()
            case "allow":
                await self._allow(payload["server"], by, certificate=payload["kind"] == "certificate")
            case "close" | "erase":
                await self._batches.close()
                await session.close_browser(by)
                if kind == "erase":
                    await bus.db(ownership.erase, self.row.pk)
                    self.row.profile_id = None

    async def _allow(self, server: str, by: str, *, certificate: bool) -> None:
        endpoints, watch = set(filter(None, [endpoint_of(f"http://{server}")])), self.session.watch
        if certificate:
            await bus.db(ownership.add_servers, self.row.pk, "trusted_certificates", endpoints)
            watch.terms.boundaries.trusted_certificates |= endpoints
        else:
            await self.session.browser.name(endpoints)
        text = f"{by} allowed {'the certificate of ' if certificate else ''}{server} for this session."
        watch.notes.append(text)
        await watch.record(Notice(kind="info", text=text))

    async def _run_batch(self, payload: dict[str, Any]) -> None:
        batch, caller = commands.Batch(**payload["batch"]), Caller("command", admin=payload["admin"])
        started = monotonic()
        results: list[CommandResult] = []

        def unfinished(why: str, exit_code: int) -> None:
            if len(results) < len(batch.commands):
                results.append(
                    CommandResult(self.session.watch.safe(str(batch.commands[len(results)])), "", why, exit_code)
                )

        self._busy += 1
        try:
            async with asyncio.timeout(batch.timeout):
                await self._one_batch_at_a_time.acquire()
            try:
                for line in batch.commands:
                    left = round(max(0.0, started + batch.timeout - monotonic()), 1)
                    if isinstance(line, commands.ToolCall):
                        result = await self.session.call_tool(line.tool, line.arguments, left)
                    else:
                        result = await self.session.execute(line, caller, left)
                    results.append(result)
                    if result.exit_code == -1 or (result.exit_code and batch.stop_on_error):
                        break
            finally:
                self._one_batch_at_a_time.release()
        except TimeoutError:
            unfinished("Timed out behind an earlier command of this session.", -1)
        except BaseException:
            unfinished("Stopped before it finished.", 1)
            raise
        finally:
            self._busy -= 1
            milliseconds = round((monotonic() - started) * 1000)
            await asyncio.shield(bus.db(commands.finish, self.row.pk, payload["id"], batch, results, milliseconds))

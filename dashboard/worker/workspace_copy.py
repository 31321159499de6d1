"""A cluster worker's copy of a session's workspace, since the browser reads and writes real files."""

import asyncio
import contextlib
import shutil
from pathlib import Path

from agentcore.errors import ActionError
from agentcore.workspace import Workspace
from dashboard import bus
from dashboard.lib import outages
from dashboard.lib.spools import Spool, chunks
from dashboard.models.fields import new_id
from dashboard.services.records import workspaces

Stamp = tuple[int, int]


def _stamp(file: Path) -> Stamp:
    status = file.stat()
    return status.st_mtime_ns, status.st_size


class WorkspaceCopy:
    def __init__(self, session_id: str, scratch: Path) -> None:
        # A folder for each runner: the session's previous one may still be deleting its own.
        self.workspace = Workspace(scratch / new_id())
        self._session_id = session_id
        self._stored_as: dict[str, str] = {}
        self._stamps: dict[str, Stamp] = {}
        self._lock = asyncio.Lock()

    @property
    def busy(self) -> bool:
        return self._lock.locked()

    async def pull(self) -> list[str]:
        """Fetches what was uploaded since the last time. Returns what went wrong."""
        problems = []
        async with self._lock:
            for path, stored_as in (await bus.db(workspaces.manifest, self._session_id)).items():
                try:
                    if self._stored_as.get(path) != stored_as:
                        await asyncio.to_thread(self._fetch, path, stored_as)
                except (OSError, ActionError) as error:
                    problems.append(f"The worker could not fetch {path}. {outages.explain(error) or error}")
        return problems

    async def push(self) -> None:
        """Stores what the browser has written since the last time."""
        if self.workspace.folder.exists():
            async with self._lock:
                await asyncio.to_thread(self._store_changes)

    async def remove(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self.workspace.folder, ignore_errors=True)

    def _fetch(self, path: str, stored_as: str) -> None:
        with workspaces.fetch(stored_as) as content:
            file = self.workspace.writable(path)
            try:
                self.workspace.write(path, content)
            except Exception:
                file.unlink(missing_ok=True)  # or the partial file would be stored over the whole one
                self._stamps.pop(path, None)
                raise
        self._stored_as[path], self._stamps[path] = stored_as, _stamp(file)

    def _store_changes(self) -> None:
        present = {self.workspace.spell(file): file for file in self.workspace.folder.rglob("*") if file.is_file()}
        for path, file in present.items():
            with contextlib.suppress(FileNotFoundError):
                if (stamp := _stamp(file)) != self._stamps.get(path):
                    with file.open("rb") as content:  # a copy, since the browser may still be writing
                        self._stored_as[path] = workspaces.store(self._session_id, path, Spool(chunks(content)))
                    self._stamps[path] = stamp
        for path in self._stamps.keys() - present.keys():  # a download that has failed
            del self._stamps[path]
            workspaces.discard(self._session_id, self._stored_as.pop(path))

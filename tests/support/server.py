"""`pilothouse serve` in a process of its own, used from outside."""

import asyncio
import contextlib
import json
import os
import re
import secrets
import signal
import socket
import sqlite3
import subprocess
import sys

import httpx2
from websockets.asyncio.client import connect

from tests.support.browsers import light_browser
from tests.support.database import copy_database, copy_vault_key
from tests.support.forking import Forked
from tests.support.waiting import until

TOKEN = "test-token"
PILOTHOUSE = [sys.executable, "-m", "dashboard"]


def free_port():
    """From below the range that the system hands out, where another socket could take it before it is used."""
    while True:
        with (
            contextlib.suppress(OSError),
            socket.create_server(("127.0.0.1", 20_000 + secrets.randbelow(12_000))) as probe,
        ):
            return probe.getsockname()[1]


class Process:
    """`pilothouse` with those arguments, on a data folder of its own."""

    forks = False  # the tests turn it on. Benchmarks measure a process that started as a user's does

    def __init__(self, folder, arguments, model=None, command=PILOTHOUSE, **env):
        self.folder = folder
        self.arguments = arguments
        self.command = command
        self.process = None
        self.log = folder.parent / f"{folder.name}-{secrets.token_hex(3)}.log"
        usual = {"DATA_DIR": folder, "API_TOKEN": TOKEN, "BROWSER_PATH": light_browser()}
        self.env = os.environ | {f"BROWSER_AGENT_{name}": str(value) for name, value in usual.items()} | env
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling the source would be a seventh of every start
        if model:
            self.env |= {"OPENAI_BASE_URL": model.url, "BROWSER_AGENT_SECURITY_MODEL": ""}

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    async def start(self):
        self.process = self._spawn()
        await until(lambda: "Pilothouse is" in self.log.read_text() or not self.running, 120)
        assert self.running, self.log.read_text()

    def _spawn(self):
        if self.command is PILOTHOUSE and "DATABASE_URL" not in self.env and not self.folder.exists():
            self.folder.mkdir(mode=0o700)  # migrating would be a third of the start
            copy_database(self.folder / "pilothouse.sqlite3")
            copy_vault_key(self.folder)
        if self.forks and self.command is PILOTHOUSE:
            return Forked(self.arguments, self.env, self.folder.parent, self.log)
        with self.log.open("w") as log:
            options = {"stdout": log, "stderr": log, "cwd": self.folder.parent, "start_new_session": True}
            return subprocess.Popen([*self.command, *self.arguments], env=self.env, **options)

    async def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            await until(lambda: not self.running, 40)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if how != signal.SIGKILL:  # after a kill, the test wants to see what the orphans do
                    os.killpg(self.process.pid, signal.SIGKILL)


class Server(Process):
    def __init__(self, folder, model=None, command=PILOTHOUSE, port=None, **env):
        self.port = port or free_port()
        super().__init__(folder, ["serve", "--port", str(self.port), "--no-open"], model, command, **env)
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.AsyncClient(
            base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=90, trust_env=False
        )
        self._admin_cookies = httpx2.Cookies()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *error):
        await self.stop()
        await self.http.aclose()
        assert error[0] or "Traceback" not in self.log.read_text(), self.log.read_text()

    async def cli(self, *arguments, typed="", **env):
        options = {"capture_output": True, "text": True, "env": self.env | env, "cwd": self.folder.parent}
        return await asyncio.to_thread(subprocess.run, [*self.command, *arguments], input=typed, **options)

    @property
    def printed_link(self):
        """The sign-in link that a server with no users prints at its start, or None."""
        found = re.search(r"http://\S+/sign-in/\S+", self.log.read_text())
        return found[0] if found else None

    async def admin_cookies(self):
        """Signs the admin in, once. The printed link is tried first, since `login-link` costs a process."""
        if not self._admin_cookies:
            async with httpx2.AsyncClient(timeout=90, trust_env=False) as client:
                if not (self.printed_link and (await client.get(self.printed_link)).is_redirect):
                    signed_in = await client.get((await self.cli("login-link")).stdout.strip())
                    assert signed_in.is_redirect, signed_in.text
                self._admin_cookies = client.cookies
        return self._admin_cookies

    async def close_sessions(self):
        """Closes every session that has a worker or waits for one. Not for a server of a cluster."""
        with contextlib.closing(sqlite3.connect(self.folder / "pilothouse.sqlite3")) as database:
            placed = database.execute("SELECT session_id FROM dashboard_placement ORDER BY id DESC").fetchall()
        for (session_id,) in placed:
            closed = await self.http.delete(f"/v1/chat/{session_id}")
            assert closed.status_code in (200, 404), closed.text  # it may have been deleted meanwhile

    async def call(self, method, path, expect=200, /, **body):
        response = await self.http.request(method, path, json=None if method in ("GET", "DELETE") else body)
        assert response.status_code == expect, response.text
        return response.json()

    async def chat(self, expect, **body):
        reply = (await self.http.post("/v1/chat", json=body)).json()
        assert reply.get("status") == expect, str(reply)[:500]
        return reply

    async def sandbox(self, **options):
        return Sandbox(self, (await self.call("POST", "/v1/sandboxes", 201, **options))["id"])

    async def trace(self, session_id):
        return await self.call("GET", f"/v1/sessions/{session_id}/trace")

    async def reaches(self, session_id, state):
        """Waits for that state, and returns the trace."""

        async def there():
            return (trace := await self.trace(session_id))["state"] == state and trace

        return await until(there, 60)

    async def tell(self, session_id, kind):
        """Pause, resume or stop, as the session page's buttons do."""
        async with self.socket(f"/ws/agent?session_id={session_id}&after=999999") as socket:
            await socket.send(json.dumps({"type": kind}))
            await socket.send("{}")
            while json.loads(await socket.recv())["type"] != "error":  # the answer to the second
                pass

    async def pending(self, session_id):
        """Waits for an approval."""

        async def listed():
            return (await self.call("GET", f"/v1/approvals?status=pending&session_id={session_id}"))["items"]

        return (await until(listed, 40))[0]

    async def decide(self, approval_id, decision, expect=200, **more):
        return await self.call("POST", f"/v1/approvals/{approval_id}", expect, decision=decision, **more)

    def socket(self, path, headers=None, **options):
        headers = {"Authorization": f"Bearer {TOKEN}"} if headers is None else headers
        return connect(
            f"ws://127.0.0.1:{self.port}{path}", additional_headers=headers, max_size=None, proxy=None, **options
        )


class Sandbox:
    def __init__(self, server, session_id):
        self.server = server
        self.id = session_id
        self.path = f"/v1/sandboxes/{session_id}"

    async def run(self, command, **options):
        return await self.server.call("POST", f"{self.path}/browser/exec", cmd=command, **options)

    async def __call__(self, *commands):
        for command in commands:
            result = await self.run(command)
            assert result["exit_code"] == 0, result
        return result["stdout"]

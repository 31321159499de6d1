"""A real cluster on loopback: PostgreSQL, Redis, servers and workers. No two processes share a folder."""

import asyncio
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.server import Process, Server, free_port
from tests.support.waiting import until


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    found = debian[-1] if debian else shutil.which(name)
    assert found, f"These tests need {name}. Install PostgreSQL and Redis, as scripts/test does where it can."
    return found


class _Daemon:
    process = None
    goodbye = signal.SIGTERM

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    async def start(self):
        self.process = await asyncio.to_thread(self._spawn)
        await until(lambda: not self.running or self._answers(), 60)
        assert self.running, f"{type(self).__name__} did not start"

    async def stop(self, how=None):
        self.process.send_signal(how or self.goodbye)
        await until(lambda: not self.running, 60)


class Postgres(_Daemon):
    goodbye = signal.SIGINT  # its fast shutdown

    def __init__(self, durable):
        self.port = free_port()
        self.url = f"postgresql://pilothouse@127.0.0.1:{self.port}/postgres"
        self.folder = Path(tempfile.mkdtemp(prefix="pilothouse-postgres-"))  # pytest's own are closed to other users
        self._settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"fsync={durable}"]
        self._options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            shutil.chown(self.folder, "postgres")
            self._options["user"] = "postgres"

    def _spawn(self):
        if not any(self.folder.iterdir()):
            flags = ["--username=pilothouse", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
            subprocess.run([_program("initdb"), *flags, self.folder], check=True, **self._options)
        flags = [f"--{setting}" for setting in (*self._settings, f"port={self.port}")]
        return subprocess.Popen([_program("postgres"), "-D", self.folder, *flags], **self._options)

    def _answers(self):
        try:
            return self.query("SELECT 1")
        except psycopg.OperationalError:
            return False

    def query(self, text, *values):
        with psycopg.connect(self.url) as connection:
            cursor = connection.execute(text, values or None)
            return cursor.fetchall() if cursor.description else None


class Redis(_Daemon):
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._folder = folder

    def _spawn(self):
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        return subprocess.Popen([_program("redis-server"), *flags], cwd=self._folder, stdout=subprocess.DEVNULL)

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Worker(Process):
    @property
    def name(self):
        return re.search(r"working as (\S+),", self.log.read_text())[1]


class Cluster:
    def __init__(self, folder, model=None, *, durable=False, workers=2, **env):
        self.postgres, self.redis = Postgres(durable), Redis(folder)
        env |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        self.servers = [Server(folder / f"server-{number}", model, **env) for number in (1, 2)]
        self.workers = [
            Worker(folder / f"worker-{number}", ["worker"], model, **env) for number in range(1, workers + 1)
        ]
        self.processes = [*self.servers, *self.workers]

    async def __aenter__(self):
        try:
            await self.mend()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *error):
        for parts in (self.processes, (self.postgres, self.redis)):
            await asyncio.gather(*(each.stop() for each in parts if each.running), return_exceptions=True)
        for server in self.servers:
            await server.http.aclose()
        shutil.rmtree(self.postgres.folder)

    async def mend(self):
        """Starts what is not running. The first time, four processes race to migrate an empty database."""
        for parts in ((self.postgres, self.redis), self.processes):
            await asyncio.gather(*(each.start() for each in parts if not each.running))

    def worker_of(self, session_id):
        found = self.postgres.query("SELECT worker FROM dashboard_placement WHERE session_id = %s", session_id)
        return next((each for each in self.workers if each.running and found == [(each.name,)]), None)

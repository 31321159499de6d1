"""Real applications on loopback, each in a process of its own. `admin` signs in to both with PASSWORD."""

import contextlib
import os
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PASSWORD = "harbour-lights-7"


@dataclass(frozen=True)
class App:
    url: str
    database: Path

    def rows(self, query):
        with contextlib.closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(query).fetchall()


@contextlib.contextmanager
def _serving(script, place):
    log = place.with_suffix(".log")
    command = [sys.executable, "-P", Path(__file__).with_name(script), place]
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=environment) as process,
    ):
        try:
            port = process.stdout.readline()
            assert port, log.read_text()
            yield f"http://127.0.0.1:{int(port)}"
        finally:
            process.kill()


@contextlib.contextmanager
def django_admin(folder):
    with _serving("django_admin.py", folder / "admin.sqlite3") as url:
        yield App(f"{url}/admin/", folder / "admin.sqlite3")


@contextlib.contextmanager
def roundup(folder):
    with _serving("roundup_tracker.py", folder / "tracker") as url:
        yield App(f"{url}/", folder / "tracker/db/db")

"""An empty, migrated SQLite database. It is made once for all the processes of a run, since migrating takes seconds."""

import atexit
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from dashboard import keys

_VARIABLE = "PILOTHOUSE_TESTS_TEMPLATE"
_MIGRATE = """
from django.db import connection
from dashboard.cli.process import prepare_database
prepare_database()
connection.close()  # which moves the write-ahead log into the one file that is copied
"""

if _VARIABLE not in os.environ:  # xdist's workers inherit it
    os.environ[_VARIABLE] = tempfile.mkdtemp(prefix="pilothouse-template-")
    atexit.register(shutil.rmtree, os.environ[_VARIABLE], ignore_errors=True)
_FOLDER = Path(os.environ[_VARIABLE])


def copy_vault_key(folder):
    """Gives a data folder the key that has sealed the database's audit record."""
    keys.in_folder(_FOLDER, "vault")
    shutil.copy(_FOLDER / "vault.key", folder)


def copy_database(path):
    """Copies the database, and beside it the file that says that its audit record has begun."""
    with (_FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (migrated := _FOLDER / "migrated").exists():
            env = os.environ | {"BROWSER_AGENT_DATA_DIR": str(_FOLDER), "DJANGO_SETTINGS_MODULE": "dashboard.settings"}
            subprocess.run([sys.executable, "-c", _MIGRATE], env=env, cwd=_FOLDER, check=True)
            migrated.touch()
    shutil.copy(_FOLDER / "pilothouse.sqlite3", path)
    shutil.copy(_FOLDER / "audit.began", Path(path).parent)

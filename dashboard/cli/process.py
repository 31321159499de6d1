"""Start-up steps that the server and the worker share."""

import asyncio
import fcntl
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import django
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from dashboard.backends.postgres import LASTING_THREADS
from dashboard.cli import checks, lost_settings
from dashboard.config import load_config, refuse

_SWITCH_SECONDS = 0.001  # at Python's 5 ms, each query of a card would wait that long for a busy event loop
_ALLOCATIONS_A_COLLECTION = 20_000  # at Python's 700, the collector interrupts every command
_MIGRATION_LOCK = 0x70696C6F_0002


def _warn(text: str) -> None:
    print(f"Warning. {text}", file=sys.stderr, flush=True)


def name_lost_settings() -> None:
    """Call it before the settings are loaded, since a lost one may be why they are refused."""
    for finding in lost_settings.find():
        _warn(finding.text)


def is_migrated() -> bool:
    migrations = MigrationExecutor(connection)
    return not migrations.migration_plan(migrations.loader.graph.leaf_nodes())


def _migrate() -> None:
    if not is_migrated():  # with nothing to do, the command would still build every model anew
        call_command("migrate", interactive=False, verbosity=0)


def prepare_database() -> None:
    if not load_config().clustered and (problem := checks.sqlite_problem()):
        sys.exit(f"Pilothouse cannot start. {problem}")
    os.umask(0o077)
    gc.disable()  # imports make many objects and little garbage
    django.setup()
    if not load_config().clustered:
        _migrate()
        return
    with connection.cursor() as cursor:  # of the processes that start together, one migrates and the others wait
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        _migrate()
        cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])


def check_storage() -> None:
    if problem := checks.storage_problem():
        if problem.is_fatal:
            sys.exit(f"Pilothouse cannot start. {problem.text}")
        _warn(problem.text)


def check_neighbours() -> None:
    """Exit if a cluster's Redis is down, or if another server uses the data folder, whose sessions we would take."""
    config = load_config()
    if config.redis_url:
        if problem := checks.redis_problem(config.redis_url):
            refuse("REDIS_URL", problem)
        return
    try:
        fcntl.flock(os.open(config.folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)  # held until the process ends
    except BlockingIOError:
        refuse("BROWSER_AGENT_DATA_DIR", f"another server uses {config.folder}. Stop it, or choose another folder.")


def tune() -> None:
    """Set up threads and the garbage collector. Call it on the event loop, once everything is imported."""
    if load_config().clustered:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(LASTING_THREADS))
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # else each full collection walks all of Django, in the middle of somebody's click
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    gc.enable()

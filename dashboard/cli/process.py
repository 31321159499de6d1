"""Start-up steps that the server and the worker share."""

import asyncio
import fcntl
import gc
import os
from concurrent.futures import ThreadPoolExecutor

import django
from django.core.management import call_command
from django.db import connection

from dashboard.backends.postgres import LASTING_THREADS
from dashboard.config import load_config, refuse

_ALLOCATIONS_A_COLLECTION = 20_000  # at Python's 700, the collector interrupts every command
_MIGRATION_LOCK = 0x70696C6F_0002


def redis_problem(url: str) -> str:
    import redis

    try:
        with redis.Redis.from_url(url, socket_connect_timeout=5, socket_timeout=5) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return str(error)
    return ""


def prepare_database() -> None:
    os.umask(0o077)
    gc.disable()  # imports make many objects and little garbage
    django.setup()
    if not load_config().clustered:
        call_command("migrate", interactive=False, verbosity=0)
        return
    with connection.cursor() as cursor:  # of the processes that start together, one migrates and the others wait
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        call_command("migrate", interactive=False, verbosity=0)
        cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])


def check_neighbours() -> None:
    """Exit if a cluster's Redis is down, or if another server uses the data folder, whose sessions we would take."""
    config = load_config()
    if config.redis_url:
        if problem := redis_problem(config.redis_url):
            refuse("REDIS_URL", problem)
        return
    try:
        fcntl.flock(os.open(config.folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)  # held until the process ends
    except BlockingIOError:
        refuse("BROWSER_AGENT_DATA_DIR", f"another server uses {config.folder}. Stop it, or choose another folder.")


def tune() -> None:
    """Set up the thread pool and the garbage collector. Call it on the event loop, once everything is imported."""
    if load_config().clustered:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(LASTING_THREADS))
    gc.freeze()  # else each full collection walks all of Django, in the middle of somebody's click
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    gc.enable()

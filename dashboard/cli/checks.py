"""Checks of what Pilothouse runs on, which a start and `doctor` share. Each returns its problem, or nothing."""

import contextlib
import errno
import re
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, Storage, storages
from django.db import connections

from dashboard.config import how_to_install, load_config

_OLDEST_SQLITE = (3, 35)  # for RETURNING. Django accepts 3.31
_STORAGE_SECONDS = 20  # boto3 would try a silent address for five minutes


@dataclass(frozen=True)
class StorageProblem:
    text: str
    is_fatal: bool = True


def sqlite_version() -> str:
    """Empty for a Python that was built without SQLite, which a cluster can use."""
    try:
        import sqlite3
    except ImportError:
        return ""
    return ".".join(map(str, sqlite3.sqlite_version_info))


def sqlite_problem() -> str:
    remedy = "Update the system's SQLite, or use a Python that brings its own, such as uv's or python.org's."
    needed = "{}.{} or later is needed".format(*_OLDEST_SQLITE)
    if not (found := sqlite_version()):
        return f"This Python cannot load SQLite, and {needed}. {remedy}"
    import sqlite3

    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        return f"This Python has SQLite {found}, and {needed}. {remedy}"
    try:
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            database.execute("SELECT json_valid('1')")
    except sqlite3.OperationalError:
        return f"This Python's SQLite was built without JSON functions. {remedy}"
    return ""


def redis_problem(url: str) -> str:
    import redis

    try:
        with redis.Redis.from_url(url, socket_connect_timeout=5, socket_timeout=5) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return str(error)
    return ""


def storage_place() -> str:
    config = load_config()
    if not config.storage:
        return "PostgreSQL" if config.clustered else str(config.folder / "pictures")
    return f"the {config.storage['BACKEND'].rpartition('.')[2]} of BROWSER_AGENT_STORAGE"


def _cause(error: Exception) -> str:
    """The error in one line, without the storage's credentials."""
    text, options = str(error).strip().partition("\n")[0], (load_config().storage or {}).get("OPTIONS")
    for name, value in options.items() if isinstance(options, dict) else ():
        if value and isinstance(value, str) and re.search("key|secret|token|password|connection", name):
            text = text.replace(value, "…")
    return re.sub(r"//[^/\s]*@", "//…@", text).rstrip(".") or type(error).__name__


def _round_trip(make: Callable[[], Storage], place: str) -> StorageProblem | None:
    """Write, read and delete a file. Without deleting, or on a full disk, a server is still of use."""
    name, content, doing = f"check-{secrets.token_hex(8)}", secrets.token_bytes(16), "stored in"
    try:
        storage = make()
        storage.exists(name)  # S3 answers this only to those who may list the bucket
        try:
            name, doing = storage.save(name, ContentFile(content)), "read from"
            with storage.open(name) as file:
                if file.read() != content:
                    raise ValueError("a file came back changed")
        except Exception:
            with contextlib.suppress(Exception):
                storage.delete(name)
            raise
        doing = "deleted from"
        storage.delete(name)
        if storage.exists(name):
            raise ValueError("a deleted file is still there")
    except Exception as error:  # each backend has errors of its own
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Check its owner and permissions." if isinstance(error, OSError) else "Check its settings and rights."
        text = f"Files cannot be {doing} {place}: {_cause(error)}. {'Free some space.' if is_full else remedy}"
        return StorageProblem(text, is_fatal=not is_full and doing != "deleted from")
    return None


def storage_problem() -> StorageProblem | None:
    """Try the storage of pictures, and the folder of workspaces. Django must be set up, and a cluster migrated."""
    config = load_config()
    if "s3" in config.extras and not all(map(find_spec, ("storages", "boto3"))):
        return StorageProblem(f"S3, which BROWSER_AGENT_STORAGE asks for, needs more packages. {how_to_install('s3')}")
    if "s3" in config.extras and "bucket_name" not in str(config.storage):
        return StorageProblem('BROWSER_AGENT_STORAGE names no bucket. Add "OPTIONS": {"bucket_name": "…"}.')
    found: list[StorageProblem | None] = []

    def attempt() -> None:
        problem = _round_trip(lambda: storages["default"], storage_place())
        if not (config.clustered or (problem and problem.is_fatal)):
            folder = config.folder / "workspaces"
            problem = _round_trip(lambda: FileSystemStorage(folder), str(folder)) or problem
        connections.close_all()
        found.append(problem)

    (thread := threading.Thread(target=attempt, daemon=True)).start()
    thread.join(_STORAGE_SECONDS)
    silence = f"No answer came from {storage_place()} in {_STORAGE_SECONDS} seconds. Check its address."
    return found[0] if found else StorageProblem(silence)

"""Recognises outages, which are temporary and are not bugs: a database that is down or busy, or a full disk."""

import contextlib
import errno
import logging
import sqlite3
from collections.abc import Iterator

from dashboard.backends.errors import Busy

DATABASE_AWAY = "The database cannot be reached."
BUSY = "The server is too busy. Try again in a moment."
DISK_FULL = "The disk is full."
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# PostgreSQL's classes for a lost connection, a shutdown, too many clients and a transaction that it has ended.
# A client's own errors have no code.
_AWAY_CODES = ("08", "57P", "53300", "25P03")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def explain(error: BaseException) -> str:
    """A sentence for the caller, or nothing if it is no outage."""
    for cause in _causes(error):
        if isinstance(cause, Busy):
            return BUSY
        code = getattr(cause, "sqlstate", None)
        if code == "53100" or (isinstance(cause, OSError) and cause.errno in _NO_ROOM):
            return DISK_FULL
        if isinstance(cause, sqlite3.Error):
            name = getattr(cause, "sqlite_errorname", "")
            if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
                return DISK_FULL
            if name.startswith(("SQLITE_BUSY", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
                return DATABASE_AWAY
        elif hasattr(cause, "sqlstate"):
            kinds = {kind.__name__ for kind in type(cause).__mro__}
            if code.startswith(_AWAY_CODES) if code else kinds & {"OperationalError", "InterfaceError"}:
                return DATABASE_AWAY
    return ""


def headers_for(message: str) -> dict[str, str]:
    """The headers of an error response with that message."""
    return {"Retry-After": "5"} if message in (BUSY, DATABASE_AWAY, DISK_FULL) else {}


def briefly(record: logging.LogRecord) -> bool:
    """A logging filter. It drops the tracebacks of an outage, which fails everything at once and would fill the log."""
    if record.exc_info and record.exc_info[1] and (outage := explain(record.exc_info[1])):
        record.msg, record.args, record.exc_info = f"{record.getMessage()}. {outage}", None, None
    return True


def is_deadlock(error: BaseException) -> bool:
    return any(getattr(cause, "sqlstate", None) == "40P01" for cause in _causes(error))


@contextlib.contextmanager
def left_to_upkeep() -> Iterator[None]:
    """Ignore an outage. Use it for work that is repeated every few seconds, and so catches up afterwards."""
    try:
        yield
    except Exception as error:
        if not explain(error):
            raise

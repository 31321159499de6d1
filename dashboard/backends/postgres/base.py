"""The database wrapper, which replaces connections that the server has closed."""

import select
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from django.db import DatabaseError
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

from dashboard.backends.errors import Busy

_TURN_SECONDS = 30


def _has_gone(connection: Any) -> bool:
    """Whether the connection is lost. Between queries a server only sends its close, so this needs no round trip."""
    if connection.closed:
        return True
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    return bool(waiting.poll(0))


@dataclass(frozen=True)
class _BeforeCommit:
    """Work that waits among Django's callbacks for after the commit, since a rollback drops the right ones of those."""

    work: Callable[[], None]

    def __call__(self) -> None:
        """By now it is done."""


class DatabaseWrapper(base.DatabaseWrapper):
    """Checks the connection before each use. Django does so only between requests, and most threads here have none."""

    def close_if_health_check_failed(self) -> None:
        if self.connection is not None and self.autocommit and not self.in_atomic_block and _has_gone(self.connection):
            self.connection.close()
            self.close()

    def before_commit(self, work: Callable[[], None]) -> None:
        """Do the work as the last part of the transaction, when that has every other lock that it needs."""
        self.on_commit(_BeforeCommit(work))

    def commit(self) -> None:
        if waiting := [each.work for _, each, _ in self.run_on_commit if isinstance(each, _BeforeCommit)]:
            self.in_atomic_block = True  # Django has cleared it already
            try:
                with self.cursor() as cursor:
                    cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # checking a foreign key takes a lock too
                for work in waiting:
                    work()
            except DatabaseError:
                raise
            except Exception as error:
                raise DatabaseError(error) from error  # Django rolls back only after these
            finally:
                self.in_atomic_block = False
        super().commit()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        while _has_gone(connection := self._in_turn(conn_params)):
            connection.close()
            self.pool.putconn(connection)
        return connection

    def _in_turn(self, conn_params: dict[str, Any]) -> Any:
        """Take a connection. The pool gives up soon, which suits an outage, so ask again while it is only in use."""
        deadline = monotonic() + _TURN_SECONDS
        while True:
            failures = self.pool.get_stats().get("connections_errors", 0)
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                now = self.pool.get_stats()
                if now["pool_size"] < now["pool_max"] or now.get("connections_errors", 0) > failures:
                    raise
                if monotonic() > deadline:
                    raise Busy from None

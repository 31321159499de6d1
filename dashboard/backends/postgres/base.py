"""The database wrapper, which replaces connections that the server has closed."""

import select
from typing import Any

from django.db.backends.postgresql import base


def _has_gone(connection: Any) -> bool:
    """Whether the connection is lost. Between queries a server only sends its close, so this needs no round trip."""
    if connection.closed:
        return True
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    return bool(waiting.poll(0))


class DatabaseWrapper(base.DatabaseWrapper):
    """Checks the connection before each use. Django does so only between requests, and most threads here have none."""

    def close_if_health_check_failed(self) -> None:
        if self.connection is not None and self.autocommit and not self.in_atomic_block and _has_gone(self.connection):
            self.connection.close()
            self.close()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        while _has_gone(connection := super().get_new_connection(conn_params)):
            connection.close()
            self.pool.putconn(connection)
        return connection

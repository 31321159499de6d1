"""Django's PostgreSQL backend, with connections that outlast a restart of the database."""

from typing import Any

# These keep a connection each, and so do the bus's thread and Channels'. The rest of the pool serves requests.
LASTING_THREADS = 8
POOL_SIZE = 20
_POOL = {"min_size": 2, "max_size": POOL_SIZE, "timeout": 3, "reconnect_timeout": 1, "max_idle": 60}
# So that a database that has vanished from the network fails a query, and does not leave it waiting.
_LIVENESS = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 3, "tcp_user_timeout": 15_000}


def most_connections(servers: int, workers: int) -> int:
    """Each process has one pool, which Procrastinate uses too. A worker also listens for jobs, outside the pool."""
    return servers * POOL_SIZE + workers * (POOL_SIZE + 1)


def database_settings(url: str, silent_seconds: float) -> dict[str, Any]:
    """Build the DATABASES entry. An idle transaction ends after `silent_seconds`, so its locks block nobody."""
    from psycopg.conninfo import conninfo_to_dict

    given = conninfo_to_dict(url)
    given["options"] = f"-c idle_in_transaction_session_timeout={silent_seconds * 1000:.0f} {given.get('options', '')}"
    return {
        "ENGINE": __name__,
        "NAME": given.pop("dbname", None) or given.get("user", ""),
        "CONN_HEALTH_CHECKS": False,
        "OPTIONS": {"pool": _POOL, "application_name": "pilothouse", **_LIVENESS, **given},
    }

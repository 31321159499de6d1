"""The keys that sign cookies, encrypt the vault and let the terminal in."""

import contextlib
import hmac
import os
import secrets
import tempfile
from functools import cache
from pathlib import Path

_LOCK = 0x70696C6F_0001


class WrongKey(Exception):
    pass


def in_folder(folder: Path, name: str) -> str:
    """A random key, made on first use and readable by this user only."""
    path = folder / f"{name}.key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)  # atomic, and the first of two processes wins
    return path.read_text().strip()


def derived(root: str, name: str) -> str:
    return hmac.digest(root.encode(), name.encode(), "sha256").hex()


@cache
def of_cluster(database_url: str, given: str | None) -> str:
    """The key that all processes share. The database keeps a given one's fingerprint, or else a random one itself.

    Django's settings need it, so it cannot live in one of Django's tables.
    """
    import psycopg

    with psycopg.connect(database_url, connect_timeout=10) as database:
        database.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
        database.execute("CREATE TABLE IF NOT EXISTS pilothouse_key (fingerprint text NOT NULL, secret_key text)")
        row = database.execute("SELECT fingerprint, secret_key FROM pilothouse_key").fetchone()
        if row is None:
            root = given or secrets.token_urlsafe(32)
            row = derived(root, "fingerprint"), None if given else root
            database.execute("INSERT INTO pilothouse_key VALUES (%s, %s)", row)
        fingerprint, stored = row
        if not (root := given or stored):
            raise WrongKey("this database was set up with one, so every process needs it")
        if derived(root, "fingerprint") != fingerprint:
            hint = " That one is in its table pilothouse_key." if stored else ""
            raise WrongKey(f"it is not the key that this database was set up with.{hint}")
        if given and stored:
            database.execute("UPDATE pilothouse_key SET secret_key = NULL")
    return str(root)

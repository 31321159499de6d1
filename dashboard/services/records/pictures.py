"""Pictures and model transcripts, in Django's storage. Each is named by its content, and so is stored once."""

import contextlib
import gzip
import hashlib
import io
import json
from collections.abc import Iterable
from typing import IO, Any

from django.core.files.base import File
from django.core.files.storage import default_storage
from django.db import IntegrityError
from django.db.models import Q, Value
from django.db.models.functions import Concat, Left
from PIL import Image

from agentcore.errors import Superseded
from dashboard.backends.storage import DatabaseStorage
from dashboard.lib import sql
from dashboard.lib.spools import Content, Spool, chunks, rewound
from dashboard.models import FileClaim, Session

_TRANSCRIPT = "json.gz"


def _name(content: bytes, ending: str) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}.{ending}"


def _path(name: str) -> str:
    return f"shared/{name[:2]}/{name}"


def _open(path: str) -> IO[bytes] | None:
    with contextlib.suppress(FileNotFoundError):
        if default_storage.exists(path):
            return default_storage.open(path)
    return None


def _whole(file: IO[bytes] | None) -> bytes | None:
    if file is None:
        return None
    with file:
        return bytes(file.read())


def name_of(picture: bytes) -> str:
    with Image.open(io.BytesIO(picture)) as image:
        return _name(picture, str(image.format).lower())


def pack(calls: list[dict[str, Any]]) -> tuple[str, bytes]:
    content = gzip.compress(json.dumps(calls).encode(), compresslevel=6, mtime=0)
    return _name(content, _TRANSCRIPT), content


def claim(session_id: str, name: str) -> None:
    """Record that a session uses a file. Call it before `save`, so that a concurrent removal sees the claim."""
    values = {"session_id": session_id, "name": name, "is_picture": not name.endswith(_TRANSCRIPT)}
    try:
        sql.insert(FileClaim, "ON CONFLICT (session_id, name) DO UPDATE SET used_at = excluded.used_at", **values)
    except IntegrityError:
        raise Superseded from None  # the session has been deleted


def save(name: str, content: Content) -> None:
    path = _path(name)
    if default_storage.exists(path):
        return
    if (saved := default_storage.save(path, File(rewound(content)))) != path:
        default_storage.delete(saved)  # another session stored it at the same moment


def store(session_id: str, picture: bytes) -> str:
    claim(session_id, name := name_of(picture))
    save(name, picture)
    return name


def open_file(session_id: str, name: str) -> IO[bytes] | None:
    """Open a file that the session has claimed, or has in its own folder."""
    if not name:
        return None
    claimed = FileClaim.objects.filter(session_id=session_id, name=name).exists()
    return _open(_path(name) if claimed else f"{session_id}/{name}")


def read(session_id: str, name: str) -> bytes | None:
    return _whole(open_file(session_id, name))


def unpack(content: bytes | None) -> list[dict[str, Any]]:
    return list(json.loads(gzip.decompress(content))) if content else []


def transcript(session_id: str, name: str) -> list[dict[str, Any]]:
    return unpack(read(session_id, name))


class SessionFiles:
    """A session's transcripts, and perhaps its pictures, for an export. Reading one costs no query."""

    def __init__(self, session: Session, *, with_pictures: bool) -> None:
        self._session = session
        claims = session.file_claims.filter(
            Q(name__endswith=_TRANSCRIPT) | (Q(is_picture=True) if with_pictures else Q())
        )
        self._claimed = set(claims.values_list("name", flat=True))
        self._fetched: dict[str, tuple[int, int]] | None = None  # by path, where each lies in the spool
        self._spool = Spool()
        if isinstance(default_storage, DatabaseStorage):
            paths = claims.values_list(Concat(Value("shared/"), Left("name", 2), Value("/"), "name"))
            own = Q(name__startswith=f"{session.pk}/") if session.has_own_folder else Q()
            self._fetched = default_storage.copy_all(Q(name__in=paths) | own, self._spool)

    def __contains__(self, name: object) -> bool:
        return bool(name) and (name in self._claimed or self._session.has_own_folder)

    def read(self, name: str) -> bytes | None:
        if name not in self:
            return None
        path = _path(name) if name in self._claimed else f"{self._session.pk}/{name}"
        if self._fetched is None:
            return _whole(_open(path))
        start, size = self._fetched.get(path, (0, 0))
        self._spool.seek(start)
        return self._spool.read(size) or None


def still_there(session: Session, names: Iterable[str]) -> set[str]:
    wanted = set(filter(None, names))
    if session.has_own_folder:
        return wanted
    return set(session.file_claims.filter(name__in=wanted).values_list("name", flat=True))


def remove_unclaimed(names: Iterable[str]) -> None:
    """Delete those files that no session claims. Call it after the deletion of the claims is committed."""
    for name in set(names):
        claims = FileClaim.objects.filter(name=name)
        if not claims.exists() and (file := _open(_path(name))) is not None:
            with file:
                content = Spool(chunks(file))
            default_storage.delete(_path(name))
            if claims.exists():  # a session claimed it just now, and saw the file still there
                save(name, content)


def remove_own_folder(session_id: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        for name in default_storage.listdir(session_id)[1]:
            default_storage.delete(f"{session_id}/{name}")
        default_storage.delete(session_id)

"""Pictures and model transcripts, in Django's storage. Each is named by its content, and so is stored once."""

import contextlib
import gzip
import hashlib
import io
import json
from collections.abc import Iterable
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import IntegrityError
from PIL import Image

from agentcore.errors import Superseded
from dashboard.models import FileClaim, Session

_TRANSCRIPT = "json.gz"


def _name(content: bytes, ending: str) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}.{ending}"


def _path(name: str) -> str:
    return f"shared/{name[:2]}/{name}"


def _content(path: str) -> bytes | None:
    with contextlib.suppress(FileNotFoundError):
        if default_storage.exists(path):
            with default_storage.open(path) as file:
                return bytes(file.read())
    return None


def name_of(picture: bytes) -> str:
    with Image.open(io.BytesIO(picture)) as image:
        return _name(picture, str(image.format).lower())


def pack(calls: list[dict[str, Any]]) -> tuple[str, bytes]:
    content = gzip.compress(json.dumps(calls).encode(), compresslevel=6, mtime=0)
    return _name(content, _TRANSCRIPT), content


def claim(session_id: str, name: str) -> None:
    """Record that a session uses a file. Call it before `save`, so that a concurrent removal sees the claim."""
    row = FileClaim(session_id=session_id, name=name, is_picture=not name.endswith(_TRANSCRIPT))
    unique = ["session", "name"]
    try:
        FileClaim.objects.bulk_create([row], update_conflicts=True, unique_fields=unique, update_fields=["used_at"])
    except IntegrityError:
        raise Superseded from None  # the session has been deleted


def save(name: str, content: bytes) -> None:
    path = _path(name)
    if default_storage.exists(path):
        return
    if (saved := default_storage.save(path, ContentFile(content))) != path:
        default_storage.delete(saved)  # another session stored it at the same moment


def store(session_id: str, picture: bytes) -> str:
    claim(session_id, name := name_of(picture))
    save(name, picture)
    return name


def read(session_id: str, name: str) -> bytes | None:
    """Read a file that the session has claimed, or has in its own folder."""
    if not name:
        return None
    claimed = FileClaim.objects.filter(session_id=session_id, name=name).exists()
    return _content(_path(name) if claimed else f"{session_id}/{name}")


def transcript(session_id: str, name: str) -> list[dict[str, Any]]:
    content = read(session_id, name)
    return list(json.loads(gzip.decompress(content))) if content else []


def still_there(session: Session, names: Iterable[str]) -> set[str]:
    wanted = set(filter(None, names))
    if session.has_own_folder:
        return wanted
    return set(session.file_claims.filter(name__in=wanted).values_list("name", flat=True))


def remove_unclaimed(names: Iterable[str]) -> None:
    """Delete those files that no session claims. Call it after the deletion of the claims is committed."""
    for name in set(names):
        claims = FileClaim.objects.filter(name=name)
        if not claims.exists() and (content := _content(_path(name))) is not None:
            default_storage.delete(_path(name))
            if claims.exists():  # a session claimed it just now, and saw the file still there
                save(name, content)


def remove_own_folder(session_id: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        for name in default_storage.listdir(session_id)[1]:
            default_storage.delete(f"{session_id}/{name}")
        default_storage.delete(session_id)

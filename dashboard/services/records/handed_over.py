"""Copies of the files that a result hands over.

The workspace can change, can be deleted, and is closed to viewers. A copy stays as it was for as long as the session's
log, and whoever can see the result can have it.
"""

import asyncio
import codecs
import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, AnyStr

from django.db import IntegrityError

from agentcore.errors import Superseded
from agentcore.security.secrets import Vault
from dashboard import bus
from dashboard.lib.errors import Refused
from dashboard.lib.spools import Spool, chunks, sha256, size_of
from dashboard.models import Event, FileClaim
from dashboard.services.records import pictures, workspaces

_LOGIN_STATE = [re.compile(rb'"%s"\s*:\s*\[' % key) for key in (b"cookies", b"origins")]  # as `state save` writes it
_OVERLAP = 2**18  # longer than any spelling of a secret
_LARGEST_SEQ = 2**31 - 1


def _overlapping(parts: Iterable[AnyStr]) -> Iterator[AnyStr]:
    """Yield each part after the end of the one before, so that what lies across a cut is seen whole."""
    earlier = None
    for part in parts:
        yield (earlier := part if earlier is None else earlier[-_OVERLAP:] + part)


def _why_withheld(content: Spool, vault: Vault) -> str:
    """By content, since a file can have any name."""
    if all(any(map(key.search, _overlapping(chunks(content)))) for key in _LOGIN_STATE):
        return "login"
    with contextlib.suppress(UnicodeDecodeError):  # in compressed bytes, a short secret would match by chance
        texts = _overlapping(codecs.iterdecode(chunks(content), "utf-8"))
        return "secret" if sum(vault.redact(text) != text for text in texts) else ""
    return ""


def _snapshot(session_id: str, path: str) -> Spool:
    """Copy the file, so that what is checked is what is kept."""
    with workspaces.open_file(session_id, path)[1] as file:
        return Spool(chunks(file))


def _claim(session_id: str, name: str) -> None:
    try:
        FileClaim.objects.get_or_create(session_id=session_id, name=name, defaults={"is_picture": False})
    except IntegrityError:
        raise Superseded from None  # the session has been deleted


async def _keep(session_id: str, path: str, vault: Vault) -> dict[str, Any]:
    content = await asyncio.to_thread(_snapshot, session_id, path)
    if why := await asyncio.to_thread(_why_withheld, content, vault):
        return {"size": size_of(content), "withheld": why}
    name = await asyncio.to_thread(sha256, content)  # with no ending, the route for pictures cannot serve it inline
    await bus.db(_claim, session_id, name)
    await asyncio.to_thread(pictures.save, name, content)
    return {"size": size_of(content), "stored_as": name}


async def keep(session_id: str, paths: list[str], vault: Vault) -> dict[str, dict[str, Any]]:
    """Copy workspace files, but for those that hold login state or a secret. Return the result event's `copies`."""
    copies = {}
    for path in paths:
        with contextlib.suppress(Refused):  # it is gone already
            copies[path] = await _keep(session_id, path, vault)
    return copies


def copies_in(result: Event) -> list[tuple[str, dict[str, Any]]]:
    """Each file's path, and what is known of its copy. Older results have none."""
    return [(path, result.data.get("copies", {}).get(path, {})) for path in result.data["files"]]


def open_copy(session_id: str, seq: int, number: int) -> tuple[str, IO[bytes]]:
    """The name of a result's file, and its copy, which the caller closes. They count from 0."""
    result = seq <= _LARGEST_SEQ and Event.objects.filter(session_id=session_id, seq=seq, type="result").first()
    files = copies_in(result) if result else []
    path, copy = files[number] if number < len(files) else ("", {})
    if (content := pictures.open_file(session_id, copy.get("stored_as", ""))) is None:
        raise Refused(404, "No copy of that file was handed over.")
    return path.rpartition("/")[2], content


def read(session_id: str, seq: int, number: int) -> tuple[str, bytes]:
    name, file = open_copy(session_id, seq, number)
    with file:
        return name, file.read()

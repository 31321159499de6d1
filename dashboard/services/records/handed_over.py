"""Copies of the files that a result hands over.

The workspace can change, can be deleted, and is closed to viewers. A copy stays as it was for as long as the session's
log, and whoever can see the result can have it.
"""

import asyncio
import contextlib
import hashlib
import re
from typing import Any

from django.db import IntegrityError

from agentcore.errors import Superseded
from agentcore.security.secrets import Vault
from dashboard import bus
from dashboard.lib.errors import Refused
from dashboard.models import Event, FileClaim
from dashboard.services.records import pictures, workspaces

_LOGIN_STATE = [re.compile(rb'"%s"\s*:\s*\[' % key) for key in (b"cookies", b"origins")]  # as `state save` writes it
_LARGEST_SEQ = 2**31 - 1


def _why_withheld(content: bytes, vault: Vault) -> str:
    """By content, since a file can have any name."""
    if all(key.search(content) for key in _LOGIN_STATE):
        return "login"
    with contextlib.suppress(UnicodeDecodeError):  # in compressed bytes, a short secret would match by chance
        text = content.decode()
        return "secret" if vault.redact(text) != text else ""
    return ""


def _claim(session_id: str, name: str) -> None:
    try:
        FileClaim.objects.get_or_create(session_id=session_id, name=name, defaults={"is_picture": False})
    except IntegrityError:
        raise Superseded from None  # the session has been deleted


async def _keep(session_id: str, path: str, vault: Vault) -> dict[str, Any]:
    _, content = await asyncio.to_thread(workspaces.read, session_id, path)
    if why := await asyncio.to_thread(_why_withheld, content, vault):
        return {"size": len(content), "withheld": why}
    name = hashlib.sha256(content).hexdigest()  # with no ending, the route for pictures cannot serve it inline
    await bus.db(_claim, session_id, name)
    await asyncio.to_thread(pictures.save, name, content)
    return {"size": len(content), "stored_as": name}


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


def read(session_id: str, seq: int, number: int) -> tuple[str, bytes]:
    """The name and the content of a result's file. They count from 0."""
    result = seq <= _LARGEST_SEQ and Event.objects.filter(session_id=session_id, seq=seq, type="result").first()
    files = copies_in(result) if result else []
    path, copy = files[number] if number < len(files) else ("", {})
    if (content := pictures.read(session_id, copy.get("stored_as", ""))) is None:
        raise Refused(404, "No copy of that file was handed over.")
    return path.rpartition("/")[2], content

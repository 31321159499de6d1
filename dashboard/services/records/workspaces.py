"""A session's files. On one machine a workspace is a folder. In a cluster it is in Django's storage."""

import contextlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from django.core.files.base import File
from django.core.files.storage import default_storage
from django.db import transaction

from agentcore.errors import ActionError, Blocked, NotUnderstood
from agentcore.workspace import MAX_FILE_BYTES, Workspace
from dashboard.config import load_config
from dashboard.lib.errors import Refused
from dashboard.lib.spools import Content, rewound, size_of
from dashboard.models import WorkspaceFile
from dashboard.models.fields import new_id


def workspace_of(session_id: str) -> Workspace:
    """The session's workspace. In a cluster its folder stays empty, and it only checks and normalises paths."""
    return Workspace(load_config().folder / "workspaces" / session_id)


@contextlib.contextmanager
def _refusing(status: int) -> Iterator[None]:
    try:
        yield
    except ActionError as error:
        raise Refused(400 if isinstance(error, Blocked | NotUnderstood) else status, str(error)) from None


def _check_size(name: str, content: Content) -> None:
    if size_of(content) > MAX_FILE_BYTES:
        raise Refused(413, f"{name} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")


def manifest(session_id: str) -> dict[str, str]:
    """Map each stored file's path in the workspace to its name in the storage."""
    return dict(WorkspaceFile.objects.filter(session_id=session_id).values_list("path", "stored_as"))


def store(session_id: str, path: str, content: Content) -> str:
    """Save a file in the storage, replacing the one at that path. Return its name there."""
    stored_as = default_storage.save(f"workspaces/{session_id}/{new_id()}", File(rewound(content)))
    with transaction.atomic():
        locked = WorkspaceFile.objects.select_for_update()
        row, is_new = locked.get_or_create(session_id=session_id, path=path, defaults={"stored_as": stored_as})
        if not is_new:
            WorkspaceFile.objects.filter(pk=row.pk).update(stored_as=stored_as)
            transaction.on_commit(lambda: default_storage.delete(row.stored_as))
    return stored_as


def fetch(stored_as: str) -> IO[bytes]:
    return default_storage.open(stored_as)


def discard(session_id: str, stored_as: str) -> None:
    default_storage.delete(stored_as)
    WorkspaceFile.objects.filter(session_id=session_id, stored_as=stored_as).delete()


def _check_room_for(path: str, others: set[str]) -> None:
    """Refuse a path that is a folder or lies under a file, as a file system would."""
    if path == "/workspace" or any(other.startswith(f"{path}/") for other in others):
        raise ActionError(f"{path} is a folder. Give a file name.")
    if not others.isdisjoint(map(str, Path(path).parents)):
        raise ActionError(f"A file is in the way of the folder {Path(path).parent}.")


def put(session_id: str, contents: Mapping[str, Content]) -> list[str]:
    """Write each file at its path, and return the normalised paths."""
    workspace = workspace_of(session_id)
    with _refusing(409):
        paths = [workspace.spell(workspace.path(path)) for path in contents]
        for path, content in contents.items():
            _check_size(path, content)
        if not load_config().clustered:
            return [workspace.write(path, rewound(content)) for path, content in contents.items()]
        taken = {*manifest(session_id), *paths}
        for path in paths:
            _check_room_for(path, taken)
    for path, content in zip(paths, contents.values(), strict=True):
        store(session_id, path, content)
    return paths


def as_attachments(session_id: str, attachments: Sequence[tuple[str, Content]]) -> dict[str, Content]:
    """The attachments by the free paths that they would get."""
    workspace, contents = workspace_of(session_id), dict[str, Content]()
    stored = manifest(session_id) if load_config().clustered else {}
    for name, content in attachments:
        _check_size(name, content)
        candidates = ((workspace.spell(path), path) for path in workspace.names_for("attachments", name))
        free = (spelt for spelt, path in candidates if not (spelt in stored or spelt in contents or path.exists()))
        contents[next(free)] = content
    return contents


def attach(session_id: str, attachments: Sequence[tuple[str, Content]]) -> list[str]:
    """Save attachments under free names, overwriting nothing. Return their paths."""
    return put(session_id, as_attachments(session_id, attachments)) if attachments else []


def open_file(session_id: str, path: str) -> tuple[str, IO[bytes]]:
    """The file's name, and the file, which the caller closes."""
    workspace = workspace_of(session_id)
    with _refusing(404):
        if not load_config().clustered:
            return (file := workspace.existing(path)).name, file.open("rb")
        spelt = workspace.spell(file := workspace.path(path))
        if not (row := WorkspaceFile.objects.filter(session_id=session_id, path=spelt).first()):
            raise ActionError(f"There is no file {spelt}.")
        return file.name, fetch(row.stored_as)


def erase(session_id: str) -> None:
    """Delete the workspace. Call it before the session's row is deleted."""
    if load_config().clustered:
        for stored_as in manifest(session_id).values():
            discard(session_id, stored_as)
    shutil.rmtree(workspace_of(session_id).folder, ignore_errors=True)

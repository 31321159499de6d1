"""Pictures and workspaces."""

import hashlib
import io

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image

from agentcore.workspace import MAX_FILE_BYTES, Workspace
from dashboard.access import Refused
from dashboard.config import load_config


def workspace_of(session_id: str) -> Workspace:
    return Workspace(load_config().folder / "workspaces" / session_id)


def attach(session_id: str, attachments: list[tuple[str, bytes]]) -> list[str]:
    """Returns their paths. Nothing that is there already is overwritten."""
    if large := next((name for name, content in attachments if len(content) > MAX_FILE_BYTES), None):
        raise Refused(413, f"{large} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")
    workspace, paths = workspace_of(session_id), []
    for name, content in attachments:
        (path := workspace.reserve("attachments", name)).write_bytes(content)
        paths.append(workspace.spell(path))
    return paths


def store_picture(session_id: str, picture: bytes) -> str:
    """Named by content, so a page that has not changed is stored once."""
    with Image.open(io.BytesIO(picture)) as image:
        name = f"{hashlib.sha256(picture).hexdigest()[:32]}.{str(image.format).lower()}"
    if not default_storage.exists(f"{session_id}/{name}"):
        default_storage.save(f"{session_id}/{name}", ContentFile(picture))
    return name


def read_picture(session_id: str, name: str) -> bytes | None:
    if not (name and default_storage.exists(f"{session_id}/{name}")):
        return None
    with default_storage.open(f"{session_id}/{name}") as file:
        return bytes(file.read())
